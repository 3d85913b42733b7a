import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CommandRecord, Failure } from "../../protocols/evidence.ts";
import type { Project } from "../../protocols/plan.ts";
import type { TestReport } from "../../protocols/report.ts";
import { quote } from "../../protocols/text.ts";
import { requireDiskSpace } from "../../state/files.ts";
import { escapeGlob } from "../../state/worktrees/installed.ts";
import type { Slot } from "../../state/worktrees/pool.ts";
import { HOME_CACHES } from "../../state/worktrees/worktree.ts";
import type { Execution, Runner } from "../../workers/sandbox/runner.ts";
import { projectOf, type RunContext, type Scope } from "../context.ts";
import { failureOf } from "./failure.ts";
import type { Guards } from "./guards.ts";
import { clearJUnitFiles, printedJUnit, readJUnitFiles } from "./junit-files.ts";
import { createReportReader, looksLikeLoadError, REPORT_ENV } from "./reports/index.ts";

const MIN_TIMEOUT_MS = 120_000;
const FIRST_TIMEOUT_MS = 2 * 3_600_000;
/** What runners write for their own use. */
const RUNNER_CACHES = ["__pycache__", ".pytest_cache", ".cache", ".vite", ".vite-temp"];

export interface StepRun extends Execution {
  record: CommandRecord;
  report?: TestReport;
  /** The output suggests that code could not be loaded or compiled. */
  loadError: boolean;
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
export class Rig {
  readonly context: RunContext;
  readonly project: Project;
  /** The build of the current commit, if the project has one. */
  built: CommandRecord[] = [];
  readonly #scope: Scope;
  readonly #slot: Slot;
  readonly #guards: Guards;
  #runner: Runner | undefined;
  #commit = "";
  #logs = 0;

  private constructor(context: RunContext, scope: Scope, slot: Slot, project: Project, guards: Guards) {
    this.context = context;
    this.project = project;
    this.#scope = scope;
    this.#slot = slot;
    this.#guards = guards;
  }

  /** `plan` stands in for the run's own, while that is still on trial. */
  static async use<T>(
    context: RunContext,
    scope: Scope,
    work: (rig: Rig) => Promise<T>,
    plan?: { project: Project; guards: Guards },
  ): Promise<T> {
    const releases: (() => void)[] = [];
    let rig: Rig | undefined;
    try {
      const slot = await context.workspaces.lease(context.workspaces.gates, {
        abort: scope.abort,
        defer: (release) => releases.push(release),
      });
      rig = new Rig(
        context,
        scope,
        slot,
        plan?.project ?? projectOf(context),
        plan?.guards ?? (await context.guards()),
      );
      return await work(rig);
    } finally {
      await rig?.close();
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
    const target = { head: commit, project: this.project, guards: this.#guards };
    const { abort } = this.#scope;
    const { worktree, failedSetUp } = await (state.baseline
      ? workspaces.prepareOrWait(this.#slot, target, state.tip, abort)
      : workspaces.prepare(this.#slot, target, abort));
    if (failedSetUp) return failureOf("setup", "Set-up fails.", this.#logged("setup", this.project.init, failedSetUp));
    onSetUp?.();
    this.#runner = workspaces.open(worktree, "gate", { services: this.project.services, env: REPORT_ENV });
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

  /** Runs a command in a new checkout of a commit that has been built before. `ms` covers the checkout too. */
  async runAfresh(step: CommandRecord["step"], command: string, commit = this.#commit): Promise<StepRun> {
    const began = performance.now();
    const broken = await this.moveTo(commit);
    const run = broken
      ? this.#logged(step, command, {
          exitCode: 1,
          timedOut: false,
          output: `${broken.summary}\n${broken.output}`,
          ms: 0,
        })
      : await this.run(step, command);
    return { ...run, ms: performance.now() - began };
  }

  async run(step: CommandRecord["step"], command: string): Promise<StepRun> {
    const runner = this.#runner;
    if (!runner) throw new Error("The rig has no checkout.");
    const isTests = step === "check" || step === "suite";
    const junit = isTests ? this.project.junit : undefined;
    if (junit) await clearJUnitFiles(runner, junit);
    const reader = createReportReader();
    let loadError = false;
    const onLine = (line: string): void => {
      reader.push(line);
      loadError ||= step === "check" && looksLikeLoadError(line);
    };
    const execution = await runner.exec(command, {
      timeoutMs: commandTimeoutMs(this.context),
      signal: this.#scope.abort,
      onLine: isTests ? onLine : undefined,
    });
    const report =
      (junit && (await readJUnitFiles(runner, junit))) || reader.result() || (await printedJUnit(execution.output));
    return this.#logged(step, command, execution, report && this.#redacted(report), loadError);
  }

  async close(): Promise<void> {
    await this.#runner?.close();
    this.#runner = undefined;
  }

  #redacted(report: TestReport): TestReport {
    const redact = (name: string): string => this.context.secrets.redact(name);
    return { ...report, passedNames: report.passedNames.map(redact), failedNames: report.failedNames.map(redact) };
  }

  #logged(
    step: CommandRecord["step"],
    command: string,
    execution: Execution,
    report?: TestReport,
    loadError = false,
  ): StepRun {
    const { folder, machine } = this.context;
    const { exitCode, ms, output } = execution;
    if (exitCode !== 0) requireDiskSpace(this.#slot.folder);
    const log = `logs/${this.#scope.id}-${this.#slot.name}-${++this.#logs}-${step}.log`;
    mkdirSync(folder.file("logs"), { recursive: true });
    writeFileSync(folder.file(log), output);
    const tests = report
      ? { runners: report.runners, passed: report.passed, failed: report.failed, skipped: report.skipped }
      : null;
    return {
      ...execution,
      report,
      loadError: report?.loadError || (!report?.failed && loadError),
      record: { step, command, commit: this.#commit, exitCode, ms, tests, log, machine },
    };
  }
}
