import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../protocols/errors.ts";
import { GITLINK, listTree, type TreeEntry } from "../commits.ts";
import { plainPath } from "../files.ts";
import type { GitOptions } from "../git.ts";
import type { Repository } from "../repository.ts";

/** A submodule that the user has checked out. Worktrees get its files, with no repository of their own. */
export interface Submodule {
  path: string;
  commit: string;
  gitDir: string;
}

/** Outer ones first. One that the user has not initialised stays empty, as in their checkout. */
export async function findSubmodules(
  repository: Repository,
  tree: readonly TreeEntry[],
  prefix = "",
): Promise<Submodule[]> {
  const found: Submodule[] = [];
  for (const { path: own, blob: commit } of tree.filter(({ mode }) => mode === GITLINK)) {
    const path = prefix + own;
    const cwd = join(repository.root, path);
    if (!existsSync(join(cwd, ".git"))) continue;
    const inner = await listTree(repository, commit, cwd).catch(() => {
      throw new Refusal(
        `The submodule ${path} lacks the commit that it should be on. Run: git submodule update --init --recursive`,
      );
    });
    const gitDir = await repository.git.text(["rev-parse", "--absolute-git-dir"], { cwd });
    found.push({ path, commit, gitDir }, ...(await findSubmodules(repository, inner, `${path}/`)));
  }
  return found;
}

interface Place {
  folder: string;
  path: string;
}

/** How to aim git at each submodule's files in a worktree, with an index that is kept beside the worktree. */
function* within(submodules: readonly Submodule[], { folder, path: root }: Place): Generator<[Submodule, GitOptions]> {
  for (const [i, submodule] of submodules.entries()) {
    const cwd = join(root, submodule.path);
    const env = { GIT_DIR: submodule.gitDir, GIT_WORK_TREE: cwd, GIT_INDEX_FILE: join(folder, `submodule-${i}.index`) };
    if (existsSync(cwd) && plainPath(cwd, "x")) yield [submodule, { cwd, env }];
  }
}

export async function exportSubmodules(
  { git }: Repository,
  submodules: readonly Submodule[],
  place: Place,
  keep: (prefix: string) => string[],
): Promise<void> {
  for (const [{ path, commit }, options] of within(submodules, place)) {
    await git.run(["read-tree", "--reset", "-u", commit], options);
    await git.run(["clean", "-ffdxq", ...keep(`${path}/`)], options);
  }
}

/** What `ls-files` lists in each submodule under `flags`. */
export async function listInSubmodules(
  { git }: Repository,
  submodules: readonly Submodule[],
  place: Place,
  flags: readonly string[],
): Promise<string[]> {
  const paths: string[] = [];
  for (const [{ path }, options] of within(submodules, place)) {
    const own = await git.records(["ls-files", "-z", ...flags], options);
    paths.push(...own.map((name) => `${path}/${name}`));
  }
  return paths;
}
