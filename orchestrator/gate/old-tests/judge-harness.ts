import { isDeepStrictEqual } from "node:util";
import type { TreeEntry } from "../../../host/git/commits.ts";
import { isSettings, isTestCase, isTestSupport } from "../../../project/source/file-kinds.ts";
import type { Failure } from "../../../protocols/journal/evidence.ts";
import { list } from "../../../protocols/text/format.ts";
import { changedTests } from "../failure.ts";
import { executed, lostTests, withStatus } from "../results.ts";
import { tryCanaries } from "./canaries.ts";
import { followAdditions } from "./follow.ts";
import { blame, type Heard, hearWith, pathsOf, type Standing, type Tried } from "./run.ts";

/** The scripts and tests that the suite may run with no runner to say so. */
function unseenBy(tried: Tried, { results }: Heard): string[] {
  const { guards, namedFiles, required, permitted } = tried.batch;
  const changed = new Set(tried.putBack.changes.map(({ path }) => path));
  const paths = [...guards.paths].filter((path) => !namedFiles.has(path) && !permitted.has(path));
  const scripts = paths.filter((path) => guards.isHarness(path) && !isSettings(path));
  const hasRunAll = lostTests(required, results).lost.length === 0 && withStatus(results, "failed").length === 0;
  const tests =
    namedFiles.size === 0 || hasRunAll ? paths.filter((path) => guards.isTest(path) && !changed.has(path)) : [];
  return [...scripts, ...(tests.some(isTestCase) ? tests.filter(isTestCase) : tests)];
}

/**
 * Settings may change, but not so that they hide a failure. So the tests must not be seen to fail under the old
 * ones, and if the new code cannot even be built or loaded that way, they must be seen to run under the new.
 */
export async function judgeHarness(
  tried: Tried,
  tests: readonly TreeEntry[],
  standing: Standing,
): Promise<Standing | Failure> {
  const { harness, added } = tried.putBack;
  const files = pathsOf(harness);
  const heard = await hearWith(tried, [...tests, ...harness], added);
  if (heard.verdict === "pass") return { ...standing, records: [...standing.records, ...heard.records] };
  if (heard.verdict === "fail") return blame(tried, files, heard.cause);
  // Settings can hold expectations too, which are changed in place. New sources and plugins are only added.
  const { entries, whole } = await followAdditions(tried.workspace.context.repository, tried.commit, tried.putBack);
  if (whole.length < harness.length && !isDeepStrictEqual(entries, harness)) {
    const grown = await hearWith(tried, [...tests, ...entries], added.filter(isTestSupport));
    if (grown.verdict === "fail") return blame(tried, files, grown.cause);
  }

  const { unnoticed, isAnyNoticed } = await tryCanaries(
    tried.workspace,
    tried.batch.origin,
    tried.commit,
    unseenBy(tried, heard),
  );
  if (unnoticed)
    return changedTests(`With the change to ${list(files)}, the suite passes even when ${unnoticed} fails.`, files);
  if (executed(tried.batch.baseline).length === 0 && !isAnyNoticed) return blame(tried, files, heard.cause);
  return { ...standing, adopted: [...standing.adopted, ...files] };
}
