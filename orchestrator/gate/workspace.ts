import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { awakeMs } from "../../host/clock.ts";
import { requireDiskSpace } from "../../host/files.ts";
import type { Execution, Runner } from "../../host/sandbox/runner.ts";
import { escapeGlob } from "../../host/worktrees/installed.ts";
import type { Slot } from "../../host/worktrees/pool.ts";
import { HOME_CACHES } from "../../host/worktrees/worktree.ts";
import { runTests } from "../../project/test-results/index.ts";
import type { CommandRecord, Failure } from "../../protocols/journal/evidence.ts";
import type { Project } from "../../protocols/plan/plan.ts";
import type { TestResults } from "../../protocols/test-results.ts";
import { quote } from "../../protocols/text/format.ts";
import { projectOf, type RunContext, type Scope } from "../engine/context.ts";
import { failureOf } from "./failure.ts";
import type { Guards } from "./guards.ts";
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
export function commandTimeoutMs({ settings, state }: RunContext): number {
  if (settings.gateSeconds) return settings.gateSeconds * 1000;
  const totals = [state.baseline, state.reference].map(
    (trial) => trial?.steps.reduce((sum, { ms }) => sum + ms, 0) ?? 0,
  );
  return state.baseline ? Math.max(MIN_TIMEOUT_MS, 10 * Math.max(...totals)) : FIRST_TIMEOUT_MS;
}

/** A gate worktree and its sandbox, for the length of one job. */
export class GateWorkspace {
  readonly context: RunContext;
  readonly project: Project;
  readonly guards: Guards;
  /** The build of the current commit, if the project has one. */
  built: CommandRecord[] = [];
  readonly #scope: Scope;
  readonly #slot: Slot;
  #runner: Runner | undefined;
  #commit = "";
  #logs = 0;

  private constructor(context: RunContext, scope: Scope, slot: Slot, project: Project, guards: Guards) {
    this.context = context;
    this.project = project;
    this.#scope = scope;
    this.#slot = slot;
    this.guards = guards;
  }

  /** `plan` stands in for the run's own, while that is still on trial. */
  static async use<T>(
    context: RunContext,
    scope: Scope,
    work: (workspace: GateWorkspace) => Promise<T>,
    plan?: { project: Project; guards: Guards },
  ): Promise<T> {
    const releases: (() => void)[] = [];
    let workspace: GateWorkspace | undefined;
    try {
      const slot = await context.workspaces.lease(context.workspaces.gates, {
        abort: scope.abort,
        defer: (release) => releases.push(release),
      });
      workspace = new GateWorkspace(
        context,
        scope,
        slot,
        plan?.project ?? projectOf(context),
        plan?.guards ?? (await context.guards()),
      );
      return await work(workspace);
    } finally {
      await workspace?.close();
      for (const release of releases) release();
    }
  }

  get slot(): Slot {
    return this.#slot;
  }

  get commit(): string {
    return this.#commit;
  }

  get #stamp(): string {
    return join(this.#slot.folder, ".built");
  }

  /** A clean, set up and built checkout of `commit`, in a new sandbox. */
  async moveTo(commit: string, onSetUp?: () => void): Promise<Failure | undefined> {
    await this.close();
    this.#commit = commit;
    const { workspaces, state } = this.context;
    const target = { head: commit, project: this.project, guards: this.guards };
    const { abort } = this.#scope;
    const { worktree, failedSetUp } = await (state.baseline
      ? workspaces.prepareOrWait(this.#slot, target, state.tip, abort)
      : workspaces.prepare(this.#slot, target, abort));
    if (failedSetUp) return failureOf("setup", "Set-up fails.", this.#unrun("setup", this.project.init, failedSetUp));
    onSetUp?.();
    this.#runner = workspaces.open(worktree, "gate", { services: this.project.services });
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
    const { status, stdout } = await this.context.repository.git.script(
      `cd ${quote(this.#slot.worktree?.path ?? this.#slot.folder)} && ${find}`,
    );
    return status !== 0 || stdout !== "";
  }

  /** Whether a command has changed a file that is in the commit. */
  async hasEdits(): Promise<boolean> {
    return (await this.#slot.worktree?.git(["diff", "--quiet", "--no-ext-diff", "HEAD"], { allow: [1] }))?.status !== 0;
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
    const { folder, settings, secrets } = this.context;
    const log = this.#newLog(step);
    const options = {
      timeoutMs: commandTimeoutMs(this.context),
      signal: this.#scope.abort,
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
    mkdirSync(this.context.folder.file("logs"), { recursive: true });
    return `logs/${this.#scope.id}-${this.#slot.name}-${++this.#logs}-${step}.log`;
  }

  /** For a step that failed before the workspace could run it. */
  #unrun(step: Step, command: string, execution: Execution): StepRun {
    const log = this.#newLog(step);
    writeFileSync(this.context.folder.file(log), execution.output);
    return this.#recorded(step, command, log, execution);
  }

  #recorded(step: Step, command: string, log: string, execution: Execution, results?: TestResults): StepRun {
    const { exitCode, ms } = execution;
    if (exitCode !== 0) requireDiskSpace(this.#slot.folder);
    const [passed = 0, failed = 0, skipped = 0] = STATUSES.map((status) => withStatus(results, status).length);
    const tests = results ? { runners: results.runners, passed, failed, skipped } : null;
    const record = { step, command, commit: this.#commit, exitCode, ms, tests, log, machine: this.context.machine };
    return { ...execution, results, record };
  }
}
