import { basename, dirname } from "node:path";
import { changesBetween, type Merge, treeWith } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import { isLockfile, lockfileOf } from "../../project/source/file-kinds.ts";
import { quote } from "../../protocols/text.ts";

export const regenerateScript = (lockfiles: readonly string[]): string =>
  lockfiles.map((path) => `(cd ${quote(`./${dirname(path)}`)} && ${lockfileOf(path)?.update})`).join("\n");

/** For each edited manifest, the nearest lockfile that is made from it. */
export function lockfilesOf(edited: readonly string[], lockfiles: readonly string[]): string[] {
  const covers = (lockfile: string, path: string): boolean =>
    lockfileOf(lockfile)?.manifest === basename(path) && path.startsWith(lockfile.slice(0, -basename(lockfile).length));
  const deepestFirst = lockfiles.toSorted((a, b) => b.split("/").length - a.split("/").length);
  return [...new Set(edited.flatMap((path) => deepestFirst.find((lockfile) => covers(lockfile, path)) ?? []))];
}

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
