import type { CommandRecord, Failure, Trial } from "../../protocols/evidence.ts";
import { failureOf } from "./failure.ts";
import { asReference, surveySuite } from "./flakes.ts";
import { commandOf, type JudgingStep } from "./guards.ts";
import { saveResults, WHOLE_SUITE } from "./results.ts";
import type { Rig } from "./rig.ts";

/** Runs whichever of lint and typecheck are among `steps` and in the plan. */
export async function runStaticSteps(
  rig: Rig,
  steps: readonly JudgingStep[],
): Promise<{ records: CommandRecord[]; failure?: Failure }> {
  const records = [...rig.built];
  for (const step of steps) {
    const command = commandOf(rig.project, step);
    if (step === "suite" || !command) continue;
    const run = await rig.run(step, command);
    records.push(run.record);
    if (run.exitCode !== 0) return { records, failure: failureOf(step, `The ${step} step fails.`, run) };
  }
  return { records };
}

/** Sees that the project's commands work before any feature is built, and notes what already fails. */
export async function takeBaseline(rig: Rig, commit: string, onSetUp?: () => void): Promise<Trial | Failure> {
  const broken = await rig.moveTo(commit, onSetUp);
  if (broken) return broken;
  const { records, failure } = await runStaticSteps(rig, ["lint", "typecheck"]);
  if (failure) return failure;
  const survey = await surveySuite(rig, commit);
  const { run, flaky } = survey;
  if (run.failing.includes(WHOLE_SUITE) || (run.failing.length > 0 && !run.report?.passed && run.loadError)) {
    const why = "The suite fails, and gives no result for each test, so new failures could not be told from old ones.";
    return failureOf("suite", why, run);
  }
  const reference = asReference(survey);
  return {
    commit,
    checks: [],
    steps: [...records, run.record],
    asTheyStood: [],
    flaky,
    oldFailures: reference?.failedNames.length ?? 0,
    results: saveResults(rig.context.folder, run.record.log, reference),
  };
}
