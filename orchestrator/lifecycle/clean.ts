import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { namesIn, removalScript, requireDiskSpace } from "../../host/files/fs.ts";
import { changesBetween, scratchFolder } from "../../host/git/commits.ts";
import { openRepository, type Repository } from "../../host/git/repository.ts";
import { Secrets } from "../../host/secrets.ts";
import { removeWorktrees, workFolder } from "../../host/worktrees/registry.ts";
import { snapshot } from "../../host/worktrees/snapshot.ts";
import { Worktree } from "../../host/worktrees/worktree.ts";
import { messageOf } from "../../protocols/errors.ts";
import type { Event } from "../../protocols/journal/events.ts";
import { oneLine } from "../../protocols/text.ts";
import { Journal } from "../../state/journal.ts";
import { removeLandedBranches } from "../../state/runs/branches.ts";
import { chooseRun } from "../../state/runs/choose.ts";
import { listRunFolders, type RunFolder } from "../../state/runs/folder.ts";
import { liveOwner } from "../../state/runs/owner.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { takeLateOrders } from "../orders/unread.ts";
import { claim } from "./claim.ts";
import { recover } from "./recover.ts";
import { runGateOnly } from "./run.ts";

export interface Cleaning {
  removed: string[];
  /** Each with the reason. */
  kept: string[];
}

/** A worktree that someone has changed since its work was saved. */
async function findEdited(worktrees: readonly Worktree[]): Promise<Worktree | undefined> {
  for (const worktree of worktrees) {
    const { repository, record } = worktree;
    if (!record.parked) continue;
    const changes = await changesBetween(repository, record.parked.commit, (await snapshot(worktree)).tree);
    if (changes.length > 0) return worktree;
  }
  return undefined;
}

/** Saving work needs room, so on a full disk the worktrees that hold none must go first. */
async function removeIdle(repository: Repository, parent: string): Promise<void> {
  for (const name of namesIn(parent)) {
    const worktree = Worktree.find(repository, join(parent, name));
    if (worktree && worktree.record.holder === undefined && !worktree.record.parked)
      await removeWorktrees(repository, worktree.folder);
  }
}

async function cleanRun(repository: Repository, folder: RunFolder, { removed, kept }: Cleaning): Promise<void> {
  const { release } = await claim(repository, async () => ({ folder, isNew: false }));
  let journal: Journal | undefined;
  try {
    journal = new Journal(folder);
    const opened = journal;
    const { header, project } = opened.state;
    const wasThere = existsSync(header.worktrees);
    const record = (event: Event): void => void opened.append(event);
    await removeIdle(repository, header.worktrees);
    const edited = await findEdited(
      await recover({ repository, folder, state: opened.state, record, secrets: new Secrets(process.env) }),
    );
    if (!project && wasThere) kept.push(`${header.worktrees}: the initializer's work is on no branch yet`);
    else if (edited) kept.push(`${header.worktrees}: ${edited.path} has changes that are on no branch`);
    else {
      await removeWorktrees(repository, header.worktrees);
      if (wasThere) removed.push(`the worktrees of ${header.id}`);
    }
    removed.push(...(await removeLandedBranches(repository, opened.state)).map((branch) => `the branch ${branch}`));
  } finally {
    journal?.close();
    release();
  }
  await takeLateOrders(folder, () => runGateOnly({ cwd: repository.root, run: folder.id }), undefined);
}

/** Resolves to the problem, if something there cannot be removed. That must not stop the rest. */
async function remove({ git }: Repository, folder: string): Promise<string[]> {
  const { status, stderr } = await git.script(removalScript(folder), { allow: [1] });
  return status === 0 ? [] : [`${folder}: ${oneLine(stderr)}`];
}

async function removeCaches(repository: Repository, { removed, kept }: Cleaning): Promise<void> {
  const caches = join(workFolder(repository), "caches");
  kept.push(...(await remove(repository, scratchFolder(repository.commonDir))));
  if (!existsSync(caches)) return;
  kept.push(...(await remove(repository, caches)));
  if (!existsSync(caches)) removed.push("the package caches");
}

/** The caches' disk is full, and no run is using them. */
async function isStuckForRoom(repository: Repository, folders: readonly RunFolder[]): Promise<boolean> {
  try {
    requireDiskSpace(workFolder(repository));
    return false;
  } catch {
    return !(await Promise.all(folders.map(liveOwner))).some(Boolean);
  }
}

/**
 * Removes the worktrees of runs that are not live, once their work is on a branch, and the branches of
 * features that are on a result branch. Journals, result branches and unlanded work stay.
 */
export async function clean({ cwd = ".", run }: RunChoice = {}): Promise<Cleaning> {
  const repository = await openRepository(resolve(cwd));
  const cleaning: Cleaning = { removed: [], kept: [] };
  try {
    const folders = run ? [chooseRun(repository.commonDir, run)] : listRunFolders(repository.commonDir);
    // What a shutdown left of finished runs' worktrees.
    const leftInTrash = await remove(repository, join(workFolder(repository), "trash"));
    const failed: RunFolder[] = [];
    for (const folder of folders) await cleanRun(repository, folder, cleaning).catch(() => failed.push(folder));
    if (!run && failed.length > 0 && (await isStuckForRoom(repository, folders)))
      await removeCaches(repository, cleaning);
    // There may be room for these now.
    for (const folder of failed) {
      await cleanRun(repository, folder, cleaning).catch((error) => {
        cleaning.kept.push(`${folder.id}: ${messageOf(error)}`);
      });
    }
    if (!run && cleaning.kept.length === 0) await removeCaches(repository, cleaning);
    return { ...cleaning, kept: [...cleaning.kept, ...leftInTrash] };
  } finally {
    await repository.git.close();
  }
}
