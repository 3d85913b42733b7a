import { sizeOf, unlessUnreadable } from "../../host/files/fs.ts";
import type { Repository } from "../../host/git/repository.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Header } from "../../protocols/journal/events.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { dollars, oneLine, tally } from "../../protocols/text.ts";
import { readHeader, replayJournal } from "../../state/journal.ts";
import { branchTip } from "../../state/runs/branches.ts";
import { listRunFolders, type RunFolder } from "../../state/runs/folder.ts";
import { liveOwner } from "../../state/runs/owner.ts";
import { readSnapshot } from "../../state/runs/read-status.ts";
import { statusOf } from "../../state/status.ts";
import type { BuildRequest } from "./request.ts";

const MAX_NAMED = 5;
/** A goal counts as mended if at most this share of it differs. */
const MENDED_SHARE = 0.2;
const MAX_EDITS = 400;

/** The status of a run that has been paid for and can go on. Deleting its branch gives a run up. */
async function unfinished(repository: Repository, folder: RunFolder): Promise<RunStatus | undefined> {
  const snapshot = readSnapshot(folder);
  if (snapshot?.journalBytes === sizeOf(folder.journal) && snapshot.status.state === "finished") return undefined;
  const state = unlessUnreadable(() => replayJournal(folder).state);
  if (!state || state.requests === 0 || state.outcome?.state === "finished") return undefined;
  if (state.branchAt && !(await branchTip(repository, state.header.branch))) return undefined;
  const status = statusOf(state, folder.path, false);
  return (await liveOwner(folder)) ? { ...status, state: "running" } : status;
}

const standing = ({ state, features, spendUsd }: RunStatus): string =>
  `${state} (${features.length > 0 ? tally(features) : "no plan yet"}, ${dollars(spendUsd)} spent)`;

const wayOn = ({ run, state }: RunStatus): string => `coppice ${state === "running" ? "watch" : "resume"} --run ${run}`;

async function isEarlierVersion(header: Header, { file, goal, key }: BuildRequest): Promise<boolean> {
  if (header.file && file) return header.file === file;
  if (!header.source.startsWith("goal:") || !key.startsWith("goal:")) return false;
  if (goal.startsWith(header.goal) || header.goal.startsWith(goal)) return true;
  const maxEditLength = Math.min(MAX_EDITS, Math.floor(goal.length * MENDED_SHARE));
  return (await import("diff")).diffChars(header.goal, goal, { maxEditLength }) !== undefined;
}

/** Refuses to pay again for what an unfinished run is about, unless the user has named another branch. */
export async function requireNoEarlierVersion(
  repository: Repository,
  request: BuildRequest,
  branch: string | undefined,
  freeBranch: string,
): Promise<void> {
  // A plan's file may change under its run, and costs nothing to read.
  for (const folder of request.plan ? [] : listRunFolders(repository.commonDir)) {
    const header = readHeader(folder);
    if (!header || !(branch === undefined ? await isEarlierVersion(header, request) : branch === header.branch))
      continue;
    // Only the latest counts: the user has moved on from those before it.
    const status = await unfinished(repository, folder);
    if (!status) return;
    const tell = `coppice tell ${status.features.length > 0 ? "lead" : "initializer"} "<what changed>" --run ${folder.id}`;
    const what = branch === undefined ? `an earlier version of ${request.file ?? "this goal"}` : "other input";
    throw new Refusal(
      [
        `The run ${folder.id} builds ${header.branch} from ${what}, and is ${standing(status)}.`,
        `To go on with it: ${wayOn(status)}`,
        `If the change matters to it, first: ${tell}`,
        `To plan and pay afresh, run this command with: --branch ${freeBranch}`,
      ].join("\n"),
    );
  }
}

/** What to tell someone who starts the run `id` beside unfinished ones. */
export async function unfinishedNotices(repository: Repository, id: string): Promise<string[]> {
  const notices: string[] = [];
  for (const folder of listRunFolders(repository.commonDir)) {
    const status = folder.id !== id && (await unfinished(repository, folder));
    if (!status) continue;
    if (notices.length === MAX_NAMED) return [...notices, "More runs are unfinished. See them with: coppice runs"];
    notices.push(`The run ${status.run}, "${oneLine(status.goal, 60)}", is ${standing(status)}: ${wayOn(status)}`);
  }
  return notices;
}
