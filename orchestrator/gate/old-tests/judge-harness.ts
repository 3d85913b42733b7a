import { isDeepStrictEqual } from "node:util";
import type { TreeEntry } from "../../../host/git/commits.ts";
import { isSettings, isTestCase, isTestSupport } from "../../../project/source/file-kinds.ts";
import type { Failure } from "../../../protocols/journal/evidence.ts";
import { list } from "../../../protocols/text.ts";
import { changedTests } from "../failure.ts";
import { executed, lostTests, withStatus } from "../results.ts";
import { tryCanaries } from "./canaries.ts";
import { followAdditions } from "./follow.ts";
import { blame, type OldTestsInput, type OldTestsPass, type OldTestsRun, pathsOf, runOldTests } from "./run.ts";

/** The scripts and tests that the suite may run with no runner to say so. */
function unseenBy(input: OldTestsInput, { results }: OldTestsRun): string[] {
  const { guards, namedFiles, required, permitted } = input.expected;
  const changed = new Set(input.putBack.changes.map(({ path }) => path));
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
  input: OldTestsInput,
  tests: readonly TreeEntry[],
  pass: OldTestsPass,
): Promise<OldTestsPass | Failure> {
  const { harness, added } = input.putBack;
  const files = pathsOf(harness);
  const old = await runOldTests(input, [...tests, ...harness], added);
  if (old.verdict === "pass") return { ...pass, records: [...pass.records, ...old.records] };
  if (old.verdict === "fail") return blame(input, files, old.cause);
  // Settings can hold expectations too, which are changed in place. New sources and plugins are only added.
  const { entries, whole } = await followAdditions(input.workspace.repository, input.commit, input.putBack);
  if (whole.length < harness.length && !isDeepStrictEqual(entries, harness)) {
    const grown = await runOldTests(input, [...tests, ...entries], added.filter(isTestSupport));
    if (grown.verdict === "fail") return blame(input, files, grown.cause);
  }

  const { unnoticed, isAnyNoticed } = await tryCanaries(
    input.workspace,
    input.expected.origin,
    input.commit,
    unseenBy(input, old),
  );
  if (unnoticed)
    return changedTests(`With the change to ${list(files)}, the suite passes even when ${unnoticed} fails.`, files);
  if (executed(input.expected.baseline).length === 0 && !isAnyNoticed) return blame(input, files, old.cause);
  return { ...pass, adopted: [...pass.adopted, ...files] };
}
