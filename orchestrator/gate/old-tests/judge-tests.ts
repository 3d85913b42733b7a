import { basename, parse } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { ABSENT } from "../../../host/git/commits.ts";
import { isDependencyFile, isTestCase, isTestSupport } from "../../../project/source/file-kinds.ts";
import { commandForFiles } from "../../../project/test-results/index.ts";
import type { Failure } from "../../../protocols/journal/evidence.ts";
import type { TestResult } from "../../../protocols/test-results.ts";
import { list, quote } from "../../../protocols/text/format.ts";
import { changedTests } from "../failure.ts";
import { executed, lostTests } from "../results.ts";
import { followCode } from "./follow.ts";
import { judgeHarness } from "./judge-harness.ts";
import { blame, type Heard, hearWith, pathsOf, type Standing, type Tried } from "./run.ts";

/** Files of tests that are gone, and whose tests might not be missed by name. */
function removedUnseen(tried: Tried): string[] {
  const { changes, moves, unplaced } = tried.putBack;
  const { namedFiles } = tried.batch;
  const isCounted = (path: string): boolean =>
    namedFiles.size > 0
      ? namedFiles.has(path) || !/test|spec/i.test(basename(path))
      : executed(tried.batch.baseline).length > 0;
  const gone = changes.filter(({ after }) => after.mode === ABSENT).map(({ path }) => path);
  return [
    ...unplaced,
    ...gone.filter((path) => isTestCase(path) && !isCounted(path) && !isTestCase(moves.get(path) ?? "")),
  ];
}

/** A test may take a new name in its own file, wherever that has moved, or from its data. */
function isRename(tried: Tried, renamed: readonly TestResult[], { followed, results }: Heard): boolean {
  const { tests, harness, moves } = tried.putBack;
  const { unreplaced } = tried.batch.lostIn(tried.main.results, false);
  if (!unreplaced.every(({ file }) => (file ? moves.has(file) : followed || moves.size > 0))) return false;
  return tests.length > 0 || (harness.length === 0 && lostTests(renamed, results).lost.length === renamed.length);
}

/** The user's tests, under the candidate's settings. */
async function hearTests(tried: Tried, isWhole: boolean): Promise<Heard> {
  const { tests, added, changes, harness } = tried.putBack;
  const quick = isWhole ? undefined : await hearOwnFiles(tried);
  if (quick?.verdict === "pass") return quick;
  let aside = added;
  let heard = await hearWith(tried, tests, aside);
  // New settings may list the new tests, and tests that had leave to change may use them.
  const mayNeedAdded =
    harness.length > 0 || tried.batch.permits.length > 0 || changes.some(({ path }) => isDependencyFile(path));
  if (heard.verdict === "missing" && mayNeedAdded && !added.every(isTestSupport)) {
    aside = added.filter(isTestSupport);
    heard = await hearWith(tried, tests, aside);
  }
  if (heard.verdict === "pass") return heard;
  // A test that finds its code and fails must not be pointed at other code.
  const { repository } = tried.workspace.context;
  const followed = await followCode(repository, tried.batch.guards, tried.commit, tried.putBack, heard.hasMissing);
  return isDeepStrictEqual(followed.entries, tests)
    ? heard
    : { ...(await hearWith(tried, followed.entries, aside)), followed };
}

/** Runs only the files that were put back, if no other test uses them. It is believed only when it passes. */
async function hearOwnFiles(tried: Tried): Promise<Heard | undefined> {
  const { tests, added } = tried.putBack;
  const { namedFiles, required, guards } = tried.batch;
  const files = pathsOf(tests);
  const areNamed = files.every((path) => namedFiles.has(path));
  // Where a runner names only packages or classes, one file's is the one that ran.
  if (!tried.batch.baseline || !(areNamed || (files.length === 1 && files.every(isTestCase)))) return undefined;
  const declared = areNamed ? tried.workspace.project.runFiles : undefined;
  const command =
    declared?.replaceAll("{}", () => files.map(quote).join(" ")) ?? commandForFiles(tried.batch.baseline, files);
  if (!command) return undefined;
  const stdin = files.map((path) => parse(path).name).join("\n");
  const args = ["grep", "-lzwF", "-f", "-", tried.commit];
  const users = await tried.workspace.context.repository.git.records(args, { stdin, allow: [1] });
  const isOtherTest = (path: string): boolean => guards.isTest(path) && !files.includes(path);
  if (users.some((found) => isOtherTest(found.slice(tried.commit.length + 1)))) return undefined;
  const heard = await hearWith(tried, tests, added, command, []);
  const groups = new Set(executed(heard.results).map(({ group }) => group));
  const own = required.filter(({ file, group }) => (file ? files.includes(file) : groups.has(group)));
  return own.length > 0 && lostTests(own, heard.results).lost.length === 0 ? heard : undefined;
}

/**
 * Asks whether the user's own tests still hold. `renamed` are tests that no longer run under their name.
 * With `isSuspect`, a new test may hide failures.
 */
export async function judgeOldTests(
  tried: Tried,
  renamed: readonly TestResult[],
  isSuspect: boolean,
): Promise<Standing | Failure> {
  const { tests, harness, moves } = tried.putBack;
  const removed = removedUnseen(tried);
  if (removed.length > 0) return changedTests(`It removes existing tests: ${list(removed)}.`, removed);

  const isWhole = isSuspect || renamed.length > 0;
  const heard = isWhole || tests.length > 0 ? await hearTests(tried, isWhole) : undefined;
  if (heard && heard.verdict !== "pass") return blame(tried, pathsOf(tests), heard.cause);
  if (heard && renamed.length > 0 && !isRename(tried, renamed, heard))
    return tried.batch.lossOf(renamed, tried.main, pathsOf([...tests, ...harness]));

  const whole = heard?.followed?.whole ?? [];
  const adopted = [...whole, ...[...moves].flatMap(([from, to]) => (whole.includes(to) ? [from] : []))];
  const standing = { records: heard?.records ?? [], adopted };
  return harness.length > 0 ? judgeHarness(tried, heard?.entries ?? [], standing) : standing;
}
