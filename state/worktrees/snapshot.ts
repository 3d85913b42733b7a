import { lstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import { list, quote } from "../../protocols/text.ts";
import { plainPath } from "../files.ts";
import { listInSubmodules } from "./submodules.ts";
import type { Worktree } from "./worktree.ts";

const MAX_FILE_MB = 10;
const MAX_FILES = 5000;
const DEPENDENCY_FOLDER =
  /^(.*?\/)?(node_modules|bower_components|\.venv|\.tox|\.pnpm-store|\.gradle|site-packages|target\/(debug|release))\//;

export const dependencyFolderOf = (path: string): string | undefined => path.match(DEPENDENCY_FOLDER)?.[0];

export interface Snapshot {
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
    const { stdout } = await worktree.git(["ls-files", "-z", "-t", "--others", "--modified", "--exclude-standard"]);
    const records = stdout.split("\0").slice(0, -1);
    const added = records.filter((record) => record.startsWith("?")).map((record) => record.slice(2));
    const found = added.filter((path) => path.endsWith("/"));
    if (found.length === 0 || found.join() === nested.join())
      return { added, all: records.map((record) => record.slice(2)) };
    nested = found;
  }
}

/** All that is in the worktree and not ignored, as a tree. Nothing may be running there. */
export async function snapshot(worktree: Worktree): Promise<Snapshot> {
  const { gitlinks, copied = [], submodules = [] } = worktree.record;
  const { added, all } = await listEdits(worktree, gitlinks);
  const folders = [...new Set(added.flatMap((path) => dependencyFolderOf(path) ?? []))];
  const files = all.filter((path) => !dependencyFolderOf(path));
  const isHuge = (path: string): boolean => {
    const plain = plainPath(worktree.path, path);
    return plain !== undefined && (lstatSync(plain, { throwIfNoEntry: false })?.size ?? 0) > MAX_FILE_MB * 1e6;
  };
  const huge = files.filter(isHuge);
  const inSubmodules = await listInSubmodules(worktree.repository, submodules, worktree, ["--modified"]).catch(
    () => [],
  );
  const problems = [
    inSubmodules.length > 0 &&
      `Edits inside submodules were left out: ${list(inSubmodules)}. Only this repository's own files can change.`,
    folders.length > 0 && `Dependency folders were left out: ${list(folders)}. Add them to .gitignore.`,
    huge.length > 0 &&
      `Files over ${MAX_FILE_MB} MB were left out: ${list(huge)}. Generate them when needed, and ignore them.`,
    files.length > MAX_FILES &&
      `It changes ${files.length} files, and the limit is ${MAX_FILES}. Ignore generated ones.`,
  ].filter((problem) => problem !== false);

  const stdin = [
    ".",
    ...[...folders, ...huge, ...copied.filter((path) => added.includes(path))].map(
      (path) => `:(exclude,literal)${path}`,
    ),
  ];
  const args = ["add", "--all", "--ignore-errors", "--pathspec-from-file=-", "--pathspec-file-nul"];
  const add = (): ReturnType<Worktree["git"]> => worktree.git(args, { stdin, allow: [1, 128] });
  if ((await add()).status !== 0) {
    await worktree.repository.git.script(`chmod -R u+rwX ${quote(worktree.path)}`);
    const { status, stderr } = await add();
    if (/No space left|quota exceeded|index\.lock/.test(stderr)) throw new Error(stderr);
    if (status !== 0) problems.push(`Git could not add everything: ${stderr}`);
  }
  return { tree: (await worktree.git(["write-tree"])).stdout.trim(), problems };
}
