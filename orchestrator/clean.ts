import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf } from "../protocols/errors.ts";
import type { Event } from "../protocols/events.ts";
import { removeLandedBranches } from "../state/branches.ts";
import { changesBetween } from "../state/commits.ts";
import { removalScript } from "../state/files.ts";
import { Journal } from "../state/journal.ts";
import { chooseRun, type RunChoice } from "../state/read-status.ts";
import { openRepository, type Repository } from "../state/repository.ts";
import { listRunFolders, type RunFolder } from "../state/run-folder.ts";
import { removeWorktrees, workFolder } from "../state/worktrees/registry.ts";
import { snapshot } from "../state/worktrees/snapshot.ts";
import type { Worktree } from "../state/worktrees/worktree.ts";
import { Secrets } from "../workers/secrets.ts";
import { claim } from "./claim.ts";
import { recover } from "./recover.ts";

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

async function cleanRun(repository: Repository, folder: RunFolder, { removed, kept }: Cleaning): Promise<void> {
  const { release } = await claim(repository, async () => ({ folder, isNew: false }));
  let journal: Journal | undefined;
  try {
    journal = new Journal(folder);
    const opened = journal;
    const { header, project } = opened.state;
    const wasThere = existsSync(header.worktrees);
    const record = (event: Event): void => void opened.append(event);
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
}

/**
 * Removes the worktrees of runs that are not live, once their work is on a branch, and the branches of
 * features that are on a result branch. Journals, result branches and unlanded work stay.
 */
export async function clean({ cwd = ".", run }: RunChoice = {}): Promise<Cleaning> {
  const repository = await openRepository(resolve(cwd));
  const cleaning: Cleaning = { removed: [], kept: [] };
  try {
    for (const folder of run ? [chooseRun(repository.commonDir, run)] : listRunFolders(repository.commonDir)) {
      await cleanRun(repository, folder, cleaning).catch((error) => {
        cleaning.kept.push(`${folder.id}: ${messageOf(error)}`);
      });
    }
    // What a shutdown left of finished runs' worktrees.
    await repository.git.script(removalScript(join(workFolder(repository), "trash")));
    const caches = join(workFolder(repository), "caches");
    if (!run && cleaning.kept.length === 0 && existsSync(caches)) {
      await repository.git.script(removalScript(caches));
      cleaning.removed.push("the package caches");
    }
    return cleaning;
  } finally {
    await repository.git.close();
  }
}
