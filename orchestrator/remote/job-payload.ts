import { basename } from "node:path";
import type { Repository } from "../../host/git/repository.ts";
import type { Job } from "../../protocols/journal/decisions.ts";
import type { Message } from "../../protocols/message.ts";
import type { LANES, Piece } from "../../protocols/remote.ts";
import type { SettingsInput } from "../../protocols/settings/settings.ts";
import type { FeatureState } from "../../state/feature-state.ts";
import { findFeature, type RunState } from "../../state/run-state.ts";
import { branchTip, featureBranch } from "../../state/runs/branches.ts";
import type { Guidance } from "../agents/guidance.ts";
import type { Resources } from "../engine/create-context.ts";
import { readPiece } from "./file-pieces.ts";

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
export interface JobPayload {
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
export interface CoordinatorReply {
  claim: string;
  n: number;
  news?: { isStopping: boolean; spendUsd: number; feature?: FeatureState; inbox: Piece[] };
  payload?: JobPayload;
  sent?: Message[];
  objection?: string;
}

/** The names under which a job's workers keep their transcripts and branches. */
export const workersOf = (job: RemoteJob): string[] =>
  job.kind === "attempt"
    ? [job.feature, ...Array.from({ length: job.entrants ?? 0 }, (_, i) => `${job.feature}+${i + 1}`)]
    : [];

/** Whether a file of the run is one that this job writes. */
export const belongsTo = (job: RemoteJob, id: number, path: string): boolean =>
  [`logs/${id}-`, ...workersOf(job).flatMap((worker) => [`agents/${worker}/`, `reviews/${worker}-choice-`])].some(
    (start) => path.startsWith(start),
  );

/** Of features other than its own, a job needs little. */
function slimFeature(feature: FeatureState): FeatureState {
  const { spec, submission } = feature;
  const tests = spec.tests && Object.fromEntries(Object.keys(spec.tests).map((path) => [path, ""]));
  const slim: FeatureState = {
    ...feature,
    ...(submission && { submission: { ...submission, summary: "" } }),
    ...{ finding: undefined, review: undefined, advice: undefined, earlier: undefined },
    spec: { ...spec, description: "", steps: undefined, tests },
  };
  if (slim.failure) return { ...slim, failure: { kind: slim.failure.kind, summary: "", files: slim.failure.files } };
  if (slim.phase !== "passed") return slim;
  const pass = { ...slim.landed.pass, checks: [], steps: [], asTheyStood: [] };
  return { ...slim, proof: { before: slim.proof.before }, landed: { ...slim.landed, pass } };
}

export async function commitsFor(
  repository: Repository,
  state: RunState,
  job: RemoteJob,
): Promise<Pick<JobPayload, "branches"> & { commits: string[] }> {
  const branches: JobPayload["branches"] = [];
  for (const branch of workersOf(job)
    .slice(1)
    .map((worker) => featureBranch(state.header, worker))) {
    const commit = await branchTip(repository, branch);
    if (commit) branches.push([branch, commit]);
  }
  const own = "feature" in job ? findFeature(state, job.feature)?.saved?.commit : job.commit;
  const all = [state.tip, own, job.kind === "attempt" ? job.base : undefined, ...branches.map(([, commit]) => commit)];
  return { commits: [...new Set(all.flatMap((commit) => commit ?? []))], branches };
}

/** `state` is the run as the job found it. */
export function payloadFor(
  { folder, settings, facts: { guidance }, repository }: Resources,
  { positions: _, ...state }: RunState,
  job: RemoteJob,
): Omit<JobPayload, "remote" | "namespace" | "commits" | "branches"> {
  const own = "feature" in job ? job.feature : undefined;
  const plan = job.kind === "attempt" ? [folder.plan, folder.init, folder.progress].map((path) => basename(path)) : [];
  const paths = [
    state.baseline?.results,
    state.reference?.results,
    ...plan,
    ...workersOf(job).map((worker) => `agents/${worker}/transcript.jsonl`),
  ];
  return {
    job,
    state: {
      ...state,
      header: { ...state.header, tasks: undefined },
      flags: {},
      history: [],
      features: state.features.map((feature) => (feature.spec.id === own ? feature : slimFeature(feature))),
    },
    settings: Object.fromEntries(Object.entries(settings).filter(([name]) => name in SHARED_SETTINGS)),
    guidance,
    pieces: [...new Set(paths)].flatMap((path) => (path ? readPiece(folder, path) : [])),
    name: basename(repository.root),
  };
}
