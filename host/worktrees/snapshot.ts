import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { list, quote } from "../../protocols/text.ts";
import { plainPath, unlessUnreadable } from "../files/fs.ts";
import { indexInfo } from "../git/commits.ts";
import { GitError } from "../git/git.ts";
import { inLfs, statsOf, undoConversions } from "./conversions.ts";
import { followCase } from "./letter-case.ts";
import { editedInSubmodules } from "./submodules.ts";
import type { Worktree } from "./worktree.ts";

const MAX_FILE_MB = 10;
const MAX_FILES = 5000;
const DEPENDENCY_FOLDER =
  /^(.*?\/)?(node_modules|bower_components|\.venv|\.tox|\.pnpm-store|\.gradle|site-packages|target\/(debug|release))\//;
const ABOUT_A_FILE = /'.+'|".+"/;
const ABOUT_THE_STORE = /No space left|quota exceeded|index\.lock|database|filter '.*' failed|Input\/output/;

export const dependencyFolderOf = (path: string): string | undefined => path.match(DEPENDENCY_FOLDER)?.[0];

interface Snapshot {
  tree: string;
  /** What was left out, in words for the agent that made it. */
  problems: string[];
}

function removeNestedRepository(root: string, folder: string): void {
  const path = plainPath(root, join(folder, ".git"));
  if (path) rmSync(path, { recursive: true, force: true });
}

/** Git would record a nested repository as a bare link, and might run what its config names. */
async function listEdits(worktree: Worktree, gitlinks: readonly string[]): Promise<{ added: string[]; all: string[] }> {
  for (let nested = gitlinks; ; ) {
    for (const folder of nested) removeNestedRepository(worktree.path, folder);
    const records = await worktree.records(["ls-files", "-z", "-t", "--others", "--modified", "--exclude-standard"]);
    const added = records.filter((record) => record.startsWith("?")).map((record) => record.slice(2));
    const found = added.filter((path) => path.endsWith("/"));
    if (found.length === 0 || found.join() === nested.join())
      return { added, all: records.map((record) => record.slice(2)) };
    nested = found;
  }
}

async function findHuge(worktree: Worktree, files: readonly string[]): Promise<string[]> {
  const huge = files.filter((path) => (statsOf(worktree.path, path)?.size ?? 0) > MAX_FILE_MB * 1e6);
  const pointers = await inLfs(worktree, huge);
  return huge.filter((path) => !pointers.has(path));
}

/** Gives git's words about files that it could not take. Any other failure is not the worker's doing. */
async function addAllBut(worktree: Worktree, excluded: readonly string[]): Promise<string | undefined> {
  const stdin = [".", ...excluded.map((path) => `:(exclude,literal)${path}`)];
  const args = ["add", "--all", "--ignore-errors", "--pathspec-from-file=-", "--pathspec-file-nul"];
  const add = (): ReturnType<Worktree["git"]> => worktree.git(args, { stdin, allow: [1, 128] });
  if ((await add()).status === 0) return undefined;
  // Node has no recursive chmod. Git then names any file for which this failed.
  await worktree.repository.git.script(`chmod -R u+rwX ${quote(worktree.path)}`, { allow: [1] });
  const { status, stderr } = await add();
  if (status === 0) return undefined;
  if (!ABOUT_A_FILE.test(stderr) || ABOUT_THE_STORE.test(stderr)) throw new GitError(args, stderr);
  return stderr;
}

/** A file that was copied over a tracked one is the user's uncommitted work, until a worker changes it. */
function isStillCopy({ path: root, repository }: Worktree, path: string): boolean {
  const users = unlessUnreadable(() => readFileSync(join(repository.root, path)));
  const stats = statsOf(root, path);
  return stats?.isFile() === true && stats.size === users?.length && users.equals(readFileSync(join(root, path)));
}

/** All that is in the worktree and not ignored, as a tree. Nothing may be running there. */
export async function snapshot(worktree: Worktree): Promise<Snapshot> {
  const { gitlinks, copied = [], submodules = [] } = worktree.record;
  const twins = worktree.ignoresCase ? await followCase(worktree) : [];
  const { added, all } = await listEdits(worktree, gitlinks);
  const isNew = new Set(added);
  const folders = [...new Set(added.flatMap((path) => dependencyFolderOf(path) ?? []))];
  const copies = copied.filter((path) => isNew.has(path) || (all.includes(path) && isStillCopy(worktree, path)));
  const unconverted = await undoConversions(
    worktree,
    all.filter((path) => !isNew.has(path) && !copies.includes(path) && !twins.flat().includes(path)),
    all,
  );
  const settled = new Set(unconverted.map(({ path }) => path));
  const files = all.filter((path) => !dependencyFolderOf(path) && !settled.has(path));
  const huge = await findHuge(worktree, files);
  // The one file that the disk holds for both is the same as one of them, unless it has been edited.
  const editedTwins = twins.filter((group) => group.every((path) => all.includes(path))).flat();
  const inSubmodules = await editedInSubmodules(worktree, submodules);
  const refused = await addAllBut(worktree, [...folders, ...huge, ...copies, ...twins.flat(), ...settled]);
  if (unconverted.length > 0)
    await worktree.git(["update-index", "-z", "--index-info"], { stdin: indexInfo(unconverted) });
  const problems = [
    inSubmodules.length > 0 &&
      `Edits inside submodules were left out: ${list(inSubmodules)}. Only this repository's own files can change.`,
    folders.length > 0 && `Dependency folders were left out: ${list(folders)}. Add them to .gitignore.`,
    huge.length > 0 &&
      `Files over ${MAX_FILE_MB} MB were left out: ${list(huge)}. Generate them when needed, and ignore them.`,
    editedTwins.length > 0 &&
      `This disk cannot tell these names apart, so edits to them were left out: ${list(editedTwins)}.`,
    files.length > MAX_FILES &&
      `It changes ${files.length} files, and the limit is ${MAX_FILES}. Ignore generated ones.`,
    refused !== undefined && `Git could not add everything: ${refused}`,
  ].filter((problem) => problem !== false);
  return { tree: (await worktree.git(["write-tree"])).stdout.trim(), problems };
}
