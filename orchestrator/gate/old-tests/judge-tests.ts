import { basename, parse } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { ABSENT } from "../../../host/git/commits.ts";
import { isDependencyFile, isTestCase, isTestSupport } from "../../../project/source/file-kinds.ts";
import { commandForFiles } from "../../../project/test-results/chosen-files.ts";
import type { Failure } from "../../../protocols/journal/evidence.ts";
import type { TestResult } from "../../../protocols/test-results.ts";
import { list } from "../../../protocols/text.ts";
import { changedTests } from "../failure.ts";
import { executed, lostTests } from "../results.ts";
import { withFiles } from "../steps/check.ts";
import { followCode } from "./follow.ts";
import { judgeHarness } from "./judge-harness.ts";
import { blame, type OldTestsInput, type OldTestsPass, type OldTestsRun, pathsOf, runOldTests } from "./run.ts";

/** Files of tests that are gone, and whose tests might not be missed by name. */
function removedUnseen(input: OldTestsInput): string[] {
  const { changes, moves, unplaced } = input.putBack;
  const { namedFiles } = input.expected;
  const isCounted = (path: string): boolean =>
    namedFiles.size > 0
      ? namedFiles.has(path) || !/test|spec/i.test(basename(path))
      : executed(input.expected.baseline).length > 0;
  const gone = changes.filter(({ after }) => after.mode === ABSENT).map(({ path }) => path);
  return [
    ...unplaced,
    ...gone.filter((path) => isTestCase(path) && !isCounted(path) && !isTestCase(moves.get(path) ?? "")),
  ];
}

/** A test may take a new name in its own file, wherever that has moved, or from its data. */
function isRename(input: OldTestsInput, renamed: readonly TestResult[], { followed, results }: OldTestsRun): boolean {
  const { tests, harness, moves } = input.putBack;
  const { unreplaced } = input.expected.lostIn(input.main.results, false);
  if (!unreplaced.every(({ file }) => (file ? moves.has(file) : followed || moves.size > 0))) return false;
  return tests.length > 0 || (harness.length === 0 && lostTests(renamed, results).lost.length === renamed.length);
}

/** The user's tests, under the candidate's settings. */
async function runUsersTests(input: OldTestsInput, isWhole: boolean): Promise<OldTestsRun> {
  const { tests, added, changes, harness } = input.putBack;
  const quick = isWhole ? undefined : await runOwnFiles(input);
  if (quick?.verdict === "pass") return quick;
  let aside = added;
  let old = await runOldTests(input, tests, aside);
  // New settings may list the new tests, and tests that had leave to change may use them.
  const mayNeedAdded =
    harness.length > 0 || input.expected.permitted.size > 0 || changes.some(({ path }) => isDependencyFile(path));
  if (old.verdict === "missing" && mayNeedAdded && !added.every(isTestSupport)) {
    aside = added.filter(isTestSupport);
    old = await runOldTests(input, tests, aside);
  }
  if (old.verdict === "pass") return old;
  // A test that finds its code and fails must not be pointed at other code.
  const { repository } = input.workspace;
  const followed = await followCode(repository, input.expected.guards, input.commit, input.putBack, old.hasMissing);
  return isDeepStrictEqual(followed.entries, tests)
    ? old
    : { ...(await runOldTests(input, followed.entries, aside)), followed };
}

/** Runs only the files that were put back, if no other test uses them. It is believed only when it passes. */
async function runOwnFiles(input: OldTestsInput): Promise<OldTestsRun | undefined> {
  const { tests, added } = input.putBack;
  const { namedFiles, required, guards } = input.expected;
  const files = pathsOf(tests);
  const areNamed = files.every((path) => namedFiles.has(path));
  // Where a runner names only packages or classes, one file's is the one that ran.
  if (!input.expected.baseline || !(areNamed || (files.length === 1 && files.every(isTestCase)))) return undefined;
  const { runFiles } = input.workspace.project;
  const command = areNamed && runFiles ? withFiles(runFiles, files) : commandForFiles(input.expected.baseline, files);
  if (!command) return undefined;
  const stdin = files.map((path) => parse(path).name).join("\n");
  const args = ["grep", "-lzwF", "-f", "-", input.commit];
  const users = await input.workspace.repository.git.records(args, { stdin, allow: [1] });
  const isOtherTest = (path: string): boolean => guards.isTest(path) && !files.includes(path);
  if (users.some((found) => isOtherTest(found.slice(input.commit.length + 1)))) return undefined;
  const old = await runOldTests(input, tests, added, command, []);
  const groups = new Set(executed(old.results).map(({ group }) => group));
  const own = required.filter(({ file, group }) => (file ? files.includes(file) : groups.has(group)));
  return own.length > 0 && lostTests(own, old.results).lost.length === 0 ? old : undefined;
}

/** Asks whether the user's own tests still hold. `renamed` are tests that no longer run under their name. */
export async function judgeOldTests(
  input: OldTestsInput,
  renamed: readonly TestResult[],
  mayHideFailures: boolean,
): Promise<OldTestsPass | Failure> {
  const { tests, harness, moves } = input.putBack;
  const removed = removedUnseen(input);
  if (removed.length > 0) return changedTests(`It removes existing tests: ${list(removed)}.`, removed);

  const isWhole = mayHideFailures || renamed.length > 0;
  const old = isWhole || tests.length > 0 ? await runUsersTests(input, isWhole) : undefined;
  if (old && old.verdict !== "pass") return blame(input, pathsOf(tests), old.cause);
  if (old && renamed.length > 0 && !isRename(input, renamed, old))
    return input.expected.lossOf(renamed, input.main, pathsOf([...tests, ...harness]));

  const whole = old?.followed?.whole ?? [];
  const adopted = [...whole, ...[...moves].flatMap(([from, to]) => (whole.includes(to) ? [from] : []))];
  const pass = { records: old?.records ?? [], adopted };
  return harness.length > 0 ? judgeHarness(input, old?.entries ?? [], pass) : pass;
}
