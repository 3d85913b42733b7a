import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Refusal } from "../../protocols/errors.ts";
import { lstatOf, plainPath, unlessUnreadable } from "../files/fs.ts";
import { GITLINK, listTree, type TreeEntry } from "../git/commits.ts";
import { AS_WRITTEN } from "../git/git.ts";
import { filtersOff, type Repository } from "../git/repository.ts";
import type { Worktree } from "./worktree.ts";

/** A submodule that the user has checked out. Worktrees get its files, with no repository of their own. */
export const submoduleSchema = z.object({
  path: z.string(),
  commit: z.string(),
  gitDir: z.string(),
  /** The settings that define filters in its own config. */
  filterKeys: z.array(z.string()).readonly().optional(),
});
export type Submodule = z.output<typeof submoduleSchema>;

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
    const args = ["config", "-z", "--name-only", "--get-regexp", "^filter\\."];
    const filterKeys = await repository.git.records(args, { cwd, allow: [1] });
    found.push({ path, commit, gitDir, filterKeys }, ...(await findSubmodules(repository, inner, `${path}/`)));
  }
  return found;
}

interface Aim {
  submodule: Submodule;
  cwd: string;
  index: string;
  records(args: readonly string[]): Promise<string[]>;
}

/** How to aim git at each submodule's files in a worktree, with an index that is kept beside the worktree. */
function* within(worktree: Worktree, submodules: readonly Submodule[]): Generator<Aim> {
  const { git } = worktree.repository;
  for (const [i, submodule] of submodules.entries()) {
    const [cwd, index] = [join(worktree.path, submodule.path), join(worktree.folder, `submodule-${i}.index`)];
    const env = { GIT_DIR: submodule.gitDir, GIT_WORK_TREE: cwd, GIT_INDEX_FILE: index };
    const off = filtersOff(submodule.filterKeys ?? []).flatMap(([key, value]) => ["-c", `${key}=${value}`]);
    // A worker may have put anything in its place, and git must still be able to enter it.
    if (unlessUnreadable(() => plainPath(cwd, "x") && readdirSync(cwd)))
      yield { submodule, cwd, index, records: (args) => git.records([...AS_WRITTEN, ...off, ...args], { cwd, env }) };
  }
}

export async function exportSubmodules(
  worktree: Worktree,
  submodules: readonly Submodule[],
  keep: (prefix: string) => string[],
): Promise<void> {
  for (const { submodule, records } of within(worktree, submodules)) {
    await records(["read-tree", "--reset", "-u", submodule.commit]);
    await records(["clean", "-ffdxq", ...keep(`${submodule.path}/`)]);
  }
}

/** What `ls-files` lists in each submodule under `flags`. */
export async function listInSubmodules(
  worktree: Worktree,
  submodules: readonly Submodule[],
  flags: readonly string[],
): Promise<string[]> {
  const paths: string[] = [];
  for (const { submodule, records } of within(worktree, submodules))
    paths.push(...(await records(["ls-files", "-z", ...flags])).map((name) => `${submodule.path}/${name}`));
  return paths;
}

/** Git calls some files modified from the moment that it checks them out, so those that are no newer do not count. */
export async function editedInSubmodules(worktree: Worktree, submodules: readonly Submodule[]): Promise<string[]> {
  const paths: string[] = [];
  for (const { submodule, cwd, index, records } of within(worktree, submodules))
    for (const name of await records(["ls-files", "-z", "--modified"]))
      if ((lstatOf(join(cwd, name))?.ctimeMs ?? Infinity) > (lstatOf(index)?.ctimeMs ?? 0))
        paths.push(`${submodule.path}/${name}`);
  return paths;
}

/** New files in submodules. In one that is not checked out, every name is new. */
export async function addedToSubmodules(worktree: Worktree): Promise<string[]> {
  const { gitlinks, submodules = [] } = worktree.record;
  const inEmpty = gitlinks
    .filter((link) => !submodules.some(({ path }) => path === link) && plainPath(worktree.path, `${link}/x`))
    .flatMap(
      (link) => unlessUnreadable(() => readdirSync(join(worktree.path, link)).map((name) => `${link}/${name}`)) ?? [],
    );
  return [...inEmpty, ...(await listInSubmodules(worktree, submodules, ["--others", "--exclude-standard"]))];
}
