import { execFileSync } from "node:child_process";
import { Refusal } from "../protocols/errors.ts";
import type { RunStatus } from "../protocols/status.ts";
import { list } from "../protocols/text.ts";
import { readIfPresent, sizeOf } from "./files.ts";
import { liveOwner } from "./owner.ts";
import { listRunFolders, type RunFolder } from "./run-folder.ts";
import { usablePath } from "./search-path.ts";

// `coppice status` is often polled, so this file loads next to nothing unless the journal must be replayed.

export interface RunChoice {
  /** Any folder in the repository. The default is the current one. */
  cwd?: string;
  /** A run's id. The default is the run that was last active. */
  run?: string;
}

export interface StatusSnapshot {
  journalBytes: number;
  status: RunStatus;
}

export function commonDirOf(cwd = process.cwd()): string {
  try {
    const args = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
    // As for a run, the folder decides and not what a hook has left in the environment.
    const env = {
      ...process.env,
      PATH: usablePath(),
      GIT_DIR: undefined,
      GIT_COMMON_DIR: undefined,
      GIT_WORK_TREE: undefined,
    };
    return execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).replace(
      /\n$/,
      "",
    );
  } catch {
    throw new Refusal(`${cwd} is not in a git repository. Go to the one that the run was started in.`);
  }
}

export function chooseRun(commonDir: string, run: string | undefined): RunFolder {
  const folders = listRunFolders(commonDir);
  const folder = folders.find(({ id }) => run === undefined || id === run);
  if (folder) return folder;
  if (folders.length === 0) throw new Refusal('This repository has no runs yet. Start one with: coppice run "<goal>"');
  throw new Refusal(`There is no run "${run}". Known: ${list(folders.map(({ id }) => id))}.`);
}

function readSnapshot(folder: RunFolder): StatusSnapshot | undefined {
  try {
    return JSON.parse(readIfPresent(folder.status) ?? "");
  } catch {
    return undefined; // It is only a cache of the journal.
  }
}

async function readStatusOf(folder: RunFolder): Promise<RunStatus> {
  const isLive = (await liveOwner(folder)) !== undefined;
  const snapshot = readSnapshot(folder);
  let status = isLive || snapshot?.journalBytes === sizeOf(folder.journal) ? snapshot?.status : undefined;
  if (!status) {
    const [{ replayJournal }, { statusOf }] = await Promise.all([import("./journal.ts"), import("./status.ts")]);
    status = statusOf(replayJournal(folder).state, folder.path);
  }
  const { running = [], ...lasting } = status;
  return {
    ...lasting,
    ...(isLive && status.state === "running" && { running }),
    folder: folder.path,
    state: status.state === "running" && !isLive ? "interrupted" : status.state,
  };
}

/** The state of a run, live or not. While it is live, this can lag by a second or two. */
export async function status({ cwd, run }: RunChoice = {}): Promise<RunStatus> {
  return readStatusOf(chooseRun(commonDirOf(cwd), run));
}

/** The repository's runs, the most recently active first. */
export async function runs({ cwd }: Pick<RunChoice, "cwd"> = {}): Promise<RunStatus[]> {
  return Promise.all(listRunFolders(commonDirOf(cwd)).map(readStatusOf));
}
