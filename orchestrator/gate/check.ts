import type { Failure } from "../../protocols/evidence.ts";
import type { Feature } from "../../protocols/plan.ts";
import type { RunState } from "../../state/run-state.ts";
import { isTestCase } from "./conventions.ts";
import { failureOf } from "./failure.ts";
import { CONFIRM, KNOWN_FLAKE, ONCE, type Repeats, WATCHFUL, wantsAnother } from "./flakes.ts";
import { commandsIn } from "./reach.ts";
import { executed, loadResults } from "./results.ts";
import type { Rig, StepRun } from "./rig.ts";

/** The paths that a command seems to name. */
export const pathsIn = (command: string): string[] =>
  commandsIn(command)
    .flat()
    .map((word) => word.replace(/^\.\/|::.*/g, ""))
    .filter((word) => /^[\w@][\w@./-]*\.\w+$/.test(word));

/** Such a file prints nothing if it holds no test, or if the code that it loads exits first. */
const runsTestFile = (check: string): boolean =>
  commandsIn(check).some(
    ([program = "", ...words]) => /^(node|tsx|python[\d.]*)$/.test(program) && words.some(isTestCase),
  );

export function ranNoTest({ baseline, reference }: RunState, { report, record }: StepRun): boolean {
  if (report) return executed(report) === 0;
  // Behind bare TAP or JUnit there may be a project's own runner, whose test files say nothing when run alone.
  const isFramework = (runner: string): boolean => runner !== "tap" && runner !== "junit";
  const suiteCounts = [baseline, reference].some((trial) =>
    trial?.steps.some(({ tests }) => tests && tests.passed > 0 && tests.runners.some(isFramework)),
  );
  return suiteCounts && runsTestFile(record.command);
}

export const isPass = (state: RunState, run: StepRun): boolean =>
  run.exitCode === 0 && !run.report?.failed && !ranNoTest(state, run);

export interface Checked {
  id: string;
  run: StepRun;
  failure?: Failure;
  /** An older test failed in it and then passed. Whose fault that is, the suite can tell. */
  hasWavered: boolean;
}

/** How often to try again when all that failed are tests from before the change. */
function patienceFor({ context: { state, folder } }: Rig, { report, timedOut }: StepRun): Repeats {
  const failed = report?.failedNames ?? [];
  if (failed.length === 0 || timedOut) return ONCE;
  if (failed.every((name) => state.flaky.includes(name))) return KNOWN_FLAKE;
  const older = new Set(loadResults(folder, state.reference?.results)?.passedNames);
  return failed.every((name) => older.has(name)) ? CONFIRM : ONCE;
}

function problemOf(state: RunState, run: StepRun, hasPassed: boolean): string {
  if (run.exitCode === 0 && ranNoTest(state, run))
    return "ran no test: the project's test runner must report at least one case.";
  return hasPassed ? "passes only some of the time." : "fails on the work as it was committed, in a clean checkout.";
}

/** Runs a feature's check on the rig as it stands, then in new checkouts as often as `repeats` asks. */
export async function runCheck(rig: Rig, { id, check }: Feature, repeats: Repeats): Promise<Checked> {
  const { state } = rig.context;
  const passes: StepRun[] = [];
  let misses: StepRun[] = [];
  let hasWavered = false;
  for (let run = await rig.run("check", check); ; run = await rig.runAfresh("check", check)) {
    if (isPass(state, run)) {
      passes.push(run);
      misses = [];
      if (!wantsAnother(passes, repeats)) return { id, run, hasWavered };
      continue;
    }
    misses.push(run);
    const patience = patienceFor(rig, run);
    hasWavered ||= patience === CONFIRM;
    if (wantsAnother(misses, patience)) continue;
    const summary = `The check of ${id} ${problemOf(state, run, passes.length > 0)}`;
    const failure = { ...failureOf(passes.length > 0 ? "flaky" : "check", summary, run), feature: id };
    return { id, run, hasWavered, failure };
  }
}

/**
 * Runs checks on the rig's commit up to the first that fails. If none does, the checkout is left clean.
 * They share one checkout for speed, until there is a sign that one may have helped or hindered the next.
 */
export async function runChecks(
  rig: Rig,
  features: readonly Feature[],
  repeatsOf: (feature: Feature) => Repeats = () => ONCE,
): Promise<Checked[]> {
  const checked: Checked[] = [];
  for (const feature of features) {
    const result = await runCheck(rig, feature, repeatsOf(feature));
    checked.push(result);
    if (result.failure) break;
  }
  const failed = checked.find(({ failure }) => failure);
  if (failed ? failed === checked[0] : !(await rig.isTouched())) return checked;

  // The first had the checkout to itself already.
  checked.splice(1);
  for (const feature of [...features.slice(1), undefined]) {
    const broken = await rig.moveTo(rig.commit);
    if (broken) return checked.map((result) => ({ ...result, failure: broken }));
    if (!feature) break;
    const result = await runCheck(rig, feature, feature.id === failed?.id ? WATCHFUL : repeatsOf(feature));
    checked.push(result);
    if (result.failure) break;
  }
  return checked;
}
