import { basename, dirname } from "node:path";
import { quote } from "../../protocols/text.ts";
import { changesBetween, type Merge, treeWith } from "../../state/commits.ts";
import type { Repository } from "../../state/repository.ts";
import { isLockfile, LOCKFILES } from "./conventions.ts";

export const regenerateScript = (lockfiles: readonly string[]): string =>
  lockfiles.map((path) => `(cd ${quote(`./${dirname(path)}`)} && ${LOCKFILES[basename(path)]})`).join("\n");

/** The merged tree with each conflicted lockfile as it has landed: the place to regenerate it from. */
export async function withLandedLockfiles(
  repository: Repository,
  { tree, conflicts }: Merge,
  onto: string,
): Promise<string> {
  const lockfiles = conflicts.filter(isLockfile);
  if (lockfiles.length === 0) return tree;
  const changes = await changesBetween(repository, onto, tree);
  return treeWith(
    repository,
    tree,
    changes.filter(({ path }) => lockfiles.includes(path)).map(({ before }) => before),
  );
}
