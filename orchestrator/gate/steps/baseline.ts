import { isTestCase } from "../../../project/source/file-kinds.ts";
import type { Failure, GatePass } from "../../../protocols/journal/evidence.ts";
import type { Feature } from "../../../protocols/plan/plan.ts";
import type { TestResult, TestResults } from "../../../protocols/test-results.ts";
import { count, list } from "../../../protocols/text.ts";
import type { RunFolder } from "../../../state/runs/folder.ts";
import { failureOf } from "../failure.ts";
import { compare, executed, isUnexplained, nameOf, saveResults, withStatus } from "../results.ts";
import { ignoredIn } from "../submission/left-out.ts";
import type { GateWorkspace } from "../workspace.ts";
import { pathsIn, withFiles } from "./check.ts";
import { lintAndTypecheck } from "./lint-and-typecheck.ts";
import { asReference, baselineSuite, type SuiteRun } from "./suite.ts";

const MAX_NAMED = 200;
const MAX_CHECKS_TRIED = 50;

/** Stores what later runs of the suite are compared with. */
export function storeReference(
  folder: RunFolder,
  log: string,
  results: TestResults | undefined,
): Pick<GatePass, "oldFailures" | "failing" | "results"> {
  const failing = withStatus(results, "failed").map(nameOf);
  return {
    oldFailures: failing.length,
    failing: failing.length > 0 ? failing.slice(0, MAX_NAMED) : undefined,
    results: saveResults(folder, log, results),
  };
}

const mayMend = ({ kind }: Feature): boolean => kind !== "docs" && kind !== "refactor";

/** The failed tests that no feature's check runs. The others cannot be forgotten: that feature lands only by mending them. */
async function unclaimed(
  workspace: GateWorkspace,
  features: readonly Feature[],
  failed: readonly TestResult[],
  paths: ReadonlySet<string>,
): Promise<TestResult[]> {
  const checks = [...new Set(features.map(({ check }) => check))].filter((check) =>
    pathsIn(check).every((path) => paths.has(path) || !isTestCase(path)),
  );
  let left = [...failed];
  for (const check of checks.slice(0, MAX_CHECKS_TRIED)) {
    if (left.length === 0) break;
    left = compare(
      left,
      withStatus((await workspace.runAfresh("check", check, workspace.commit, true)).results, "failed"),
    ).lost;
  }
  return left;
}

/** Why no work can start on a suite that fails, unless the user or the plan has taken that on. */
async function objectionToRed(
  workspace: GateWorkspace,
  run: SuiteRun,
  failed: readonly TestResult[],
  features: readonly Feature[],
): Promise<Failure | undefined> {
  const red = (summary: string, tests: readonly TestResult[] = failed): Failure => ({
    ...failureOf("suite", summary, run),
    tests: tests.slice(0, MAX_NAMED).map(nameOf),
  });
  if (run.timedOut)
    return red(
      `The suite does not end${failed.length > 0 ? `, and these fail: ${list(failed.map(nameOf), 30)}` : ""}.`,
    );
  if (features.some(({ check }) => check === workspace.project.test)) return undefined;
  if (failed.length === 0) return red("The suite fails, and names no test that failed.");
  const isAllowed = workspace.settings.allowFailing;
  if (isAllowed && !isUnexplained(run)) return undefined;
  const left = await unclaimed(workspace, features, failed, workspace.guards.paths);
  if (left.length === 0) return undefined;
  const unfinished = isAllowed
    ? " They cannot be excused, since the suite was not seen to run to its end: it must go on past them, and exit with 0."
    : "";
  return red(`${count(left.length, "test")} of the suite failed: ${list(left.map(nameOf), 30)}.${unfinished}`, left);
}

/** What a plan declares must be so. */
async function objectionToPlan(workspace: GateWorkspace, run: SuiteRun): Promise<Failure | undefined> {
  const { junit, runFiles } = workspace.project;
  if (junit && !run.results)
    return failureOf("check", `The suite writes no JUnit XML to ${junit}, as the plan's junit says.`, run);
  const { file } = withStatus(run.results, "passed").find((test) => test.file) ?? {};
  if (!runFiles || !file) return undefined;
  const tried = await workspace.runAfresh("check", withFiles(runFiles, [file]));
  const hasRun = executed(tried.results).some((test) => test.file === file);
  return hasRun ? undefined : failureOf("check", `The plan's runFiles does not run the tests of ${file}.`, tried);
}

/** Sees that the project's commands work before any feature is built. */
export async function takeBaseline(
  workspace: GateWorkspace,
  commit: string,
  features: readonly Feature[] = [],
  onSetUp?: () => void,
): Promise<GatePass | Failure> {
  const broken = await workspace.moveTo(commit, onSetUp);
  if (broken) return broken;
  const { records, failure } = await lintAndTypecheck(workspace);
  if (failure) return failure;
  const suite = await baselineSuite(workspace, commit);
  const { run, flaky } = suite;
  const outputs = workspace.slot.worktree && (await ignoredIn(workspace.slot.worktree));
  const results = asReference(suite);
  const failed = withStatus(results, "failed");
  const isRed = failed.length > 0 || isUnexplained(run);
  const objection =
    (isRed && (await objectionToRed(workspace, run, failed, features.filter(mayMend)))) ||
    (await objectionToPlan(workspace, run));
  if (objection) return objection;
  // Behind a suite that stops early other failures could hide, so nothing is excused until it is green.
  const reference =
    results && isUnexplained(run)
      ? { ...results, tests: results.tests.filter(({ status }) => status !== "failed") }
      : results;
  return {
    commit,
    checks: [],
    steps: [...records, run.record],
    asTheyStood: [],
    flaky,
    outputs,
    ...storeReference(workspace.folder, run.record.log, reference),
  };
}
