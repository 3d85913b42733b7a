import { isTestCase } from "../../../project/source/file-kinds.ts";
import type { Failure } from "../../../protocols/journal/evidence.ts";
import type { Feature } from "../../../protocols/plan/plan.ts";
import type { TestResults } from "../../../protocols/test-results.ts";
import { quote } from "../../../protocols/text.ts";
import type { RunFolder } from "../../../state/runs/folder.ts";
import { failureOf } from "../failure.ts";
import { assess, SUSPICIONS, type Suspicion, type TestHistory, type TestRun } from "../flakiness.ts";
import { wordsOf } from "../guards.ts";
import { type Change, type KnownResults, suspicionOf } from "../input.ts";
import { type CommandOutcome, compare, executed, loadResults, nameOf, withStatus } from "../results.ts";
import type { GateWorkspace, StepRun } from "../workspace.ts";

/** The paths that a command seems to name. */
export const pathsIn = (command: string): string[] =>
  wordsOf(command).filter((word) => /^[\w@][\w@./-]*\.\w+$/.test(word));

/** Such a file reports nothing if it holds no test, or if the code that it loads exits first. */
const runsTestFile = (check: string): boolean =>
  wordsOf(check).some((word) => /^(node|tsx|python[\d.]*)$/.test(word)) && pathsIn(check).some(isTestCase);

/** The plan's `runFiles` command, for these files. */
export const withFiles = (runFiles: string, files: readonly string[]): string =>
  runFiles.replaceAll("{}", () => files.map(quote).join(" "));

export function ranNoTest({ baseline, reference }: KnownResults, check: string, results?: TestResults): boolean {
  if (results) return executed(results).length === 0;
  // Behind bare TAP or JUnit there may be a project's own runner, whose test files say nothing when run alone.
  const isFramework = (runner: string): boolean => !/^(tap|junit)$/i.test(runner);
  const suiteCounts = [baseline, reference].some((pass) =>
    pass?.steps.some(({ tests }) => tests && tests.passed > 0 && tests.runners.some(isFramework)),
  );
  return suiteCounts && runsTestFile(check);
}

/** Work that no test can show may have a check that finds none to run. */
const needsTest = ({ kind = "feature" }: Feature): boolean => kind === "feature" || kind === "test";

export const isPass = (known: KnownResults, feature: Feature, { exitCode, results }: CommandOutcome): boolean =>
  exitCode === 0 &&
  withStatus(results, "failed").length === 0 &&
  !(needsTest(feature) && ranNoTest(known, feature.check, results));

export interface Checked {
  id: string;
  run: StepRun;
  failure?: Failure;
  /** An older test failed in it and then passed. Whose fault that is, the suite can tell. */
  hasWavered: boolean;
}

/** What the tests that failed in a check did before the change. */
function pastOf({ results, timedOut }: StepRun, known: KnownResults, folder: RunFolder): TestHistory["past"] {
  const failed = withStatus(results, "failed");
  if (failed.length === 0 || timedOut) return "new";
  if (failed.every((test) => known.flaky.includes(nameOf(test)))) return "flaky";
  const older = withStatus(loadResults(folder, known.reference?.results), "passed");
  return compare(failed, older).lost.length === 0 ? "passed" : "new";
}

function problemOf(known: KnownResults, run: StepRun, hasPassed: boolean): string {
  if (run.exitCode === 0 && ranNoTest(known, run.record.command, run.results))
    return "ran no test: the project's test runner must report at least one case.";
  return hasPassed ? "passes only some of the time." : "fails on the work as it was committed, in a clean checkout.";
}

/** Runs a feature's check in the workspace as it stands, and in new checkouts until the outcome is sure. */
export async function runCheck(
  workspace: GateWorkspace,
  feature: Feature,
  known: KnownResults,
  suspicion?: Suspicion,
): Promise<Checked> {
  const { id, check } = feature;
  const passes: TestRun[] = [];
  let misses: TestRun[] = [];
  let hasWavered = false;
  for (let run = await workspace.run("check", check); ; run = await workspace.runAfresh("check", check)) {
    if (isPass(known, feature, run)) {
      passes.push({ failed: false, ms: run.ms });
      misses = [];
      if (assess({ runs: passes, suspicion }) === "passes") return { id, run, hasWavered };
      continue;
    }
    misses.push({ failed: true, ms: run.ms });
    const past = pastOf(run, known, workspace.folder);
    hasWavered ||= past === "passed";
    // A feature's own new tests get no second chance.
    if (assess({ runs: misses, past, maxFailures: past === "new" ? 1 : undefined }) === "rerun") continue;
    const summary = `The check of ${id} ${problemOf(known, run, passes.length > 0)}`;
    const failure = { ...failureOf(passes.length > 0 ? "flaky" : "check", summary, run), feature: id };
    return { id, run, hasWavered, failure };
  }
}

/** They share one checkout for speed, until there is a sign that one may have helped or hindered the next. */
async function runInTurn(
  workspace: GateWorkspace,
  features: readonly Feature[],
  run: (feature: Feature, suspicion?: Suspicion) => Promise<Checked>,
): Promise<Checked[]> {
  const checked: Checked[] = [];
  for (const feature of features) {
    const result = await run(feature);
    checked.push(result);
    if (result.failure) break;
  }
  const failed = checked.find(({ failure }) => failure);
  if (failed ? failed === checked[0] : !(await workspace.isTouched())) return checked;
  // The first had the checkout to itself already.
  checked.splice(1);
  for (const feature of [...features.slice(1), undefined]) {
    const broken = await workspace.moveTo(workspace.commit);
    if (broken) return checked.map((result) => ({ ...result, failure: broken }));
    if (!feature) break;
    const result = await run(feature, feature.id === failed?.id ? "seen" : undefined);
    checked.push(result);
    if (result.failure) break;
  }
  return checked;
}

/**
 * Runs checks on the workspace's commit up to the first that fails. If none does, the checkout is left clean.
 * A check that several features share runs for all of them at once. Those of `batch` may be under suspicion.
 */
export async function runChecks(
  workspace: GateWorkspace,
  features: readonly Feature[],
  known: KnownResults,
  batch: readonly Change[] = [],
): Promise<Checked[]> {
  const keyOf = (feature: Feature): string => `${needsTest(feature)} ${feature.check}`;
  const suspicionFor = (feature: Feature): Suspicion =>
    suspicionOf(
      batch.filter(({ spec }) => spec.id === feature.id),
      "check",
    );
  // A failure is put down to the feature that is most under suspicion.
  const rank = (feature: Feature): number => SUSPICIONS.indexOf(suspicionFor(feature));
  const distinct = new Map<string, Feature>();
  for (const feature of features) {
    const other = distinct.get(keyOf(feature));
    if (!other || rank(feature) > rank(other)) distinct.set(keyOf(feature), feature);
  }
  const results = await runInTurn(workspace, [...distinct.values()], (feature, suspicion = suspicionFor(feature)) =>
    runCheck(workspace, feature, known, suspicion),
  );
  const ran = new Map(results.map((result) => [result.id, result]));
  const checked: Checked[] = [];
  for (const feature of features) {
    const result = ran.get(distinct.get(keyOf(feature))?.id ?? "");
    if (!result) break;
    checked.push({ ...result, id: feature.id });
    if (result.failure) break;
  }
  return checked;
}
