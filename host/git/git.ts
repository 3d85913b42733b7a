import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { Pause } from "../../protocols/errors.ts";
import { bothEnds, clip, quote } from "../../protocols/text/format.ts";
import { requireDiskSpace, unlessMissing } from "../files.ts";
import { Shell, ShellEnded } from "../processes/shell.ts";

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
  // The journal names commits and branches, so they must be on the disk first. Git's default leaves them to chance.
  "core.fsync": "objects,reference",
  "core.fsyncMethod": "batch",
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
  "merge.default": "text",
  "merge.directoryRenames": "conflict",
  "merge.renormalize": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
};

/** The user's settings describe their checkout's disk. Elsewhere they would make a commit differ from its files. */
export const AS_WRITTEN = [
  "fileMode=true",
  "symlinks=true",
  "autocrlf=false",
  "eol=lf",
  "precomposeUnicode=false",
].flatMap((setting) => ["-c", `core.${setting}`]);

/** Variables such as GIT_DIR, set when Coppice is called from a hook, would aim git somewhere else. */
const isInherited = (name: string): boolean =>
  name !== "BASH_ENV" &&
  (!name.startsWith("GIT_") ||
    /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH|CEILING_DIRECTORIES|SS[HL].*|(AUTHOR|COMMITTER)_(NAME|EMAIL))$/.test(
      name,
    ));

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

  constructor(args: readonly string[], stderr: string, isDamage = DAMAGE.test(stderr)) {
    const command = args.filter((arg, i) => arg !== "-c" && args[i - 1] !== "-c").join(" ");
    const step = isDamage ? RESTORE_OBJECTS : "Mend that, then run the same command again.";
    super(`git ${clip(command, 200)} failed: ${bothEnds(stderr, 2000) || "it gave no reason"}\n${step}`);
    this.stderr = stderr;
  }
}

function printing(input: NonNullable<GitOptions["stdin"]>): string {
  if (Buffer.isBuffer(input)) return `printf %s ${input.toString("base64")} | base64 --decode`;
  return `printf '${typeof input === "string" ? "%s" : "%s\\0"}' ${[input].flat().map(quote).join(" ")}`;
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
    const feed = stdin.length > 0 ? `${printing(stdin)} | ` : "";
    const script = `${feed}${variables.join("")}exec git ${["-C", cwd, ...args].map(quote).join(" ")}`;
    const result = await this.script(script, maxBytes, signal);
    signal?.throwIfAborted();
    // Even with status 0 a search has skipped what it could not read. Elsewhere git found a second copy.
    const isDamaged = DAMAGE.test(result.stderr) && (result.status !== 0 || allow.length > 0);
    if (result.status === 0 && !isDamaged) return result;
    // Git has many ways to say that a disk is full, and some look like answers.
    if (result.stderr) for (const folder of [cwd, this.#cwd]) unlessMissing(() => requireDiskSpace(folder));
    if (isDamaged || !allow.includes(result.status)) throw new GitError(args, result.stderr);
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
      const bytes = Buffer.concat(chunks);
      return { status, stdout: bytes.toString(), bytes, stderr: stderr.toString().trim() };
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
