import { setTimeout as sleep } from "node:timers/promises";
import type { Progress } from "../../protocols/journal/events.ts";
import type { Project } from "../../protocols/plan/plan.ts";
import { oneLine, quote } from "../../protocols/text.ts";
import { awakeMs } from "../clock.ts";
import { familyOf } from "../processes/process-tree.ts";
import { Shell, ShellEnded, type ShellOptions } from "../processes/shell.ts";
import type { Secrets } from "../secrets.ts";
import { detectHang } from "./hang.ts";
import { Limiter, type Resource } from "./limits/limiter.ts";
import { OutputCapture } from "./output.ts";
import { type PathMap, pathInside } from "./policy.ts";
import { type Watch, watchCommand } from "./watcher.ts";

const SERVICE_SECONDS = 60;
const HELPER_MS = 60_000;
const KILLED = 137;
const QUIET_TRIES = 5;
const START_TRIES = 4;
const END_TRIES = 100;
// A bash of its own, since in a subshell `$$` and `kill %1` mean the wrong processes. An argument can hold only 128 KB.
const FRESH_BASH = `exec bash --norc -c 'IFS= read -rd "" _command <&3; exec 3<&-; eval "$_command"'`;

/** A sandbox that is ready to start. */
export interface Sandbox extends ShellOptions {
  /** What is limited, given its shell's process id. */
  resources(shell: number | undefined): Resource[];
  onStarted?(): void;
  /** What it has kept from commands since the last call. `failure` is the output of one that failed. */
  remark(failure: string): string | undefined;
  close(): Promise<void>;
}

interface Started {
  sandbox: Sandbox;
  shell: Shell;
  limiter: Limiter;
}

export interface RunnerOptions {
  /** On the host. */
  cwd: string;
  pathMap?: PathMap;
  start: () => Promise<Sandbox>;
  services?: Project["services"];
  secrets: Secrets;
  onCommand: (command: string) => void;
  /** Gets what the user should hear too, such as why a sandbox was ended for passing a limit. */
  onRemark?: (text: string) => void;
  onProgress?: (progress: Progress) => void;
}

export interface ExecOptions {
  timeoutMs: number;
  signal: AbortSignal;
  onLine?: (line: string) => void;
  /** Shell text of Coppice's own, which runs first in the command's shell. */
  prelude?: string;
  watch?: Watch;
}

interface HelperOptions<Fallback> {
  input?: string;
  /** Gives the answer when the script fails. Without it, a failure throws. */
  onFailure?: (output: string, status: number) => Fallback;
}

export interface Execution {
  exitCode: number;
  timedOut: boolean;
  /** It was stopped for being silent and idle. `timedOut` is set too. */
  hung?: true;
  /** Standard output and error together, with secrets redacted. */
  output: string;
  ms: number;
}

const serviceScript = ({ name, command, ready }: NonNullable<Project["services"]>[number], i: number): string => `
log="$TMPDIR/service-${i}.log"
( eval ${quote(command)} ) >"$log" 2>&1 &
waited=0 seen=$SECONDS
until ( eval ${quote(ready)} ) >/dev/null 2>&1; do
  # A long gap means that the sandbox was suspended.
  waited=$((waited + (SECONDS - seen > 10 ? 1 : SECONDS - seen))) seen=$SECONDS
  if [ $waited -ge ${SERVICE_SECONDS} ] || ! { kill -0 $! || wait $!; } 2>/dev/null; then
    echo "The service "${quote(name)}" did not become ready. Its output:"; tail -n 40 "$log"; exit 1
  fi
  sleep 0.1
done`;

/** Does not wait for the shell to read an order, which among a hog's processes may take long. */
async function endNow(shell: Shell): Promise<void> {
  if (shell.isAlive && shell.pid) process.kill(shell.pid, "SIGTERM");
  await shell.close();
  // The kernel takes a moment to end what was inside.
  for (let tries = 0; tries < END_TRIES && familyOf(shell.pid).length > 0; tries++) await sleep(50);
}

/**
 * Runs one agent's or one gate job's commands, in turn, in one sandbox. The sandbox starts with the first
 * command. What a command leaves running is there for the next, and everything ends with `close`.
 */
export class CommandRunner {
  /** The checkout, as commands see it. */
  readonly cwd: string;
  readonly pathMap: PathMap;
  readonly #options: RunnerOptions;
  #started: Started | undefined;
  /** Why an earlier sandbox was ended between two commands. */
  #untold: string | undefined;
  #starting: Promise<unknown> | undefined;
  #hasServices = false;

  constructor(options: RunnerOptions) {
    this.pathMap = options.pathMap ?? [];
    this.cwd = pathInside(options.cwd, this.pathMap);
    this.#options = options;
  }

  async exec(command: string, options: ExecOptions): Promise<Execution> {
    const { services = [], onCommand } = this.#options;
    onCommand(command);
    await this.#start();
    if (!this.#hasServices && services.length > 0) {
      const timeoutMs = (services.length + 1) * SERVICE_SECONDS * 1000;
      const watch = options.watch && { ...options.watch, idleMs: undefined };
      const script = services.map(serviceScript).join("\n");
      const started = await this.#run(script, { signal: options.signal, timeoutMs, watch }, "the plan's services");
      // The next command goes ahead either way, so that an agent can look into it.
      this.#hasServices = true;
      if (started.exitCode !== 0) return started;
    }
    return this.#run(command, options);
  }

  /**
   * Runs a script of Coppice's own inside the sandbox, where no symbolic link can lead out. Its output
   * comes back on standard error, which background processes do not hold. It is not redacted.
   */
  async helper<Fallback = never>(script: string, options: HelperOptions<Fallback> = {}): Promise<Buffer | Fallback> {
    const { shell, limiter } = await this.#start();
    const inCheckout = `exec >&2; cd ${quote(this.cwd)} && ${script}`;
    const { status, stderr } = await shell.run(inCheckout, { input: options.input, timeoutMs: HELPER_MS });
    limiter.keepWhatIsThere();
    if (status === 0) return stderr;
    if (options.onFailure) return options.onFailure(stderr.toString(), status);
    const output = this.#options.secrets.redact(stderr.toString());
    throw new Error(`In the sandbox, \`${oneLine(script)}\` exited with ${status}: ${oneLine(output)}`);
  }

  /** Whether no command has left a process behind, which could change files while git reads them. */
  async isQuiet(): Promise<boolean> {
    await this.#starting;
    // The last command's own shell may take a moment to go.
    for (let tries = 0; tries < QUIET_TRIES && this.#started?.shell.isQuiet === false; tries++) await sleep(10);
    return this.#started?.shell.isQuiet ?? true;
  }

  /** Starts the sandbox while nobody is waiting for it. */
  warmUp(): void {
    this.#starting = this.#start().catch(() => {});
  }

  async close(): Promise<void> {
    await this.#starting;
    await this.#end();
  }

  async #end(): Promise<void> {
    const started = this.#started;
    this.#started = undefined;
    started?.limiter.close();
    this.#untold ??= await started?.limiter.verdict();
    await started?.shell.close();
    await started?.sandbox.close();
  }

  async #start(): Promise<Started> {
    await this.#starting;
    if (this.#started?.shell.isAlive && !this.#started.limiter.hasStopped) return this.#started;
    this.#hasServices = false;
    // A sandbox fails to start if a file that it mounts, such as the progress file, is replaced at that moment.
    for (let tries = 1; ; tries++) {
      await this.#end();
      const sandbox = await this.#options.start();
      const shell = new Shell(sandbox);
      const limiter = new Limiter(sandbox.resources(shell.pid), () => endNow(shell), this.#options.onRemark);
      const started = { sandbox, shell, limiter };
      this.#started = started;
      const isUp = await shell.run(":", { timeoutMs: HELPER_MS }).catch(() => undefined);
      sandbox.onStarted?.();
      if (isUp || tries === START_TRIES) return started;
    }
  }

  async #run(command: string, options: ExecOptions, shown = command): Promise<Execution> {
    const { timeoutMs, signal, onLine, prelude, watch } = options;
    const { secrets, onProgress } = this.#options;
    const began = awakeMs();
    const capture = new OutputCapture(onLine);
    const { sandbox, shell, limiter } = await this.#start();
    if (this.#untold) capture.push(Buffer.from(`[Before this command: ${this.#untold}]\n`));
    this.#untold = undefined;
    limiter.keepWhatIsThere();
    const script = `exec 2>&1; ${limiter.brakes}; cd ${quote(this.cwd)} && ${FRESH_BASH} 3<<<${quote(prelude ? `${prelude}; ${command}` : command)}`;
    const endWatch = watch && watchCommand({ ...watch, command: shown, capture, secrets, onProgress });
    const hang = watch?.idleMs ? detectHang(watch.idleMs, shell.pid, capture) : undefined;
    const onOutput = (chunk: Buffer): void => capture.push(chunk);
    let result = { status: KILLED, timedOut: false };
    let output: string;
    try {
      const stop = hang ? AbortSignal.any([signal, hang.signal]) : signal;
      const ended = await shell.run(script, { timeoutMs, signal: stop, onOutput }).catch((error) => {
        if (error instanceof ShellEnded) return `The shell ended, and background processes with it. ${error.message}`;
        throw error;
      });
      const excess = await limiter.verdict();
      if (typeof ended !== "string" && !excess) result = ended;
      for (const remark of [excess ?? ended, sandbox.remark(result.status === 0 ? "" : capture.text())])
        if (typeof remark === "string") capture.push(Buffer.from(`\n${remark}\n`));
    } finally {
      hang?.stop();
      output = secrets.redact(capture.end());
      endWatch?.(output);
    }
    signal.throwIfAborted();
    const hung = hang?.signal.aborted;
    const timedOut = hung || result.timedOut;
    const ms = Math.round(awakeMs() - began);
    return { exitCode: timedOut ? KILLED : result.status, timedOut, ...(hung && { hung }), output, ms };
  }
}
