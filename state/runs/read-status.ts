import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { readIfPresent, sizeOf, unlessUnreadable } from "../../host/files/fs.ts";
import { usablePath } from "../../host/processes/search-path.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { runToWatch } from "./choose.ts";
import { listRunFolders, type RunFolder } from "./folder.ts";
import { liveOwner } from "./owner.ts";

// `coppice status` is often polled, so this file loads next to nothing, not even execa or simple-git,
// unless the journal must be replayed.

export interface RunChoice {
  /** Any folder in the repository. The default is the current one. */
  cwd?: string;
  /** A run's id. The default is the live run, or else the one that was last active. */
  run?: string;
}

export interface StatusSnapshot {
  journalBytes: number;
  status: RunStatus;
}

function askGit(cwd: string, args: readonly string[]): string {
  // As for a run, the folder decides and not what a hook has left in the environment.
  const { GIT_DIR, GIT_COMMON_DIR, GIT_WORK_TREE, ...inherited } = process.env;
  const env = { ...inherited, PATH: usablePath() };
  const output = execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] });
  return output.replace(/\n$/, "");
}

export function commonDirOf(cwd = process.cwd()): string {
  try {
    return askGit(cwd, ["rev-parse", "--path-format=absolute", "--git-common-dir"]);
  } catch {
    throw new Refusal(`${cwd} is not in a git repository. Go to the one that the run was started in.`);
  }
}

/** It is only a cache of the journal, so one that is damaged is passed over. */
export const readSnapshot = (folder: RunFolder): StatusSnapshot | undefined =>
  unlessUnreadable(() => JSON.parse(readIfPresent(folder.status) ?? ""));

async function readStatusOf(folder: RunFolder): Promise<RunStatus> {
  const isLive = (await liveOwner(folder)) !== undefined;
  const snapshot = readSnapshot(folder);
  let status = isLive || snapshot?.journalBytes === sizeOf(folder.journal) ? snapshot?.status : undefined;
  if (!status) {
    const [{ replayJournal }, { statusOf }] = await Promise.all([import("../journal.ts"), import("../status.ts")]);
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

/** Where the result has been merged, by Coppice or by hand. Git is asked closely only if a branch has moved. */
async function findMerge(cwd: string, run: RunStatus): Promise<string | undefined> {
  const { base, tip, baseBranch, acceptedInto } = run;
  const heads = baseBranch ? ["HEAD", `refs/heads/${baseBranch}`] : ["HEAD"];
  if (run.state === "running" || tip === base) return acceptedInto;
  if (!acceptedInto && !askGit(cwd, ["rev-list", "-1", "--ignore-missing", ...heads, `^${base}`, "--"]))
    return undefined;
  const { withRepository } = await import("../../host/git/repository.ts");
  const { mergedInto } = await import("./merged.ts");
  return withRepository(cwd, (repository) => mergedInto(repository, run));
}

/** The state of a run, live or not. While it is live, this can lag by a second or two. */
export async function status({ cwd = process.cwd(), run }: RunChoice = {}): Promise<RunStatus> {
  const found = await readStatusOf(await runToWatch(commonDirOf(cwd), run));
  // A run outlives its commits, and can be read where nothing can be written.
  return { ...found, acceptedInto: await findMerge(resolve(cwd), found).catch(() => found.acceptedInto) };
}

/** The repository's runs, the most recently active first. */
export async function runs({ cwd }: Pick<RunChoice, "cwd"> = {}): Promise<RunStatus[]> {
  return Promise.all(listRunFolders(commonDirOf(cwd)).map(readStatusOf));
}
