import type { Failure } from "../../../protocols/journal/evidence.ts";
import type { TestResults } from "../../../protocols/test-results.ts";
import { list } from "../../../protocols/text.ts";
import { failureOf, lacksCode } from "../failure.ts";
import { assess, type Suspicion, type TestHistory, type TestRun } from "../flakiness.ts";
import type { GateInput } from "../input.ts";
import { nameOf, newFailures, unexcused, WHOLE_SUITE, withStatus } from "../results.ts";
import type { GateWorkspace, StepRun } from "../workspace.ts";

export const MAX_NAMES = 50;

export interface SuiteRun extends StepRun {
  /** Failures that the reference does not excuse. */
  failing: ReadonlySet<string>;
  isWithout?: boolean;
}

export interface SuiteVerdict {
  run: SuiteRun;
  flaky: string[];
  failure?: Failure;
}

const withFailing = (run: StepRun, reference?: TestResults): SuiteRun => ({
  ...run,
  failing: new Set(newFailures(run, reference)),
});

const historyOf = (runs: readonly SuiteRun[], name: string): TestRun[] =>
  runs.map(({ failing, ms, isWithout }) => ({ failed: failing.has(name), ms, isWithout }));

/** The tests that failed in every run, and those that failed in only some. */
function sortFailures(runs: readonly SuiteRun[]): { persistent: string[]; erratic: string[] } {
  const names = [...new Set(runs.flatMap(({ failing }) => [...failing]))];
  const isPersistent = (name: string): boolean => runs.every(({ failing }) => failing.has(name));
  return { persistent: names.filter(isPersistent), erratic: names.filter((name) => !isPersistent(name)) };
}

const bestOf = (runs: readonly SuiteRun[]): SuiteRun =>
  runs.reduce((best, run) => (run.failing.size < best.failing.size ? run : best));

/** Runs the suite on the workspace's commit, and again until it can tell a regression from an old flake and from a new one. */
export async function judgeSuite(
  workspace: GateWorkspace,
  { commit, known, confirmed = [] }: GateInput,
  reference: TestResults | undefined,
  suspicion: Suspicion,
): Promise<SuiteVerdict> {
  const { test } = workspace.project;
  // An old failure must not stop the suite short of a new one.
  const keepGoing = withStatus(reference, "failed").length > 0;
  const first = withFailing(await workspace.run("suite", test, keepGoing), reference);
  const isCertain =
    first.timedOut ||
    confirmed.some((name) => first.failing.has(name)) ||
    (first.failing.size > 0 && lacksCode(first, unexcused(first.results, reference)));
  const passed = new Set(withStatus(reference, "passed").map(nameOf));
  const isFlaky = (name: string): boolean => known.flaky.includes(name);
  function pastOf(name: string): TestHistory["past"] {
    if (isFlaky(name)) return "flaky";
    return passed.size === 0 || passed.has(name) || name === WHOLE_SUITE ? "passed" : "new";
  }
  const maxFailures = isCertain ? 1 : undefined;
  for (const all = [first]; ; ) {
    const runs = all.filter(({ isWithout }) => !isWithout);
    const { persistent, erratic } = sortFailures(runs);
    const unknown = erratic.filter((name) => !isFlaky(name));
    // With no test in doubt, the question is whether the suite as a whole has passed often enough.
    const histories = (persistent.length > 0 ? persistent : unknown).map((name) => ({
      runs: historyOf(all, name),
      past: pastOf(name),
    }));
    if (histories.length === 0) histories.push({ runs: runs.map(({ ms }) => ({ failed: false, ms })), past: "passed" });
    const assessments = new Set(histories.map((history) => assess({ ...history, suspicion, maxFailures })));
    const run = bestOf(runs);
    if (assessments.has("fails")) {
      const names = persistent.filter((name) => name !== WHOLE_SUITE);
      const failure = failureOf("suite", `The suite fails${names.length > 0 ? `: ${list(names)}` : ""}.`, run);
      const tests = persistent.filter((name) => !isFlaky(name)).slice(0, MAX_NAMES);
      return { run, flaky: [], failure: { ...failure, tests } };
    }
    if (assessments.has("new_flake")) {
      const summary = `With this change, these pass only some of the time: ${list(unknown)}.`;
      const failed = runs.find(({ failing }) => failing.size > 0) ?? run;
      return { run, flaky: [], failure: failureOf("flaky", summary, failed) };
    }
    const isWithout = assessments.has("rerun_without");
    if (!isWithout && !assessments.has("rerun")) return { run, flaky: erratic };
    const next = await workspace.runAfresh("suite", test, isWithout ? known.tip : commit, keepGoing);
    all.push({ ...withFailing(next, reference), isWithout });
  }
}

/** The suite before any work: what fails every time is an old failure, and what does not is flaky. */
export async function baselineSuite(workspace: GateWorkspace, commit: string): Promise<SuiteVerdict> {
  const { test } = workspace.project;
  const first = withFailing(await workspace.run("suite", test));
  if (first.failing.size === 0 || first.timedOut) return { run: first, flaky: [] };
  // The first run may have stopped at its first failure, so these go on to the end, and it counts only for what it failed.
  const runs: SuiteRun[] = [];
  const isUnsure = (name: string): boolean => {
    const earlier = first.failing.has(name) ? [first] : [];
    const history = historyOf([...earlier, ...runs], name);
    return assess({ runs: history, maxFailures: earlier.length + 3 }) === "rerun";
  };
  do runs.push(withFailing(await workspace.runAfresh("suite", test, commit, true)));
  while (sortFailures(runs).persistent.some(isUnsure));
  const { persistent, erratic } = sortFailures(runs);
  const isOld = new Set(persistent);
  return { run: bestOf(runs), flaky: [...new Set([...first.failing, ...erratic])].filter((name) => !isOld.has(name)) };
}

/** The results that later runs are compared with. A flaky test that happened to fail is not an old failure. */
export function asReference({ run: { results }, flaky }: SuiteVerdict): TestResults | undefined {
  const isFlaky = new Set(flaky);
  return (
    results && {
      ...results,
      tests: results.tests.filter((test) => test.status !== "failed" || !isFlaky.has(nameOf(test))),
    }
  );
}
