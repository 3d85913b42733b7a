import { mkdirSync, writeFileSync } from "node:fs";
import type { CommandRecord, Failure } from "../../protocols/evidence.ts";
import type { Project } from "../../protocols/plan.ts";
import type { TestReport } from "../../protocols/report.ts";
import { bothEnds, oneLine, quote } from "../../protocols/text.ts";
import { requireDiskSpace } from "../../state/files.ts";
import type { Slot } from "../../state/worktrees/pool.ts";
import type { Execution, Runner } from "../../workers/sandbox/runner.ts";
import { projectOf, type RunContext, type Scope } from "../context.ts";
import type { Guards } from "./guards.ts";
import { createReportReader, looksLikeLoadError, mergeReports, REPORT_ENV, readJUnit } from "./reports/index.ts";

const MIN_TIMEOUT_MS = 120_000;
const FIRST_TIMEOUT_MS = 2 * 3_600_000;
const MAX_FAILURE_OUTPUT = 6000;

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

/** Passing tests are noise to whoever must mend the failure. The log keeps them. */
const withoutPasses = (output: string): string =>
  output.replace(
    /^( *)(?:# Subtest: .*\n *)?ok \d+ .*\n(?:\1 {2}.*\n)*|^ *(?:[✔✓] |PASS(?:ED)? |--- PASS: |=== RUN |test .* \.\.\. ok$).*\n/gm,
    "",
  );

export function failureOf(kind: Failure["kind"], summary: string, { output, record, timedOut, ms }: StepRun): Failure {
  const ending = timedOut
    ? `was stopped after ${Math.round(ms / 1000)} s (the setting gateSeconds)`
    : `exited with ${record.exitCode}`;
  const shown = bothEnds(withoutPasses(output).trim(), MAX_FAILURE_OUTPUT);
  return { kind, summary: `${summary} \`${oneLine(record.command, 120)}\` ${ending}.`, output: shown, log: record.log };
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
    if (!this.project.build) return undefined;
    const build = await this.run("build", this.project.build);
    this.built = [build.record];
    return build.exitCode === 0 ? undefined : failureOf("build", "The build fails.", build);
  }

  /** Undoes what earlier commands did to the commit's own files, if they did anything. */
  async ensureUnchanged(): Promise<Failure | undefined> {
    const status = await this.#slot.worktree?.git(["ls-files", "--modified", "--others", "--exclude-standard"]);
    return status?.stdout === "" ? undefined : this.moveTo(this.#commit);
  }

  async run(step: CommandRecord["step"], command: string): Promise<StepRun> {
    const runner = this.#runner;
    if (!runner) throw new Error("The rig has no checkout.");
    const isTests = step === "check" || step === "suite";
    const junit = isTests ? this.project.junit : undefined;
    if (junit) await runner.helper(`find ${quote(`./${junit}`)} -name '*.xml' -delete`);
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
      (junit && (await this.#readJUnit(runner, junit))) || reader.result() || (await printedJUnit(execution.output));
    return this.#logged(step, command, execution, report && this.#redacted(report), loadError);
  }

  async close(): Promise<void> {
    await this.#runner?.close();
    this.#runner = undefined;
  }

  async #readJUnit(runner: Runner, path: string): Promise<TestReport | undefined> {
    const { bytes } = await runner.helper(
      `find ${quote(`./${path}`)} -type f -name '*.xml' -exec sh -c 'cat "$0"; printf "\\0"' {} \\; 2>/dev/null | head -c 100000000`,
    );
    const reports = await Promise.all(
      bytes
        .toString()
        .split("\0")
        .filter(Boolean)
        .map((xml) => readJUnit(xml).catch(() => [])),
    );
    return mergeReports(reports.flat());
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
    const { folder } = this.context;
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
      record: { step, command, commit: this.#commit, exitCode, ms, tests, log },
    };
  }
}

async function printedJUnit(output: string): Promise<TestReport | undefined> {
  const [start, end] = [output.indexOf("<testsuite"), output.lastIndexOf("</testsuite")];
  return start >= 0 && end > start
    ? readJUnit(output.slice(start, output.indexOf(">", end) + 1)).catch(() => undefined)
    : undefined;
}
