import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { Pause } from "../protocols/errors.ts";
import { clip, quote } from "../protocols/text.ts";
import { requireDiskSpace, unlessMissing } from "./files.ts";
import { Shell, ShellEnded } from "./shell.ts";

const TIMEOUT_MS = 20 * 60_000;

/** Nothing that a repository or a worktree names may run, and nothing may be assumed about its files. */
const CONFIG = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.untrackedCache": "false",
  "core.splitIndex": "false",
  "core.sparseCheckout": "false",
  "core.ignoreStat": "false",
  "core.trustCtime": "true",
  "core.checkStat": "default",
  "core.quotePath": "false",
  "core.safecrlf": "false",
  // The user's own git, such as a `git gc`, may hold a ref for a moment.
  "core.filesRefLockTimeout": "10000",
  "core.packedRefsTimeout": "10000",
  // LFS files come from the user's store or stay pointers. A download would go wherever a worktree's .lfsconfig says.
  "lfs.url": "file:///dev/null",
  "lfs.skipDownloadErrors": "true",
  "commit.gpgSign": "false",
  "i18n.commitEncoding": "UTF-8",
  "submodule.recurse": "false",
  "merge.conflictStyle": "merge",
  "gc.auto": "0",
  "maintenance.auto": "false",
};

/** Variables such as GIT_DIR, set when Coppice is called from a hook, would aim git somewhere else. */
const isInherited = (name: string): boolean =>
  name !== "BASH_ENV" &&
  (!name.startsWith("GIT_") ||
    /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH|CEILING_DIRECTORIES|SS[HL].*|(AUTHOR|COMMITTER)_(NAME|EMAIL))$/.test(
      name,
    ));

export interface GitOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** Text, or records that are each ended with NUL. */
  stdin?: string | readonly string[];
  /** Exit statuses other than 0 that are answers, not errors. */
  allow?: readonly number[];
  /** Standard output past this is dropped. */
  maxBytes?: number;
  signal?: AbortSignal;
}

export interface GitResult {
  status: number;
  stdout: string;
  stderr: string;
}

/** The cause lies in the repository or the machine, so a person needs git's words and not a stack trace. */
export class GitError extends Pause {
  readonly stderr: string;

  constructor(args: readonly string[], stderr: string) {
    super(`git ${clip(args.join(" "), 200)} failed: ${stderr}\nMend that, then run the same command again.`);
    this.stderr = stderr;
  }
}

/** The one way in which Coppice runs git. Close it when done. */
export class Git {
  readonly #cwd: string;
  readonly #config: Record<string, string>;
  readonly #idle: Shell[] = [];
  readonly #limit = pLimit(Math.max(4, availableParallelism()));
  /** For commands that cannot run beside one another. */
  readonly exclusively = pLimit(1);
  #isClosed = false;

  constructor(cwd: string, config: Record<string, string> = {}) {
    this.#cwd = cwd;
    this.#config = { ...CONFIG, ...config };
  }

  async run(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    const { cwd = this.#cwd, env = {}, stdin = "", allow = [], maxBytes, signal } = options;
    const variables = Object.entries(env).map(([name, value]) => `${name}=${quote(value)} `);
    const format = typeof stdin === "string" ? "%s" : "%s\\0";
    const feed = stdin.length > 0 ? `printf '${format}' ${[stdin].flat().map(quote).join(" ")} | ` : "";
    const script = `${feed}${variables.join("")}exec git ${["-C", cwd, ...args].map(quote).join(" ")}`;
    const result = await this.script(script, maxBytes, signal);
    signal?.throwIfAborted();
    if (result.status === 0) return result;
    // Git has many ways to say that a disk is full, and some look like answers.
    if (result.stderr) for (const folder of [cwd, this.#cwd]) unlessMissing(() => requireDiskSpace(folder));
    if (!allow.includes(result.status)) throw new GitError(args, result.stderr);
    return result;
  }

  /** Runs a line of Coppice's own in one of git's shells. */
  script(script: string, maxBytes = Number.POSITIVE_INFINITY, signal?: AbortSignal): Promise<GitResult> {
    return this.#limit(async () => {
      const chunks: Buffer[] = [];
      let size = 0;
      const onOutput = (chunk: Buffer): void => {
        if (size < maxBytes) chunks.push(chunk);
        size += chunk.length;
      };
      const shell = this.#idle.pop() ?? this.#open();
      const { status, stderr } = await shell.run(script, { onOutput, signal, timeoutMs: TIMEOUT_MS }).catch((error) => {
        if (!(error instanceof ShellEnded)) throw error;
        return { status: -1, stderr: error.message || "it was stopped" };
      });
      if (this.#isClosed || !shell.isAlive || signal?.aborted) await shell.close();
      else this.#idle.push(shell);
      return { status, stdout: Buffer.concat(chunks).toString(), stderr: stderr.toString().trim() };
    });
  }

  /** Standard output without its last newline. */
  async text(args: readonly string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).stdout.replace(/\n$/, "");
  }

  /** The records of a command that was given `-z`. */
  async records(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return (await this.run(args, options)).stdout.split("\0").slice(0, -1);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#idle.splice(0).map((shell) => shell.close()));
  }

  #open(): Shell {
    const config = Object.entries(this.#config);
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => isInherited(name))),
      ...Object.fromEntries(
        config.flatMap(([key, value], i) => [
          [`GIT_CONFIG_KEY_${i}`, key],
          [`GIT_CONFIG_VALUE_${i}`, value],
        ]),
      ),
      GIT_CONFIG_COUNT: String(config.length),
      GIT_TERMINAL_PROMPT: "0",
      GIT_OPTIONAL_LOCKS: "0",
      LC_ALL: "C",
    };
    return new Shell({ argv: ["bash", "--norc"], env, isTrusted: true });
  }
}
