import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { awakeMs } from "../../host/clock.ts";
import { commitTree, resolveRef } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import { tryLock } from "../../host/locks/folder-lock.ts";
import { workFolder } from "../../host/worktrees/registry.ts";
import { Refusal } from "../../protocols/errors.ts";
import { createJournal, readHeader, replayJournal } from "../../state/journal.ts";
import { branchTip, currentBranch, requireFreeBranch } from "../../state/runs/branches.ts";
import { listRunFolders, RunFolder, runsFolder } from "../../state/runs/folder.ts";
import { becomeOwner } from "../../state/runs/owner.ts";
import type { BuildRequest } from "./request.ts";
import { requireNoEarlierVersion } from "./unfinished.ts";

const TURN_MS = 60_000;

/** A run that this process, and no other, may write to. */
export interface Claim {
  folder: RunFolder;
  isNew: boolean;
  release(): void;
}

function newId(goal: string, commonDir: string): string {
  const words = goal
    .toLowerCase()
    .match(/[a-z0-9]+/g)
    ?.slice(0, 4)
    .join("-")
    .slice(0, 30)
    .replace(/-$/, "");
  const now = new Date();
  const date = [now.getFullYear(), now.getMonth() + 1, now.getDate()]
    .map((part) => String(part).padStart(2, "0"))
    .join("");
  const stem = `${date}-${words || "run"}`;
  let id = stem;
  for (let n = 2; existsSync(join(runsFolder(commonDir), id)); n++) id = `${stem}-${n}`;
  return id;
}

/** The earlier run that this command means, if any. */
async function findRun(
  repository: Repository,
  request: BuildRequest,
  branch: string | undefined,
): Promise<RunFolder | undefined> {
  for (const folder of listRunFolders(repository.commonDir)) {
    // A first line that cannot be read may belong to this very run, so opening it must say so.
    const header = readHeader(folder) ?? replayJournal(folder).state.header;
    if (header.source !== request.key || (branch !== undefined && header.branch !== branch)) continue;
    const hasBranch = await branchTip(repository, header.branch);
    const isRevised =
      request.digest !== undefined && branch === undefined && header.base !== (await resolveRef(repository, "HEAD"));
    if (hasBranch && !isRevised) return folder;
    // A finished run is history once its branch is deleted, or its plan file is reused for later work.
    const { outcome, planDigest } = replayJournal(folder).state;
    return outcome?.state === "finished" && (!hasBranch || planDigest !== request.digest) ? undefined : folder;
  }
  return undefined;
}

async function createRun(
  repository: Repository,
  request: BuildRequest,
  wanted: string | undefined,
): Promise<RunFolder> {
  const { git, commonDir } = repository;
  const id = newId(request.goal, commonDir);
  const branch = wanted ?? `coppice/${id}`;
  await requireNoEarlierVersion(repository, request, wanted, `coppice/${id}`);
  await requireFreeBranch(repository, branch, id);
  const head = await resolveRef(repository, "HEAD");
  const base = head ?? (await commitTree(repository, await git.text(["mktree"]), undefined, "Start the project"));
  const folder = new RunFolder(join(runsFolder(commonDir), id));
  const header = {
    id,
    goal: request.goal,
    source: request.key,
    file: request.file,
    tasks: request.tasks,
    branch,
    base,
    baseBranch: await currentBranch(repository),
    unborn: !head,
    worktrees: join(workFolder(repository), id),
  };
  createJournal(folder, header, request.plan ? [{ type: "amended", plan: request.plan, digest: request.digest }] : []);
  return folder;
}

async function awaitTurn(parent: string): Promise<() => void> {
  for (const end = awakeMs() + TURN_MS; awakeMs() < end; await sleep(25)) {
    const unlock = await tryLock(parent);
    if (unlock) return unlock;
  }
  throw new Refusal("Another Coppice is starting here, and may be suspended. Let it go on or end it, then try again.");
}

/** `choose` runs while no other Coppice in this repository is choosing. */
export async function claim(repository: Repository, choose: () => Promise<Omit<Claim, "release">>): Promise<Claim> {
  const parent = runsFolder(repository.commonDir);
  mkdirSync(parent, { recursive: true });
  const unlock = await awaitTurn(parent);
  try {
    const chosen = await choose();
    const refusal = (owner: string): string =>
      `The run ${chosen.folder.id} is live in ${owner}. Follow it with \`coppice watch\`, or end it with \`coppice stop\`.`;
    return { ...chosen, release: await becomeOwner(chosen.folder, refusal) };
  } finally {
    unlock();
  }
}

export const claimFor = (repository: Repository, request: BuildRequest, branch: string | undefined): Promise<Claim> =>
  claim(repository, async () => {
    const folder = await findRun(repository, request, branch);
    return folder ? { folder, isNew: false } : { folder: await createRun(repository, request, branch), isNew: true };
  });
