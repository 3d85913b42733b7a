import { awakeMs } from "../../../host/clock.ts";
import { ABSENT, commitWithEntries, type TreeEntry } from "../../../host/git/commits.ts";
import type { CommandRecord, Failure } from "../../../protocols/journal/evidence.ts";
import type { TestResult, TestResults } from "../../../protocols/test-results.ts";
import { list } from "../../../protocols/text.ts";
import type { Expectations } from "../expectations.ts";
import { changedTests, failureOf, lacksCode } from "../failure.ts";
import { assess, type TestRun } from "../flakiness.ts";
import { executed, isUnexplained, lostTests, nameOf, unexcused } from "../results.ts";
import { MAX_NAMES } from "../steps/suite.ts";
import type { GateWorkspace, StepRun } from "../workspace.ts";
import type { Followed } from "./follow.ts";
import type { PutBack } from "./put-back.ts";

/** As Jest, Vitest, c8, nyc, node:test, tap, pytest-cov and coverage.py say it. */
const LOW_COVERAGE =
  /Jest: .*coverage threshold .* not met|ERROR: (Coverage for .* does not meet|incomplete .*coverage)|coverage does not meet threshold|FAIL Required test coverage|Coverage failure: total/i;

/** A candidate whose own suite has passed, in the run `main`. */
export interface OldTestsInput {
  workspace: GateWorkspace;
  expected: Expectations;
  commit: string;
  putBack: PutBack;
  main: StepRun;
}

export interface OldTestsPass {
  records: CommandRecord[];
  /** See `GatePass`. */
  adopted: string[];
}

/** What is asked of a run of the user's own tests. */
interface Requirement {
  /** They must be seen to pass. */
  required: readonly TestResult[];
  /** What fails here may go on failing. */
  baseline: TestResults | undefined;
  /** Whether a test that fails is one of the user's, and not one that may lean on what was put back. */
  counts(test: TestResult): boolean;
  flaky: readonly string[];
}

/** `missing` means that nothing was seen to be wrong, but the tests could not run to the end. */
type Verdict = { records: CommandRecord[]; results?: TestResults } & (
  | { verdict: "pass" }
  | { verdict: "missing" | "fail"; cause: Failure /** Some test, if not all, lacked code. */; hasMissing: boolean }
);

export type OldTestsRun = Verdict & { entries: TreeEntry[]; followed?: Followed };

export const pathsOf = (entries: readonly TreeEntry[]): string[] => entries.map(({ path }) => path);

function verdictOn(run: StepRun, { required, baseline, counts, flaky }: Requirement): Verdict {
  const { results, output, record, timedOut } = run;
  const seen = { records: [record], results };
  const failed = unexcused(results, baseline).filter((test) => counts(test) && !flaky.includes(nameOf(test)));
  const { unreplaced } = lostTests(required, results, true);
  // New code without its new tests is bound to lower the coverage.
  const isRed = isUnexplained(run) && (timedOut || executed(results).length === 0 || !LOW_COVERAGE.test(output));
  if (failed.length + unreplaced.length === 0 && !isRed) return { ...seen, verdict: "pass" };

  const isMissing = failed.length > 0 || unreplaced.length === 0 ? lacksCode(run, failed) : !timedOut;
  const names = (failed.length > 0 ? failed : unreplaced).map(nameOf);
  const summary =
    names.length === 0 ? "They fail." : `These ${failed.length > 0 ? "fail" : "do not run"}: ${list(names)}.`;
  return {
    ...seen,
    verdict: isMissing ? "missing" : "fail",
    cause: { ...failureOf("suite", summary, run), tests: names.slice(0, MAX_NAMES) },
    hasMissing: isMissing || failed.some(({ name, cause }) => !name || cause === "missing"),
  };
}

/** Runs the user's own tests on `commit`, and again if they fail, so that a flake holds nothing up. */
async function runAndConfirm(
  workspace: GateWorkspace,
  commit: string,
  command: string,
  requirement: Requirement,
): Promise<Verdict> {
  const runs: TestRun[] = [];
  for (;;) {
    const began = awakeMs();
    const broken = await workspace.moveTo(commit);
    if (broken) return { verdict: "missing", cause: broken, hasMissing: true, records: [] };
    const run = await workspace.run("suite", command, true);
    const outcome = verdictOn(run, requirement);
    runs.push({ failed: true, ms: awakeMs() - began });
    if (outcome.verdict !== "fail" || run.timedOut || assess({ runs, past: "passed", maxFailures: 3 }) === "fails")
      return outcome;
  }
}

/** Runs the candidate's code with `entries` in place of its own files, and without those set `aside`. */
export async function runOldTests(
  input: OldTestsInput,
  entries: TreeEntry[],
  aside: readonly string[],
  command = input.workspace.project.test,
  required = input.expected.required,
): Promise<OldTestsRun> {
  const { repository } = input.workspace;
  const { guards, permitted } = input.expected;
  const restored = new Set(pathsOf(entries));
  const known = new Set(executed(input.expected.baseline).map(nameOf));
  const keepsAdded = aside.length < input.putBack.added.length;
  const requirement: Requirement = {
    required,
    baseline: input.expected.baseline,
    flaky: input.expected.known.flaky,
    counts: ({ file, ...test }) => {
      if (file && restored.has(file)) return true;
      if (file && permitted.has(file)) return false;
      return !keepsAdded || (file ? guards.paths.has(file) : test.name === "") || known.has(nameOf({ file, ...test }));
    },
  };
  if (entries.length + aside.length === 0) return { ...verdictOn(input.main, requirement), records: [], entries };
  const removals = aside.map((path) => ({ path, mode: ABSENT, blob: input.commit.replace(/./g, "0") }));
  const commit = await commitWithEntries(
    repository,
    input.commit,
    [...removals, ...entries],
    "The tests as they stood",
  );
  return { ...(await runAndConfirm(input.workspace, commit, command, requirement)), entries };
}

export function blame(input: OldTestsInput, files: readonly string[], cause: Failure): Failure {
  const { added } = input.putBack;
  const how = [files.length > 0 && `with ${list(files)} put back`, added.length > 0 && `without ${list(added, 3)}`];
  const problem = `The existing tests do not pass ${how.filter(Boolean).join(" and ")}. ${cause.summary}`;
  return changedTests(problem, files.length > 0 ? files : added, cause);
}
