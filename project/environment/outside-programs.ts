import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join, relative } from "node:path";
import type { Readable, Writable } from "node:stream";
import { isWithin } from "../../host/files/fs.ts";
import type { Confinement } from "../../host/sandbox/policy.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { copyPackageSettings } from "./home-folder.ts";
import { expandHome, offLimits, privatePaths } from "./paths/hidden.ts";
import { findToolchains, managerHomes, scriptsNamed, searchPath } from "./paths/toolchains.ts";
import { certificatePaths, userVariables } from "./variables.ts";

const MAX_COMPLAINT = 2000;

export interface ProgramSpec {
  /** A command line for bash. */
  command: string;
  /** The names of the user's variables that it gets. */
  passed?: readonly string[];
  env?: Record<string, string>;
  /** The user's paths that it may read and write. */
  owned?: readonly string[];
}

export interface Program {
  stdin: Writable;
  stdout: Readable;
  /** An empty folder that the program starts in, and that Coppice can reach under the same path. */
  cwd: string;
  /** Resolves to the end of what it wrote to standard error. */
  exited: Promise<string>;
  close(): Promise<void>;
}

export type Launcher = (spec: ProgramSpec) => Program;

/** A socket's path is limited to about 100 bytes, so folders that hold one are made here. */
export const shortFolder = (): string => realpathSync(mkdtempSync("/tmp/coppice-"));

/**
 * Starts outside agents and MCP servers. They need the network and their own credentials, so they are kept
 * apart from the code that agents write: no worktree is in their sandbox, nor the user's checkout.
 */
export function launcher(root: string, settings: Settings, confinement: Confinement): Launcher {
  const hidden = offLimits(root, settings);
  return ({ command, passed = [], env: own, owned = [] }) => {
    const folder = shortFolder();
    const [home = "", cwd = "", temporary = ""] = ["home", "empty", "tmp"].map((name) => join(folder, name));
    for (const path of [home, cwd, temporary]) mkdirSync(path);
    copyPackageSettings(home, true);
    const present = owned.map(expandHome).filter((path) => existsSync(path));
    // Links and not copies: a log-in that is renewed here would otherwise end the user's own.
    for (const path of present.filter((each) => isWithin(each, homedir()))) {
      const link = join(home, relative(homedir(), path));
      mkdirSync(dirname(link), { recursive: true });
      if (!existsSync(link)) symlinkSync(path, link);
    }
    const env = {
      ...userVariables({ setupEnv: [...passed] }, true),
      ...managerHomes(),
      PATH: searchPath(hidden).join(delimiter),
      HOME: home,
      TMPDIR: temporary,
      ...own,
    };
    const named = (settings.readPaths ?? []).map(expandHome);
    const tools = findToolchains(hidden);
    const programs = [...tools.readable, ...scriptsNamed(tools, command), process.execPath];
    const [file = "", ...args] = confinement.argv({
      cwd,
      temporary,
      writable: [folder, ...present],
      readable: [...programs, ...named, ...certificatePaths(env)],
      links: tools.links,
      hidden: [...hidden, ...tools.hidden, ...privatePaths()].filter(
        (path) => !named.includes(path) && !present.includes(path),
      ),
      hasNetwork: true,
    });
    const child = spawn(file, args, { env, cwd, detached: true });
    let complaint = "";
    child.stderr.setEncoding("utf8").on("data", (text) => {
      complaint = (complaint + text).slice(-MAX_COMPLAINT);
    });
    // Bash reads no further than the end of this line, so all that follows is the program's.
    child.stdin.on("error", () => {}).write(`exec env ${command}\n`);
    const exited = new Promise<string>((resolve) => {
      child.on("error", ({ message }) => resolve(message));
      child.on("exit", () => setImmediate(() => resolve(complaint.trim())));
    });
    return {
      stdin: child.stdin,
      stdout: child.stdout,
      cwd,
      exited,
      async close(): Promise<void> {
        try {
          if (child.pid) process.kill(-child.pid, "SIGKILL");
        } catch {} // It has ended by itself.
        await exited;
        await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
      },
    };
  };
}
