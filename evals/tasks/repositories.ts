import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ABSENT, commitTree, GITLINK, listTree, type TreeEntry, treeWith, writeBlob } from "../../host/git/commits.ts";
import { Git } from "../../host/git/git.ts";
import type { Repository } from "../../host/git/repository.ts";
import { quote } from "../../protocols/text.ts";
import type { Configuration } from "../configuration.ts";
import type { EvalTask } from "./schema.ts";

/** Makes an empty repository for a task at `path`, with the ignored files that the configuration copies. */
export async function initRepository(path: string, task: EvalTask, { settings, root }: Configuration): Promise<void> {
  rmSync(path, { recursive: true, force: true });
  for (const name of [".git", ...(settings.copy ?? [])]) mkdirSync(dirname(join(path, name)), { recursive: true });
  for (const name of settings.copy ?? []) copyFileSync(join(root, name), join(path, name));
  const git = new Git(path);
  const format = task.commit?.length === 64 ? "sha256" : "sha1";
  await git.run(["init", "-q", "-b", "main", "--template=", `--object-format=${format}`]).finally(() => git.close());
}

export const entriesOf = (repository: Repository, files: Record<string, string>): Promise<TreeEntry[]> =>
  Promise.all(Object.entries(files).map(([path, text]) => writeBlob(repository, path, text)));

/** The entry that removes a file from a tree such as `like`. */
export const removal = (path: string, like: string): TreeEntry => ({
  path,
  mode: ABSENT,
  blob: "0".repeat(like.length),
});

/** Brings in the files of another repository's commit, and nothing else of it. Returns their tree. */
export async function importTree(
  into: Repository,
  from: string,
  commit: string,
  without: readonly string[] = [],
): Promise<string> {
  const entries = (await listTree(into, commit, from)).filter(({ path }) => !without.includes(path));
  const blobs = entries.filter(({ mode }) => mode !== GITLINK).map(({ blob }) => `${blob}\n`);
  // The pack may be too large to hold, so it goes from one git straight to the other.
  const wanted = join(into.commonDir, "wanted-blobs");
  writeFileSync(wanted, blobs.join(""));
  const pack = `git -C ${quote(from)} pack-objects -q --stdout < ${quote(wanted)}`;
  const copy = `set -o pipefail; ${pack} | git -C ${quote(into.root)} index-pack --stdin`;
  await into.git.script(copy, { name: "git pack-objects" }).finally(() => rmSync(wanted));
  return treeWith(into, await into.git.text(["mktree"]), entries);
}

export async function commitWith(repository: Repository, tree: string, entries: readonly TreeEntry[]): Promise<string> {
  return commitTree(repository, await treeWith(repository, tree, entries), undefined, "Start");
}

/** The task's starting files, as a commit with no parent. */
export async function commitStart(into: Repository, task: EvalTask): Promise<string> {
  const { repository, commit, files, withheld } = task;
  const tree = await (repository && commit
    ? importTree(into, repository, commit, withheld)
    : into.git.text(["mktree"]));
  return commitWith(into, tree, await entriesOf(into, files));
}
