import { isTestCase } from "../../project/source/file-kinds.ts";
import type { Failure } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import type { RunState } from "../../state/run-state.ts";
import { failureOf } from "./failure.ts";
import { wordsOf } from "./guards.ts";
import { compare, executed, loadResults, nameOf, withStatus } from "./results.ts";
import { CONFIRM, KNOWN_FLAKE, ONCE, type Repeats, WATCHFUL, wantsAnother } from "./suite.ts";
import type { GateWorkspace, StepRun } from "./workspace.ts";

/** The paths that a command seems to name. */
export const pathsIn = (command: string): string[] =>
  wordsOf(command).filter((word) => /^[\w@][\w@./-]*\.\w+$/.test(word));

/** Such a file reports nothing if it holds no test, or if the code that it loads exits first. */
const runsTestFile = (check: string): boolean =>
  wordsOf(check).some((word) => /^(node|tsx|python[\d.]*)$/.test(word)) && pathsIn(check).some(isTestCase);

export function ranNoTest({ baseline, reference }: RunState, { results, record }: StepRun): boolean {
  if (results) return executed(results).length === 0;
  // Behind bare TAP or JUnit there may be a project's own runner, whose test files say nothing when run alone.
  const isFramework = (runner: string): boolean => !/^(tap|junit)$/i.test(runner);
  const suiteCounts = [baseline, reference].some((trial) =>
    trial?.steps.some(({ tests }) => tests && tests.passed > 0 && tests.runners.some(isFramework)),
  );
  return suiteCounts && runsTestFile(record.command);
}

/** Work that no test can show may have a check that finds none to run. */
const needsTest = ({ kind = "feature" }: Feature): boolean => kind === "feature" || kind === "test";

export const isPass = (state: RunState, feature: Feature, run: StepRun): boolean =>
  run.exitCode === 0 &&
  withStatus(run.results, "failed").length === 0 &&
  !(needsTest(feature) && ranNoTest(state, run));

export interface Checked {
  id: string;
  run: StepRun;
  failure?: Failure;
  /** An older test failed in it and then passed. Whose fault that is, the suite can tell. */
  hasWavered: boolean;
}

/** How often to try again when all that failed are tests from before the change. */
function patienceFor({ context: { state, folder } }: GateWorkspace, { results, timedOut }: StepRun): Repeats {
  const failed = withStatus(results, "failed");
  if (failed.length === 0 || timedOut) return ONCE;
  if (failed.every((test) => state.flaky.includes(nameOf(test)))) return KNOWN_FLAKE;
  const older = withStatus(loadResults(folder, state.reference?.results), "passed");
  return compare(failed, older).lost.length === 0 ? CONFIRM : ONCE;
}

function problemOf(state: RunState, run: StepRun, hasPassed: boolean): string {
  if (run.exitCode === 0 && ranNoTest(state, run))
    return "ran no test: the project's test runner must report at least one case.";
  return hasPassed ? "passes only some of the time." : "fails on the work as it was committed, in a clean checkout.";
}

/** Runs a feature's check on the workspace as it stands, then in new checkouts as often as `repeats` asks. */
export async function runCheck(workspace: GateWorkspace, feature: Feature, repeats: Repeats): Promise<Checked> {
  const { id, check } = feature;
  const { state } = workspace.context;
  const passes: StepRun[] = [];
  let misses: StepRun[] = [];
  let hasWavered = false;
  for (let run = await workspace.run("check", check); ; run = await workspace.runAfresh("check", check)) {
    if (isPass(state, feature, run)) {
      passes.push(run);
      misses = [];
      if (!wantsAnother(passes, repeats)) return { id, run, hasWavered };
      continue;
    }
    misses.push(run);
    const patience = patienceFor(workspace, run);
    hasWavered ||= patience === CONFIRM;
    if (wantsAnother(misses, patience)) continue;
    const summary = `The check of ${id} ${problemOf(state, run, passes.length > 0)}`;
    const failure = { ...failureOf(passes.length > 0 ? "flaky" : "check", summary, run), feature: id };
    return { id, run, hasWavered, failure };
  }
}

/** They share one checkout for speed, until there is a sign that one may have helped or hindered the next. */
async function runInTurn(
  workspace: GateWorkspace,
  features: readonly Feature[],
  repeatsOf: (feature: Feature) => Repeats,
): Promise<Checked[]> {
  const checked: Checked[] = [];
  for (const feature of features) {
    const result = await runCheck(workspace, feature, repeatsOf(feature));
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
    const result = await runCheck(workspace, feature, feature.id === failed?.id ? WATCHFUL : repeatsOf(feature));
    checked.push(result);
    if (result.failure) break;
  }
  return checked;
}

/**
 * Runs checks on the workspace's commit up to the first that fails. If none does, the checkout is left clean.
 * A check that several features share runs for all of them at once.
 */
export async function runChecks(
  workspace: GateWorkspace,
  features: readonly Feature[],
  repeatsOf: (feature: Feature) => Repeats = () => ONCE,
): Promise<Checked[]> {
  const keyOf = (feature: Feature): string => `${needsTest(feature)} ${feature.check}`;
  const distinct = new Map<string, Feature>();
  for (const feature of features) {
    const other = distinct.get(keyOf(feature));
    if (!other || repeatsOf(feature).max > repeatsOf(other).max) distinct.set(keyOf(feature), feature);
  }
  const ran = new Map(
    (await runInTurn(workspace, [...distinct.values()], repeatsOf)).map((result) => [result.id, result]),
  );
  const checked: Checked[] = [];
  for (const feature of features) {
    const result = ran.get(distinct.get(keyOf(feature))?.id ?? "");
    if (!result) break;
    checked.push({ ...result, id: feature.id });
    if (result.failure) break;
  }
  return checked;
}
