import type { Batch, JobOf } from "../../protocols/journal/decisions.ts";
import type { JobResult } from "../../protocols/journal/events.ts";
import type { Failure } from "../../protocols/journal/evidence.ts";
import { type FeatureState, type InPhase, permitOf } from "../feature-state.ts";
import { changeFeature, featureOf, type RunState, withFeature, withSaved } from "../run-state.ts";

const RATE_MEMORY = 0.95;

export const sameMembers = (a: { features: readonly string[] }, b: { features: readonly string[] }): boolean =>
  a.features[0] === b.features[0] && a.features.length === b.features.length;

/** Gate runs of batches that no longer exist are dropped, which cancels them. */
export function withBatches(state: RunState, batches: readonly Batch[]): RunState {
  const jobs = state.jobs.filter((job) => job.kind !== "trial" || batches.some((batch) => sameMembers(batch, job)));
  return { ...state, batches, jobs };
}

export function withVerdict(state: RunState, job: JobOf<"trial" | "land">, verdict: Partial<Batch>): RunState {
  const batches = state.batches.map((batch) => (sameMembers(batch, job) ? { ...batch, ...verdict } : batch));
  return { ...state, batches };
}

/** Takes a feature out of the queue. Those behind it were built on it, so they leave too, to be stacked again. */
export function leaveQueue(state: RunState, id: string): RunState {
  const position = state.queue.findIndex((candidate) => candidate.feature === id);
  const isVoid = (job: RunState["jobs"][number]): boolean =>
    job.kind === "stack" && (position >= 0 || job.features.includes(id));
  const jobs = state.jobs.filter((job) => !isVoid(job));
  if (position < 0) return { ...state, jobs };

  const gone = state.queue.slice(position);
  const goneIds = new Set(gone.map(({ feature }) => feature));
  const goneCommits = new Set(gone.filter(({ commit, parent }) => commit !== parent).map(({ commit }) => commit));
  const features = state.features.map((feature): FeatureState => {
    const isCleared = feature.phase === "suspect" && goneIds.has(feature.behind);
    const next: FeatureState = isCleared ? { ...feature, phase: "submitted", failure: undefined } : feature;
    return goneCommits.has(feature.base ?? "") ? { ...next, baseGone: true } : next;
  });
  const batches = state.batches.filter((batch) => !batch.features.some((member) => goneIds.has(member)));
  return withBatches({ ...state, jobs, features, queue: state.queue.slice(0, position) }, batches);
}

/** Ends all that the gate is doing for a feature. */
export function leaveGate(state: RunState, id: string): RunState {
  const jobs = state.jobs.filter((job) => !((job.kind === "prove" || job.kind === "review") && job.feature === id));
  return leaveQueue({ ...state, jobs }, id);
}

export const reject = (state: RunState, id: string, failure: Failure): RunState =>
  leaveGate(withFeature(state, { ...featureOf(state, id), phase: "rejected", failure }), id);

/** A held feature is not blamed for what other held work, which may never land, has in its way. */
function failWhileHeld(state: RunState, feature: InPhase<"held">, failure: Failure, isAlone: boolean): RunState {
  const { id } = feature.spec;
  if (isAlone && failure.kind !== "changed_tests") return reject(state, id, failure);
  const asked = feature.failure.files ?? [];
  const more = failure.kind === "changed_tests" ? (failure.files ?? []).filter((path) => !asked.includes(path)) : [];
  const change = more.length > 0 ? { failure: { ...failure, files: [...asked, ...more] } } : { isSetAside: true };
  return leaveQueue(withFeature(state, { ...feature, ...change }), id);
}

export function withdraw(state: RunState, id: string, failure?: Failure): RunState {
  if (!failure) return leaveQueue(state, id);
  const feature = featureOf(state, id);
  const behind = state.queue[state.queue.findIndex((candidate) => candidate.feature === id) - 1]?.feature;
  if (feature.phase === "held") return failWhileHeld(state, feature, failure, !behind);
  const counted = { ...state, failureRate: state.failureRate * RATE_MEMORY + (1 - RATE_MEMORY) };
  if (!behind || feature.phase !== "submitted") return reject(counted, id, failure);
  return leaveGate(withFeature(counted, { ...feature, phase: "suspect", failure, behind }), id);
}

export function stacked(state: RunState, { candidates, stopped }: Extract<JobResult, { type: "stacked" }>): RunState {
  let next = state;
  for (const { saved, ...candidate } of candidates) {
    const id = candidate.feature;
    next = changeFeature({ ...next, queue: [...next.queue, candidate] }, id, { repairing: [] });
    if (!saved) continue;
    // The work moved to another base, so what the check did on the old one no longer counts.
    const jobs = next.jobs.filter((job) => !(job.kind === "prove" && job.feature === id));
    const moved = { base: saved.base, baseGone: false, proof: featureOf(next, id).revision?.proof };
    next = changeFeature(withSaved({ ...next, jobs }, id, saved), id, moved);
  }
  if (!stopped) return next;
  const { failure, behind } = stopped;
  const feature = featureOf(next, stopped.feature);
  if (feature.phase === "held") return failWhileHeld(next, feature, failure, next.queue.length === 0);
  // What it conflicts with may never land. A review that is being paid for goes on meanwhile.
  return behind && feature.phase === "submitted" && next.queue.some((candidate) => candidate.feature === behind)
    ? withFeature(next, { ...feature, phase: "suspect", failure, behind })
    : reject(next, stopped.feature, failure);
}

export function landed(state: RunState, job: JobOf<"land">): RunState {
  const pass = state.batches[0]?.passed;
  if (!pass) throw new Error("Only a batch that passed can land.");
  const size = job.features.length;
  const commits = new Map(state.queue.slice(0, size).map(({ feature, commit }) => [feature, commit]));
  const features = state.features.map((feature): FeatureState => {
    const commit = commits.get(feature.spec.id);
    const { proof } = feature;
    if (commit && proof && feature.phase === "submitted")
      return { ...feature, phase: "passed", proof, revision: undefined, landed: { commit, pass } };
    return feature.phase === "suspect" && commits.has(feature.behind) ? { ...feature, phase: "rejected" } : feature;
  });
  return {
    ...state,
    features,
    tip: job.to,
    branchAt: job.to,
    history: [...state.history, ...state.queue.slice(0, size).map((candidate) => ({ ...candidate, pass }))],
    reference: pass,
    permits: [
      ...state.permits,
      ...[...commits].flatMap(([id, commit]) => permitOf(featureOf(state, id), commit)),
      ...(pass.adopted?.length ? [{ commit: job.to, edited: [], globs: [], approved: pass.adopted }] : []),
    ],
    queue: state.queue.slice(size),
    batches: state.batches.slice(1),
    failureRate: state.failureRate * RATE_MEMORY ** size,
    closingNote: undefined,
  };
}
