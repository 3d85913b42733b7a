import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Pause, Refusal } from "../protocols/errors.ts";
import type { Event } from "../protocols/events.ts";
import { removeLandedBranches } from "../state/branches.ts";
import { removalScript } from "../state/files.ts";
import { Journal } from "../state/journal.ts";
import { chooseRun, type RunChoice } from "../state/read-status.ts";
import { openRepository, type Repository } from "../state/repository.ts";
import { listRunFolders, type RunFolder } from "../state/run-folder.ts";
import { removeWorktrees, workFolder } from "../state/worktrees/registry.ts";
import { claim } from "./claim.ts";
import { recover } from "./recover.ts";

export interface Cleaning {
  removed: string[];
  /** Each with the reason. */
  kept: string[];
}

async function cleanRun(repository: Repository, folder: RunFolder, { removed, kept }: Cleaning): Promise<void> {
  const { release } = await claim(repository, async () => ({ folder, isNew: false }));
  let journal: Journal | undefined;
  try {
    journal = new Journal(folder);
    const opened = journal;
    const { header, project } = opened.state;
    const wasThere = existsSync(header.worktrees);
    await recover({ repository, folder, state: opened.state, record: (event: Event) => void opened.append(event) });
    if (!project && wasThere) kept.push(`${header.worktrees}: the initializer's work is on no branch yet`);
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
        if (!(error instanceof Refusal || error instanceof Pause)) throw error;
        cleaning.kept.push(`${folder.id}: ${error.message}`);
      });
    }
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
