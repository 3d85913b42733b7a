import type { CommandRecord, Failure } from "../../protocols/evidence.ts";
import { list } from "../../protocols/text.ts";
import type { Stood } from "./as-they-stood.ts";
import { runStaticSteps } from "./baseline.ts";
import { judgeSuite, ONCE, type SuiteRun } from "./flakes.ts";
import { executed, loadResults, missingTests, WHOLE_SUITE } from "./results.ts";
import type { Rig } from "./rig.ts";

const IF_IT_MUST =
  "Keep them passing as they are. If the feature really must change what they expect, say why and finish again: a person will then decide.";
/** As Jest, Vitest, c8, nyc, node:test, pytest-cov and coverage.py say it. */
const LOW_COVERAGE =
  /^(Jest: .*coverage threshold .* not met|ERROR: Coverage for .* does not meet|\S+ Error: .* coverage does not meet threshold|FAIL Required test coverage|(ERROR: )?Coverage failure: total)/im;

/** A failure that a person can overrule, by approving the change to `files`. */
export const changedTests = (problem: string, files: readonly string[], cause?: Failure): Failure => ({
  ...cause,
  kind: "changed_tests",
  summary: `${problem} ${IF_IT_MUST}`,
  files: [...new Set(files)],
});

/** New code without its new tests is bound to lower the coverage. */
const onlyLacksCoverage = ({ failing, report, timedOut, output }: SuiteRun): boolean =>
  !timedOut && executed(report) > 0 && failing.every((name) => name === WHOLE_SUITE) && LOW_COVERAGE.test(output);

function blame({ files, setAside }: Stood, cause: Failure): Failure {
  const how = [
    files.length > 0 && `with ${list(files)} put back`,
    setAside.length > 0 && `without ${list(setAside, 3)}`,
  ];
  const problem = `The existing tests do not pass ${how.filter(Boolean).join(" and ")}. ${cause.summary}`;
  return changedTests(problem, files.length > 0 ? files : setAside, cause);
}

/** Runs the user's own tests on the new code. With `isExact`, they are the very tests that the baseline counted. */
export async function runOldTests(
  rig: Rig,
  stood: Stood,
  isExact: boolean,
): Promise<{ records: CommandRecord[]; flaky: string[] } | Failure> {
  const broken = await rig.moveTo(stood.commit);
  if (broken) return blame(stood, broken);
  const { records, failure } = await runStaticSteps(rig, stood.steps);
  if (failure) return blame(stood, failure);
  if (!stood.steps.includes("suite")) return { records, flaky: [] };

  const baseline = loadResults(rig.context.folder, rig.context.state.baseline?.results);
  const { run, flaky, failure: red } = await judgeSuite(rig, stood.commit, baseline, ONCE);
  if (red && !onlyLacksCoverage(run)) return blame(stood, red);
  const missing = isExact && missingTests(run.report, baseline);
  if (missing) return blame(stood, { kind: "suite", summary: missing, log: run.record.log });
  return { records: [...records, run.record], flaky };
}
