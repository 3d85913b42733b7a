import { failingTestLike, isConventionalTest } from "../../project/files.ts";
import { commitWithEntries, writeBlob } from "../../state/commits.ts";
import { withStatus } from "./results.ts";
import type { Rig } from "./rig.ts";

/** Each costs a build and a suite. */
const MAX_FILES = 30;

async function isNoticed(rig: Rig, commit: string, path: string): Promise<boolean> {
  const { repository } = rig.context;
  const failing = await writeBlob(repository, path, `${failingTestLike(path)}\n`);
  const spoilt = await commitWithEntries(repository, commit, [{ ...failing, mode: "100755" }], "A test made to fail");
  const { exitCode, results } = await rig.runAfresh("suite", rig.project.test, spoilt);
  return exitCode !== 0 || withStatus(results, "failed").length > 0;
}

/**
 * Where no runner says which files it ran, each is made to fail in turn. Returns the first whose failure the suite
 * noticed on `origin` and does not on `commit`, and whether any test's was noticed at all.
 */
export async function tryCanaries(
  rig: Rig,
  origin: string,
  commit: string,
  files: readonly string[],
): Promise<{ unnoticed?: string; isAnyNoticed: boolean }> {
  const usable = files.filter(failingTestLike);
  const stride = Math.ceil(usable.length / MAX_FILES);
  let isAnyNoticed = false;
  for (const path of usable.filter((_, i) => i % stride === 0)) {
    if (await isNoticed(rig, commit, path)) isAnyNoticed ||= isConventionalTest(path);
    else if (await isNoticed(rig, origin, path)) return { unnoticed: path, isAnyNoticed };
  }
  return { isAnyNoticed };
}
