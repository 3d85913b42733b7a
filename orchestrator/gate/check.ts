import type { Failure } from "../../protocols/evidence.ts";
import type { Feature } from "../../protocols/plan.ts";
import type { RunState } from "../../state/run-state.ts";
import { isTestCase } from "./conventions.ts";
import { type Repeats, wantsAnother } from "./flakes.ts";
import { commandsIn } from "./reach.ts";
import { executed } from "./results.ts";
import { failureOf, type Rig, type StepRun } from "./rig.ts";

const MAX_FLAKE_RERUNS = 6;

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
  const suiteCounts = [baseline, reference].some((trial) =>
    trial?.steps.some(({ tests }) => tests && tests.passed > 0),
  );
  return suiteCounts && runsTestFile(record.command);
}

export const isPass = (state: RunState, run: StepRun): boolean =>
  run.exitCode === 0 && !run.report?.failed && !ranNoTest(state, run);

/** Runs a feature's check on the rig's commit, as often as `repeats` asks. */
export async function runCheck(
  rig: Rig,
  { id, check }: Feature,
  repeats: Repeats,
): Promise<{ run: StepRun; failure?: Failure }> {
  const passes: StepRun[] = [];
  for (let flakes = 0; ; ) {
    const { state } = rig.context;
    const run = await rig.run("check", check);
    if (isPass(state, run)) {
      passes.push(run);
      if (wantsAnother(passes, repeats)) continue;
      return { run };
    }
    const failed = run.report?.failedNames ?? [];
    if (failed.length > 0 && failed.every((name) => state.flaky.includes(name)) && ++flakes <= MAX_FLAKE_RERUNS)
      continue;
    const problem =
      run.exitCode === 0 && ranNoTest(state, run)
        ? "ran no test"
        : passes.length > 0
          ? "passes only some of the time"
          : "fails";
    const summary = `The check of ${id} ${problem} in a clean checkout, where ignored files do not exist.`;
    return { run, failure: { ...failureOf(passes.length > 0 ? "flaky" : "check", summary, run), feature: id } };
  }
}
