import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Duplex, Readable } from "node:stream";
import { quote } from "../../protocols/text.ts";
import { afterAwake } from "../clock.ts";
import { readIfPresent } from "../files/fs.ts";
import { usablePath } from "./search-path.ts";

const STATUS_DIGITS = 3;
const CHECK_MS = 1000;
const INSIST_MS = 20;
const PATIENCE_MS = 10_000;

// Each script gets a process group of its own. A second subshell waits for it and reports, so that the
// main shell stays free to read an order to stop it. The order is WINCH, which is harmless before its trap is set.
// A script that kills the reporter would be waited for for ever, so the shell looks now and then, and ends.
const SUPERVISED = `
_coppice_check() { kill -0 $! || wait $! || exit; } 2>/dev/null
_coppice_run() {
  disown -a
  ( set -m
    ( _coppice_script=$1; set --; eval "$_coppice_script" ) </dev/null 2>&9 9>&- &
    trap "trap '' WINCH; kill -TERM -$! && sleep 0.2; kill -KILL -$!" WINCH
    wait $!
    printf '%s%03d' "$2" $?
    printf '%s000' "$2" >&9
  ) 9>&2 2>/dev/null &
}
`;

/** Ends the whole process group when the pipe on descriptor 3 closes, as it does when Coppice is killed. */
export const WATCHDOG = "( read -r <&3; kill 0 ) </dev/null >/dev/null 2>&1 & exec 3<&-";

// Coppice's own scripts need no supervision, which saves a fork each. The shell is busy while one runs.
const DIRECT = `
${WATCHDOG}
_coppice_check() { :; }
_coppice_run() {
  ( eval "$1" ) </dev/null
  printf '%s%03d' "$2" $?
  printf '%s000' "$2" >&2
}
`;

export class ShellEnded extends Error {}

export interface ShellOptions {
  /** A command line that ends in a bash which reads its standard input. */
  argv: readonly string[];
  env: NodeJS.ProcessEnv;
  prelude?: string;
  /** It runs only Coppice's own scripts. Stopping one ends the shell. */
  isTrusted?: boolean;
}

interface ScriptOptions {
  /** Its standard input. Not for a trusted shell, whose spare pipe is the watchdog's. */
  input?: string;
  /** Takes standard output as it comes. Otherwise that is dropped. */
  onOutput?: (chunk: Buffer) => void;
  /** Ends the script's process group. `run` then returns as usual. */
  signal?: AbortSignal;
  /** Does the same. Time in which Coppice is suspended does not count. */
  timeoutMs: number;
}

interface ShellResult {
  status: number;
  timedOut: boolean;
  stderr: Buffer;
}

/** Passes a stream on up to `marker`, and resolves to the status that follows it. */
function readUntil(stream: Readable, marker: Buffer, onData: (chunk: Buffer) => void): Promise<number | undefined> {
  return new Promise((resolve) => {
    let held: Buffer = Buffer.alloc(0);
    const finish = (rest: Buffer, status?: number): void => {
      stream.off("data", read).off("close", ended);
      onData(rest);
      resolve(status);
    };
    const ended = (): void => finish(held);
    const read = (chunk: Buffer): void => {
      const data = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
      const at = data.indexOf(marker);
      const end = at + marker.length + STATUS_DIGITS;
      if (at >= 0 && end <= data.length) {
        finish(data.subarray(0, at), Number(data.toString("latin1", end - STATUS_DIGITS, end)));
        return;
      }
      // Only what could be the marker is held back, so that a command's last words show while it waits.
      let safe = at >= 0 ? at : Math.max(0, data.length - marker.length);
      while (at < 0 && !data.subarray(safe).equals(marker.subarray(0, data.length - safe))) safe++;
      onData(data.subarray(0, safe));
      held = data.subarray(safe);
    };
    if (stream.closed) resolve(undefined);
    else stream.on("data", read).on("close", ended);
  });
}

/**
 * A bash that stays alive and runs one script at a time. Starting a process from it takes a seventh of
 * the time that it takes from Node, and a script is over when it exits, whoever still holds its pipes.
 */
export class Shell {
  isAlive = true;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #sparePipe: Duplex;
  readonly #exited: Promise<void>;
  readonly #isTrusted: boolean;
  #startError = "";

  constructor({ argv: [file = "bash", ...args], env, prelude = "", isTrusted = false }: ShellOptions) {
    this.#isTrusted = isTrusted;
    // Detached, so that Ctrl-C reaches only Coppice, which then saves the work.
    this.#child = spawn(file, args, {
      env: { ...env, PATH: usablePath(env.PATH) },
      cwd: "/",
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    const { stdin, stdout, stderr } = this.#child;
    this.#sparePipe = this.#child.stdio[3] as Duplex;
    this.#exited = new Promise((resolve) => {
      const onEnd = (cause: unknown): void => {
        if (cause instanceof Error) this.#startError = cause.message;
        this.isAlive = false;
        this.#sparePipe.destroy();
        // A stray process may hold the pipes open for ever.
        setTimeout(() => [stdin, stdout, stderr].map((pipe) => pipe.destroy()), 100).unref();
        resolve();
      };
      this.#child.on("exit", onEnd).on("error", onEnd);
    });
    for (const pipe of [stdin, this.#sparePipe]) pipe.on("error", () => {}); // `run` reports that the shell has ended.
    stdout.resume();
    stdin.write(`${isTrusted ? DIRECT : SUPERVISED}${prelude}\n`);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Whether nothing runs below the sandbox's own shell. False where that cannot be seen. */
  get isQuiet(): boolean {
    const childrenOf = (pid: unknown): string | undefined => readIfPresent(`/proc/${pid}/task/${pid}/children`)?.trim();
    const children = childrenOf(this.pid)?.split(" ");
    return children?.every((pid) => childrenOf(pid) === "") ?? false;
  }

  /** Bash reads its source a byte at a time, so input goes through a pipe of its own. */
  async run(script: string, { input, ...options }: ScriptOptions): Promise<ShellResult> {
    if (!input) return this.#run(script, options);
    this.#sparePipe.write(input);
    const result = await this.#run(`set -o pipefail; head -c ${Buffer.byteLength(input)} <&3 | (${script}\n)`, options);
    if (result.status === 0) return result;
    // What is left unread would be taken for the start of the next input.
    const marker = randomUUID();
    this.#sparePipe.write(`\n${marker}\n`);
    const drained = await this.#run(`LC_ALL=C grep -qaF ${marker} <&3`, { timeoutMs: PATIENCE_MS });
    if (drained.status !== 0) await this.close();
    return result;
  }

  async #run(script: string, { onOutput = () => {}, signal, timeoutMs }: ScriptOptions): Promise<ShellResult> {
    if (script.includes("\0")) throw new Error("A command cannot hold a NUL character.");
    const marker = Buffer.from(`::${randomUUID()}::`);
    const err: Buffer[] = [];
    const { stdin, stdout, stderr } = this.#child;
    const timers = [setInterval(() => stdin.write("_coppice_check\n"), CHECK_MS)];
    let cancelKill: (() => void) | undefined;
    const stop = (): void => {
      if (cancelKill) return;
      cancelKill = this.#killLater();
      if (this.#isTrusted) this.#child.kill("SIGKILL");
      // The order is repeated, because the reporter ignores it until the script has started.
      timers.push(setInterval(() => stdin.write("kill -WINCH $! 2>/dev/null\n"), INSIST_MS));
    };
    stdin.write(`_coppice_run ${quote(script)} ${marker}\n`);
    let timedOut = false;
    const cancelTimeout = afterAwake(timeoutMs, () => {
      timedOut = true;
      stop();
    });
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    const [status] = await Promise.all([
      readUntil(stdout, marker, onOutput),
      readUntil(stderr, marker, (chunk) => err.push(chunk)),
    ]);
    signal?.removeEventListener("abort", stop);
    cancelTimeout();
    cancelKill?.();
    timers.forEach(clearTimeout);
    if (status === undefined) {
      await this.close();
      throw new ShellEnded(this.#startError || Buffer.concat(err).toString().trim());
    }
    return { status, timedOut, stderr: Buffer.concat(err) };
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    await this.#exited.finally(this.#killLater());
  }

  /** For a shell that no longer takes orders, such as one that a script has suspended. */
  #killLater(): () => void {
    return afterAwake(PATIENCE_MS, () => this.#child.kill("SIGTERM"));
  }
}
