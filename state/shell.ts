import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import type { Readable } from "node:stream";
import { quote } from "../protocols/text.ts";

const STATUS_DIGITS = 3;

// Each script gets a process group of its own. A second subshell waits for it and reports, so that the
// main shell stays free to read an order to stop it. The order is WINCH, which is harmless before its trap is set.
const PRELUDE = `
_coppice_run() {
  ( set -m
    ( _coppice_script=$1; set --; eval "$_coppice_script" ) </dev/null 2>&9 9>&- &
    trap "trap '' WINCH; kill -TERM -$! && sleep 0.2; kill -KILL -$!" WINCH
    wait $!
    printf '%s%03d' "$2" $?
    printf '%s000' "$2" >&9
  ) 9>&2 2>/dev/null &
  disown
}
`;

export class ShellEnded extends Error {}

export interface ShellOptions {
  /** A command line that ends in a bash which reads its standard input. */
  argv: readonly string[];
  env: NodeJS.ProcessEnv;
  prelude?: string;
}

export interface RunOptions {
  /** Takes standard output as it comes, in place of collecting it. */
  onOutput?: (chunk: Buffer) => void;
  /** Ends the script's process group. `run` then returns as usual. */
  signal?: AbortSignal;
  /** Does the same. */
  timeoutMs: number;
}

export interface ShellResult {
  status: number;
  timedOut: boolean;
  stdout: Buffer;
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
      const safe = Math.max(0, data.length - marker.length - STATUS_DIGITS);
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
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #exited: Promise<void>;
  #isAlive = true;
  #startError = "";

  constructor({ argv: [file = "bash", ...args], env, prelude = "" }: ShellOptions) {
    // Detached, so that Ctrl-C reaches only Coppice, which then saves the work.
    this.#child = spawn(file, args, { env, cwd: "/", detached: true });
    const { stdin, stdout, stderr } = this.#child;
    this.#exited = new Promise((resolve) => {
      const onEnd = (cause: unknown): void => {
        if (cause instanceof Error) this.#startError = cause.message;
        this.#isAlive = false;
        // A stray process may hold the pipes open for ever.
        setTimeout(() => [stdin, stdout, stderr].map((pipe) => pipe.destroy()), 100).unref();
        resolve();
      };
      this.#child.on("exit", onEnd).on("error", onEnd);
    });
    stdin.on("error", () => {}); // `run` reports that the shell has ended.
    stdout.resume();
    stdin.write(`${PRELUDE}${prelude}\n`);
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  async run(script: string, { onOutput, signal, timeoutMs }: RunOptions): Promise<ShellResult> {
    if (script.includes("\0")) throw new Error("A command cannot hold a NUL character.");
    const marker = Buffer.from(`::${randomBytes(12).toString("hex")}::`);
    const out: Buffer[] = [];
    const err: Buffer[] = [];
    const { stdin, stdout, stderr } = this.#child;
    // The order is repeated, because the reporter ignores it until the script has started.
    let insisting: NodeJS.Timeout | undefined;
    const stop = (): void => {
      insisting ??= setInterval(() => stdin.write("kill -WINCH $! 2>/dev/null\n"), 20);
    };
    stdin.write(`_coppice_run ${quote(script)} ${marker}\n`);
    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      stop();
    }, timeoutMs);
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    const [status] = await Promise.all([
      readUntil(stdout, marker, onOutput ?? ((chunk) => out.push(chunk))),
      readUntil(stderr, marker, (chunk) => err.push(chunk)),
    ]);
    signal?.removeEventListener("abort", stop);
    clearTimeout(timer);
    clearInterval(insisting);
    if (status === undefined) throw new ShellEnded(this.#startError || Buffer.concat(err).toString().trim());
    return { status, timedOut, stdout: Buffer.concat(out), stderr: Buffer.concat(err) };
  }

  close(): Promise<void> {
    this.#child.stdin.end();
    return this.#exited;
  }
}
