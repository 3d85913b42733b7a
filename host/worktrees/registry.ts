import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { Refusal } from "../../protocols/errors.ts";
import { digestOf } from "../digest.ts";
import { isWithin, namesIn, readIfPresent, realPath, removalScript } from "../files/fs.ts";
import type { Repository } from "../git/repository.ts";
import { loadExeca } from "../processes/execa.ts";

/** A name that every tool can take as a folder, a module or part of a ref. */
export const plainName = (path: string): string =>
  basename(path)
    .replace(/[^\w-]+/g, "-")
    .replace(/^-+/, "")
    .slice(0, 40) || "repo";

export function stateFolder(): string {
  const configured = process.env.XDG_STATE_HOME ?? "";
  if (isAbsolute(configured)) return realPath(join(configured, "coppice"));
  // Some programs refuse a path with a dot folder, and on macOS a sandbox cannot show a worktree elsewhere.
  return realPath(join(homedir(), process.platform === "darwin" ? "Library/Coppice" : ".local/state/coppice"));
}

/** Holds the repository's worktrees and package caches. Inside the checkout, Node would find its `node_modules`. */
export function workFolder({ root, commonDir }: Repository): string {
  const parent = stateFolder();
  if (isWithin(parent, root))
    throw new Refusal(
      `Worktrees would be made in ${parent}, inside the repository. Set XDG_STATE_HOME to a folder outside it.`,
    );
  return join(parent, digestOf(commonDir).slice(0, 10));
}

/** Git's own folders for the worktrees under `folder`. */
export function adminFolders({ commonDir }: Repository, folder: string): string[] {
  const parent = join(commonDir, "worktrees");
  return namesIn(parent)
    .map((name) => join(parent, name))
    .filter((admin) => isWithin(resolve(admin, readIfPresent(join(admin, "gitdir"))?.trim() ?? ""), folder));
}

const forgetWorktrees = (repository: Repository, folder: string): Promise<void> =>
  repository.git.exclusively(() => {
    for (const admin of adminFolders(repository, folder)) rmSync(admin, { recursive: true, force: true });
  });

/** Removes a folder that Coppice made, and git's record of the worktrees in it. The user's own are not pruned. */
export async function removeWorktrees(repository: Repository, folder: string): Promise<void> {
  await forgetWorktrees(repository, folder);
  await repository.git.script(removalScript(folder), { name: `Removing ${folder}` });
}

/** Registers an empty worktree at `path`, and returns git's folder for it. */
export function addWorktree(repository: Repository, path: string, commit: string): Promise<string> {
  mkdirSync(path, { recursive: true });
  // `worktree add` reads every other worktree's record, and fails on one that is half written.
  return repository.git.exclusively(async () => {
    await repository.git.run(["worktree", "add", "-q", "--force", "--detach", "--no-checkout", path, commit]);
    return resolve(path, (readIfPresent(join(path, ".git")) ?? "").slice("gitdir: ".length).trim());
  });
}

/** The same for a run that is over. Deleting many dependency folders can take minutes, so nobody waits for that. */
export async function giveBackWorktrees(repository: Repository, folder: string): Promise<void> {
  const trash = join(dirname(folder), "trash", crypto.randomUUID());
  await forgetWorktrees(repository, folder);
  if (!existsSync(folder)) return;
  mkdirSync(dirname(trash), { recursive: true });
  renameSync(folder, trash);
  const execa = await loadExeca();
  // `coppice clean` removes what this leaves, and says if it cannot.
  execa("bash", ["--norc", "-c", removalScript(trash)], {
    cwd: "/",
    detached: true,
    stdio: "ignore",
    reject: false,
  }).unref();
}
