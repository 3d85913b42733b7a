import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { Pause } from "../../protocols/errors.ts";
import { bothEnds, clip, quote } from "../../protocols/text.ts";
import { awakeTimeout } from "../clock.ts";
import { requireDiskSpace, unlessMissing } from "../files/fs.ts";
import { loadExeca } from "../processes/execa.ts";
import { usablePath } from "../processes/search-path.ts";
import { Shell, ShellEnded, WATCHDOG } from "../processes/shell.ts";
import { gitEnvironment } from "./environment.ts";

const DRAIN_MS = 250;
const TIMEOUT_MS = 20 * 60_000;
/**
 * A shell starts git several times faster than Node does, but reads its source a byte at a time. So it gets only
 * commands whose arguments and text are shorter than this together. All others, and all bytes, go through execa.
 */
const MAX_SHELL_CHARACTERS = 4096;

/** The user's settings describe their checkout's disk. Elsewhere they would make a commit differ from its files. */
export const AS_WRITTEN = [
  "fileMode=true",
  "symlinks=true",
  "autocrlf=false",
  "eol=lf",
  "precomposeUnicode=false",
].flatMap((setting) => ["-c", `core.${setting}`]);

/** Git may say one of these and still exit as if it had an answer, such as "no match" or "conflict". */
const DAMAGE =
  /^(?:error|fatal): (?:'.*': )?(?:unable to (?:read|unpack|parse)|could not (?:read|parse)|(?:bad|invalid|missing) (?:\w+ )?object|(?:loose|packed) object|object file|not a tree object|bad tree)\b.*[0-9a-f]{38}/im;

export interface GitOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** Text, records that are each ended with NUL, or bytes. */
  stdin?: string | readonly string[] | Buffer;
  /** Exit statuses other than 0 that are answers, not errors. */
  allow?: readonly number[];
  /** Standard output past this is dropped. */
  maxBytes?: number;
  signal?: AbortSignal;
}

export interface GitResult {
  status: number;
  stdout: string;
  /** Standard output as it came, for what may not be UTF-8. */
  bytes: Buffer;
  stderr: string;
}

export const RESTORE_OBJECTS =
  "The repository has lost an object, or it is damaged. `git fsck` lists which. Restore it from another clone or with `git fetch --refetch`, then run the same command again.";

/** The cause lies in the repository or the machine, so a person needs git's words and not a stack trace. */
export class GitError extends Pause {
  readonly stderr: string;

  /** `failed` is git's arguments, or a script. */
  constructor(failed: readonly string[] | string, stderr: string, isDamage = DAMAGE.test(stderr)) {
    const command =
      typeof failed === "string"
        ? failed
        : ["git", ...failed.filter((arg, i) => arg !== "-c" && failed[i - 1] !== "-c")].join(" ");
    const step = isDamage ? RESTORE_OBJECTS : "Mend that, then run the same command again.";
    super(`${clip(command, 200)} failed: ${bothEnds(stderr, 2000) || "it gave no reason"}\n${step}`);
    this.stderr = stderr;
  }
}

/** Runs a command to its end, and passes its standard output on as it comes. */
type Start = (onOutput: (chunk: Buffer) => void) => Promise<{ status: number; stderr: Buffer | string }>;

function commandLine(argv: readonly string[], env: Record<string, string>, input: string): string {
  const feed = input && `printf %b ${quote(input.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000"))} | `;
  const variables = Object.entries(env).map(([name, value]) => `${name}=${quote(value)} `);
  return `${feed}${variables.join("")}exec git ${argv.map(quote).join(" ")}`;
}

/** Like git in a shell, it is out of reach of Ctrl-C, and ends with its filters when it is stopped or Coppice is killed. */
function oneOff(argv: readonly string[], env: NodeJS.ProcessEnv, input: string | Buffer, signal?: AbortSignal): Start {
  return async (onOutput) => {
    const execa = await loadExeca();
    const script = `${WATCHDOG}; trap "trap '' TERM; kill 0" EXIT; git "$@"`;
    const git = execa("bash", ["--norc", "-c", script, "git", ...argv], {
      cancelSignal: AbortSignal.any([awakeTimeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
      cwd: "/",
      env: { ...env, PATH: usablePath(env.PATH) },
      extendEnv: false,
      input,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
      buffer: { stdout: false },
      detached: true,
      reject: false,
    });
    git.stdout.on("data", onOutput);
    // A filter may leave an agent behind that holds these two open, and execa would wait for it.
    git.once("exit", () =>
      setTimeout(() => [git.stderr, git.stdio[3]].map((pipe) => pipe?.destroy()), DRAIN_MS).unref(),
    );
    const { exitCode, stderr, originalMessage } = await git;
    return { status: exitCode ?? -1, stderr: exitCode === undefined ? originalMessage || "it was stopped" : stderr };
  };
}

/** Runs Coppice's own git, with none of the user's hooks. A failure throws, unless it is allowed. Close it when done. */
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
    this.#config = config;
  }

  async run(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    const { cwd = this.#cwd, env = {}, stdin = "", allow = [], signal } = options;
    const argv = ["-C", cwd, ...args];
    const input = typeof stdin === "string" || Buffer.isBuffer(stdin) ? stdin : [...stdin, ""].join("\0");
    const isSmall = !Buffer.isBuffer(input) && argv.join(" ").length + input.length < MAX_SHELL_CHARACTERS;
    const start = isSmall
      ? this.#inShell(commandLine(argv, env, input), signal)
      : oneOff(argv, { ...gitEnvironment(this.#config), ...env }, input, signal);
    const result = await this.#collect(start, options);
    // Even with status 0 a search has skipped what it could not read. Elsewhere git found a second copy.
    const isDamaged = DAMAGE.test(result.stderr) && (result.status !== 0 || allow.length > 0);
    if (result.status === 0 && !isDamaged) return result;
    // Git has many ways to say that a disk is full, and some look like answers.
    if (result.stderr) for (const folder of [cwd, this.#cwd]) unlessMissing(() => requireDiskSpace(folder));
    if (isDamaged || !allow.includes(result.status)) throw new GitError(args, result.stderr);
    return result;
  }

  /** Runs a short script of Coppice's own in one of git's shells. An error calls it `name`. */
  async script(script: string, options: Pick<GitOptions, "allow"> & { name?: string } = {}): Promise<GitResult> {
    const { allow = [], name = script } = options;
    const result = await this.#collect(this.#inShell(script));
    if (result.status !== 0 && !allow.includes(result.status)) throw new GitError(name, result.stderr);
    return result;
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

  #collect(start: Start, { maxBytes = Infinity, signal }: GitOptions = {}): Promise<GitResult> {
    return this.#limit(async () => {
      const chunks: Buffer[] = [];
      let size = 0;
      const { status, stderr } = await start((chunk) => {
        if (size < maxBytes) chunks.push(chunk);
        size += chunk.length;
      });
      signal?.throwIfAborted();
      const bytes = Buffer.concat(chunks);
      return { status, stdout: bytes.toString(), bytes, stderr: stderr.toString().trim() };
    });
  }

  #inShell(script: string, signal?: AbortSignal): Start {
    return async (onOutput) => {
      const shell =
        this.#idle.pop() ?? new Shell({ argv: ["bash", "--norc"], env: gitEnvironment(this.#config), isTrusted: true });
      const result = await shell.run(script, { onOutput, signal, timeoutMs: TIMEOUT_MS }).catch((error) => {
        if (!(error instanceof ShellEnded)) throw error;
        return { status: -1, stderr: error.message || "it was stopped" };
      });
      if (this.#isClosed || !shell.isAlive || signal?.aborted) await shell.close();
      else this.#idle.push(shell);
      return result;
    };
  }
}
