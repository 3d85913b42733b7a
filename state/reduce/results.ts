import type { JobResult } from "../../protocols/journal/events.ts";
import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import { findFeature, type RunningJob, type RunState, withFeature } from "../run-state.ts";
import { rebuilt } from "./drop.ts";
import { afresh, withPlan } from "./plan.ts";
import { landed, reject, stacked, withVerdict } from "./queue.ts";

const withFlakes = (state: RunState, { flaky }: GatePass): RunState =>
  flaky.length === 0 ? state : { ...state, flaky: [...new Set([...state.flaky, ...flaky])] };

const withBaseline = (state: RunState, baseline: GatePass): RunState =>
  withFlakes({ ...state, baseline, reference: baseline }, baseline);

function afterAttempt(state: RunState, id: string, result: JobResult): RunState {
  const feature = findFeature(state, id);
  if (!feature) return state;
  const { review, submission: previous, approved } = feature;
  const next = withFeature(state, id, { saved: ("saved" in result && result.saved) || feature.saved });
  if (feature.phase !== "working") return next;
  if (result.type === "failed") return reject(next, id, result.failure);
  if (result.type !== "submitted") return withFeature(next, id, { phase: "pending" });
  const { submission } = result;
  const isUnchanged = previous?.digest === submission.digest;
  return withFeature(next, id, {
    phase: "submitted",
    submission,
    midAttempt: false,
    doubted: undefined,
    failure: undefined,
    proof: feature.revision?.proof,
    review: review?.digest === submission.digest ? review : undefined,
    approved: isUnchanged ? approved : undefined,
    // If the same change passes now, that is luck.
    watched: feature.watched || (isUnchanged && ["check", "suite"].includes(feature.failure?.kind ?? "")),
  });
}

function afterFailedTrial(state: RunState, job: RunningJob & { kind: "trial" }, failure: Failure): RunState {
  const watched = failure.kind === "flaky" ? job.features : [];
  const next = watched.reduce((current, id) => withFeature(current, id, { watched: true }), state);
  return withVerdict(withFeature(next, failure.feature ?? "", { doubted: true }), job, { failure });
}

function reopen(state: RunState, { feature: id, failure }: { feature: string; failure: Failure }): RunState {
  const feature = findFeature(state, id);
  if (feature?.phase !== "passed") return state;
  return withFeature(state, id, { ...afresh(feature), phase: "rejected", failure });
}

export function afterJob(state: RunState, job: RunningJob, result: JobResult): RunState {
  if (job.kind === "attempt") return afterAttempt(state, job.feature, result);
  if (result.type === "planned") {
    const { commit } = result.baseline;
    return withBaseline({ ...withPlan(state, result.plan), origin: commit, tip: commit }, result.baseline);
  }
  if (result.type === "baselined") return withBaseline(state, result.baseline);
  if (job.kind === "branch" && result.type === "branched") return { ...state, branchAt: job.commit };
  if (job.kind === "rebuild") {
    if (result.type === "rebuilt") return rebuilt(state, job.without, result.commits, result.trial);
    if (result.type === "failed") return { ...state, dropping: undefined, failedDrop: result.failure };
  }
  if (result.type === "stacked") return stacked(state, result);
  if (job.kind === "prove" || job.kind === "review") {
    if (result.type === "failed") return reject(state, job.feature, result.failure);
    if (result.type === "proved") return withFeature(state, job.feature, { proof: result.proof });
    if (result.type === "reviewed") return withFeature(state, job.feature, { review: result.review });
  }
  if (job.kind === "trial") {
    if (result.type === "failed") return afterFailedTrial(state, job, result.failure);
    if (result.type === "tried") return withVerdict(withFlakes(state, result.trial), job, { passed: result.trial });
  }
  if (job.kind === "land") {
    if (result.type === "landed") return landed(state, job);
    if (result.type === "outdated") return withVerdict(state, job, { passed: undefined });
  }
  if (job.kind === "audit" && result.type === "audited") {
    const broken = new Set(result.broken.map(({ feature }) => feature));
    const earlier = state.audit.commit === job.commit ? (state.audit.features ?? []) : [];
    const features = [...earlier, ...job.features.filter((id) => !broken.has(id))];
    const next = { ...state, audit: { commit: job.commit, features, activeMs: state.activeMs } };
    return job.early ? next : result.broken.reduce(reopen, next);
  }
  if (job.kind === "lead" && result.type === "led") {
    // Starting the closing turn set an empty note. Any change since has cleared it, and calls for another turn.
    const isLastWord = job.closing && state.closingNote !== undefined;
    const leadReasons = state.leadReasons.slice(job.reasons.length);
    return { ...state, leadReasons, leadWakes: state.leadWakes + 1, closingNote: isLastWord ? result.note : undefined };
  }
  return job.kind === "lead" ? { ...state, closingNote: undefined } : state;
}
