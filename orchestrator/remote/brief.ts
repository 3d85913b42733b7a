import { basename } from "node:path";
import type { Job } from "../../protocols/commands.ts";
import type { Message } from "../../protocols/message.ts";
import type { LANES, Piece } from "../../protocols/queue.ts";
import type { SettingsInput } from "../../protocols/settings.ts";
import { branchTip, featureBranch } from "../../state/branches.ts";
import { type FeatureState, findFeature, type RunState } from "../../state/run-state.ts";
import type { RunContext } from "../context.ts";
import type { Guidance } from "../guidance.ts";
import { readPiece } from "./pieces.ts";

export type RemoteJob = Extract<Job, { kind: keyof typeof LANES }>;

export const SHARED_SETTINGS = {
  models: true,
  fallbackModel: true,
  prices: true,
  contextTokens: true,
  gateSeconds: true,
  traceContent: true,
} as const;

/** All that a machine needs for one job. It holds no secret, and no setting that would open that machine's sandbox. */
export interface Brief {
  job: RemoteJob;
  state: Omit<RunState, "positions">;
  settings: SettingsInput;
  guidance: Guidance;
  pieces: Piece[];
  /** The checkout's name, which worktrees take. */
  name: string;
  remote: string;
  namespace: string;
  /** Each commit that the job needs, and its ref on the remote. */
  commits: [commit: string, ref: string][];
  /** Where the entrants of a race had got to. */
  branches: [branch: string, commit: string][];
}

/** From the coordinator to a machine. With nothing but `claim` and `n`, the job is no longer that machine's. */
export interface Answer {
  claim: string;
  n: number;
  news?: { recalled: boolean; spendUsd: number; feature?: FeatureState; inbox: Piece[] };
  brief?: Brief;
  sent?: Message[];
  objection?: string;
}

/** The names under which a job's workers keep their transcripts and branches. */
export const seatsOf = (job: RemoteJob): string[] =>
  job.kind === "attempt"
    ? [job.feature, ...Array.from({ length: job.entrants ?? 0 }, (_, i) => `${job.feature}+${i + 1}`)]
    : [];

/** Whether a file of the run is one that this job writes. */
export const belongsTo = (job: RemoteJob, id: number, path: string): boolean =>
  [`logs/${id}-`, ...seatsOf(job).flatMap((seat) => [`agents/${seat}/`, `reviews/${seat}-choice-`])].some((start) =>
    path.startsWith(start),
  );

/** Of features other than its own, a job needs little. */
function inBrief({
  spec,
  submission,
  landed,
  failure,
  finding,
  proof,
  review,
  advice,
  earlierSummary,
  ...rest
}: FeatureState): FeatureState {
  const tests = spec.tests && Object.fromEntries(Object.keys(spec.tests).map((path) => [path, ""]));
  return {
    ...rest,
    spec: { ...spec, description: "", steps: undefined, tests },
    submission: submission && { ...submission, summary: "" },
    landed: landed && { ...landed, trial: { ...landed.trial, checks: [], steps: [], asTheyStood: [] } },
  };
}

export async function commitsFor(
  { repository, state }: RunContext,
  job: RemoteJob,
): Promise<Pick<Brief, "branches"> & { commits: string[] }> {
  const branches: Brief["branches"] = [];
  for (const branch of seatsOf(job)
    .slice(1)
    .map((seat) => featureBranch(state.header, seat))) {
    const commit = await branchTip(repository, branch);
    if (commit) branches.push([branch, commit]);
  }
  const own = "feature" in job ? findFeature(state, job.feature)?.saved?.commit : job.commit;
  const all = [state.tip, own, job.kind === "attempt" ? job.base : undefined, ...branches.map(([, commit]) => commit)];
  return { commits: [...new Set(all.flatMap((commit) => commit ?? []))], branches };
}

/** `state` is the run as the job found it. */
export function briefFor(
  { folder, settings, guidance, repository }: RunContext,
  { positions: _, ...state }: RunState,
  job: RemoteJob,
): Omit<Brief, "remote" | "namespace" | "commits" | "branches"> {
  const own = "feature" in job ? job.feature : undefined;
  const plan = job.kind === "attempt" ? [folder.plan, folder.init, folder.progress].map((path) => basename(path)) : [];
  const paths = [
    state.baseline?.results,
    state.reference?.results,
    ...plan,
    ...seatsOf(job).map((seat) => `agents/${seat}/transcript.jsonl`),
  ];
  return {
    job,
    state: {
      ...state,
      header: { ...state.header, tasks: undefined },
      flags: {},
      history: [],
      features: state.features.map((feature) => (feature.spec.id === own ? feature : inBrief(feature))),
    },
    settings: Object.fromEntries(Object.entries(settings).filter(([name]) => name in SHARED_SETTINGS)),
    guidance,
    pieces: [...new Set(paths)].flatMap((path) => (path ? readPiece(folder, path) : [])),
    name: basename(repository.root),
  };
}
