import { existsSync, statSync } from "node:fs";
import { Refusal } from "../../protocols/errors.ts";
import { list } from "../../protocols/text.ts";
import { listRunFolders, type RunFolder } from "./folder.ts";
import { liveOwner } from "./owner.ts";

const changedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();

/** The run with this id, or else the one that was last active. */
export function chooseRun(commonDir: string, run: string | undefined): RunFolder {
  const folders = listRunFolders(commonDir);
  const folder = folders.find(({ id }) => run === undefined || id === run);
  if (folder) return folder;
  if (folders.length === 0) throw new Refusal('This repository has no runs yet. Start one with: coppice run "<goal>"');
  throw new Refusal(`There is no run "${run}". Known: ${list(folders.map(({ id }) => id))}.`);
}

/** The runs that a command may mean. */
interface InPlay {
  /** The last to start comes first. */
  live: RunFolder[];
  /** The latest of the others, unless it ended before the live ones began. */
  idle: RunFolder | undefined;
  /** The live ones, then the idle one. */
  all: [RunFolder, ...RunFolder[]];
}

export async function runsInPlay(commonDir: string, run: string | undefined): Promise<InPlay> {
  const latest = chooseRun(commonDir, run);
  const folders = run === undefined ? listRunFolders(commonDir) : [latest];
  const mayBeLive = folders.filter((folder) => existsSync(folder.file("owner")));
  const owners = await Promise.all(mayBeLive.map((folder) => liveOwner(folder)));
  const startOf = (folder: RunFolder): number => changedAt(folder.file("owner"));
  const live = mayBeLive.filter((_, i) => owners[i] !== undefined).sort((a, b) => startOf(b) - startOf(a));
  const oldest = live.at(-1);
  const idle = folders.find((each) => !live.includes(each) && (!oldest || changedAt(each.journal) > startOf(oldest)));
  const [first = latest, ...rest] = idle ? [...live, idle] : live;
  return { live, idle, all: [first, ...rest] };
}

/** For what only looks. */
export const runToWatch = async (commonDir: string, run: string | undefined): Promise<RunFolder> =>
  (await runsInPlay(commonDir, run)).all[0];

/** For what must own the run. If only live ones are in play, the claim then says so. */
export async function runToOwn(commonDir: string, run: string | undefined): Promise<RunFolder> {
  const { idle, all } = await runsInPlay(commonDir, run);
  return idle ?? all[0];
}
