import { commitWithEntries, writeBlob } from "../../../host/git/commits.ts";
import { failingTestLike, isConventionalTest } from "../../../project/source/file-kinds.ts";
import { withStatus } from "../results.ts";
import type { GateWorkspace } from "../workspace.ts";

/** Each costs a build and a suite. */
const MAX_FILES = 30;

async function isNoticed(workspace: GateWorkspace, commit: string, path: string): Promise<boolean> {
  const { repository } = workspace;
  const failing = await writeBlob(repository, path, `${failingTestLike(path)}\n`);
  const spoilt = await commitWithEntries(repository, commit, [{ ...failing, mode: "100755" }], "A test made to fail");
  const { exitCode, results } = await workspace.runAfresh("suite", workspace.project.test, spoilt);
  return exitCode !== 0 || withStatus(results, "failed").length > 0;
}

/**
 * Where no runner says which files it ran, each is made to fail in turn. Returns the first whose failure the suite
 * noticed on `origin` and does not on `commit`, and whether any test's was noticed at all.
 */
export async function tryCanaries(
  workspace: GateWorkspace,
  origin: string,
  commit: string,
  files: readonly string[],
): Promise<{ unnoticed?: string; isAnyNoticed: boolean }> {
  const usable = files.filter(failingTestLike);
  const stride = Math.ceil(usable.length / MAX_FILES);
  let isAnyNoticed = false;
  for (const path of usable.filter((_, i) => i % stride === 0)) {
    if (await isNoticed(workspace, commit, path)) isAnyNoticed ||= isConventionalTest(path);
    else if (await isNoticed(workspace, origin, path)) return { unnoticed: path, isAnyNoticed };
  }
  return { isAnyNoticed };
}
