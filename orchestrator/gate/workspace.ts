import { mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { awakeMs } from "../../host/clock.ts";
import { withDefer } from "../../host/defer.ts";
import { requireDiskSpace } from "../../host/files/fs.ts";
import type { Repository } from "../../host/git/repository.ts";
import type { CommandRunner, Execution } from "../../host/sandbox/command-runner.ts";
import type { Secrets } from "../../host/secrets.ts";
import { escapeGlob } from "../../host/worktrees/installed.ts";
import type { Slot } from "../../host/worktrees/pool.ts";
import { HOME_CACHES } from "../../host/worktrees/worktree.ts";
import { runTests } from "../../project/test-results/run-tests.ts";
import type { CommandRecord, Failure } from "../../protocols/journal/evidence.ts";
import type { Project } from "../../protocols/plan/plan.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import type { TestResults } from "../../protocols/test-results.ts";
import { quote } from "../../protocols/text.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import type { Workspaces } from "../workspaces/workspaces.ts";
import { failureOf } from "./failure.ts";
import type { Guards } from "./guards.ts";
import type { KnownResults } from "./input.ts";
import { type CommandOutcome, withStatus } from "./results.ts";

const MIN_TIMEOUT_MS = 120_000;
const FIRST_TIMEOUT_MS = 2 * 3_600_000;
const IDLE_MS = 90_000;
export const PIPES_FAIL = "set -o pipefail";
const BROKEN_PIPE = 141;
/** What runners write for their own use. */
const RUNNER_CACHES = ["__pycache__", ".pytest_cache", ".cache", ".vite", ".vite-temp"];

const STATUSES = ["passed", "failed", "skipped"] as const;

type Step = CommandRecord["step"];

export interface StepRun extends Execution, CommandOutcome {
  record: CommandRecord;
}

/** Ten times what the project's own commands took last, so that a hang cannot hold up the queue for long. */
export function commandTimeoutMs({ gateSeconds }: Settings, { baseline, reference }: Partial<KnownResults>): number {
  if (gateSeconds) return gateSeconds * 1000;
  const totals = [baseline, reference].map((pass) => pass?.steps.reduce((sum, { ms }) => sum + ms, 0) ?? 0);
  return baseline ? Math.max(MIN_TIMEOUT_MS, 10 * Math.max(...totals)) : FIRST_TIMEOUT_MS;
}

/** Where the gate runs. */
export interface GateMachine {
  repository: Repository;
  /** Logs and results go here. */
  folder: RunFolder;
  settings: Settings;
  secrets: Secrets;
  workspaces: Workspaces;
  /** Its name, if it serves a queue. */
  machine?: string;
}

export interface GateOptions extends GateMachine {
  project: Project;
  guards: Guards;
  timeoutMs: number;
  known?: KnownResults;
  /** The job's, which starts the names of its logs. */
  id: number;
  abort: AbortSignal;
}

/** A worktree and a sandbox in which the gate runs commands, for the length of one job. */
export class GateWorkspace {
  readonly repository: Repository;
  readonly folder: RunFolder;
  readonly settings: Settings;
  readonly secrets: Secrets;
  readonly project: Project;
  readonly guards: Guards;
  readonly slot: Slot;
  /** The build of the current commit, if the project has one. */
  built: CommandRecord[] = [];
  readonly #options: GateOptions;
  #runner: CommandRunner | undefined;
  #commit = "";
  #logs = 0;

  private constructor(options: GateOptions, slot: Slot) {
    this.repository = options.repository;
    this.folder = options.folder;
    this.settings = options.settings;
    this.secrets = options.secrets;
    this.project = options.project;
    this.guards = options.guards;
    this.slot = slot;
    this.#options = options;
  }

  static use<T>(options: GateOptions, work: (workspace: GateWorkspace) => Promise<T>): Promise<T> {
    const { workspaces, abort } = options;
    return withDefer(async (defer) => {
      const workspace = new GateWorkspace(options, await workspaces.lease(workspaces.gates, { abort, defer }));
      return work(workspace).finally(() => workspace.close());
    });
  }

  get commit(): string {
    return this.#commit;
  }

  get #stamp(): string {
    return join(this.slot.folder, ".built");
  }

  /** A clean, set up and built checkout of `commit`, in a new sandbox. */
  async moveTo(commit: string, onSetUp?: () => void): Promise<Failure | undefined> {
    await this.close();
    this.#commit = commit;
    const { workspaces, abort, known } = this.#options;
    const target = { head: commit, tip: known?.tip, project: this.project, guards: this.guards };
    const { worktree, failedSetUp } = await workspaces.prepare(this.slot, target, abort);
    if (failedSetUp) return failureOf("setup", "Set-up fails.", this.#unrun("setup", this.project.init, failedSetUp));
    onSetUp?.();
    this.#runner = workspaces.runners.open(worktree, "gate", { services: this.project.services });
    const build = this.project.build ? await this.run("build", this.project.build) : undefined;
    this.built = build ? [build.record] : [];
    writeFileSync(this.#stamp, commit);
    return build && build.exitCode !== 0 ? failureOf("build", "The build fails.", build) : undefined;
  }

  /** Ends what commands have left outside the checkout: processes, temporary files and the services' data. */
  async renewSandbox(): Promise<Failure | undefined> {
    // The build may have filled a service.
    if (this.project.services?.length) return this.moveTo(this.#commit);
    await this.#runner?.close();
    return undefined;
  }

  /** Whether a command has written a file in the checkout or its home since the build, caches aside. */
  async isTouched(): Promise<boolean> {
    const kept = [
      ...(this.project.caches ?? []).map((path) => `./${path}`),
      ...HOME_CACHES.map((path) => `../.home/${path}`),
    ];
    const caches = [
      ...RUNNER_CACHES.map((name) => `-name ${name}`),
      ...kept.map((path) => `-path ${quote(escapeGlob(path))}`),
    ];
    const find = `find . ../.home \\( ${caches.join(" -o ")} \\) -prune -o ! -type d -cnewer ${quote(this.#stamp)} -print -quit`;
    const { status, stdout } = await this.repository.git.script(
      `cd ${quote(this.slot.worktree?.path ?? this.slot.folder)} && ${find}`,
      { allow: [1] },
    );
    return status !== 0 || stdout !== "";
  }

  /** Whether a command has changed a file that is in the commit. */
  async hasEdits(): Promise<boolean> {
    return (await this.slot.worktree?.git(["diff", "--quiet", "--no-ext-diff", "HEAD"], { allow: [1] }))?.status !== 0;
  }

  /** Runs a command in a new checkout of a commit that has been built before. `ms` covers the checkout too. */
  async runAfresh(step: Step, command: string, commit = this.#commit, keepGoing = false): Promise<StepRun> {
    const began = awakeMs();
    const broken = await this.moveTo(commit);
    const run = broken
      ? this.#unrun(step, command, {
          exitCode: 1,
          timedOut: false,
          output: `${broken.summary}\n${broken.output}`,
          ms: 0,
        })
      : await this.run(step, command, keepGoing);
    return { ...run, ms: awakeMs() - began };
  }

  /** With `keepGoing`, runners go on past failed tests, and exit with 0 once they have named them. */
  async run(step: Step, command: string, keepGoing = false): Promise<StepRun> {
    const strict = await this.#run(step, command, keepGoing, PIPES_FAIL);
    // That is how a program ends when the next, such as `head`, has read enough.
    return strict.exitCode === BROKEN_PIPE ? this.#run(step, command, keepGoing) : strict;
  }

  async close(): Promise<void> {
    await this.#runner?.close();
    this.#runner = undefined;
  }

  async #run(step: Step, command: string, keepGoing: boolean, prelude?: string): Promise<StepRun> {
    const runner = this.#runner;
    if (!runner) throw new Error("The workspace has no checkout.");
    const { folder, settings, secrets, timeoutMs, abort } = this.#options;
    const log = this.#newLog(step);
    const options = {
      timeoutMs,
      signal: abort,
      watch: { step, log: folder.file(log), idleMs: settings.gateSeconds ? undefined : IDLE_MS },
      prelude,
    };
    if (step !== "check" && step !== "suite")
      return this.#recorded(step, command, log, await runner.exec(command, options));
    const { results, ...execution } = await runTests(runner, command, options, {
      junit: this.project.junit,
      keepGoing,
    });
    const tests = results?.tests.map((test) => ({ ...test, name: secrets.redact(test.name) })) ?? [];
    return { ...this.#recorded(step, command, log, execution, results && { ...results, tests }), keptGoing: keepGoing };
  }

  #newLog(step: Step): string {
    mkdirSync(this.folder.file("logs"), { recursive: true });
    return `logs/${this.#options.id}-${basename(this.slot.folder)}-${++this.#logs}-${step}.log`;
  }

  /** For a step that failed before the workspace could run it. */
  #unrun(step: Step, command: string, execution: Execution): StepRun {
    const log = this.#newLog(step);
    writeFileSync(this.folder.file(log), execution.output);
    return this.#recorded(step, command, log, execution);
  }

  #recorded(step: Step, command: string, log: string, execution: Execution, results?: TestResults): StepRun {
    const { exitCode, ms } = execution;
    if (exitCode !== 0) requireDiskSpace(this.slot.folder);
    const [passed = 0, failed = 0, skipped = 0] = STATUSES.map((status) => withStatus(results, status).length);
    const tests = results ? { runners: results.runners, passed, failed, skipped } : null;
    const record = { step, command, commit: this.#commit, exitCode, ms, tests, log, machine: this.#options.machine };
    return { ...execution, results, record };
  }
}
