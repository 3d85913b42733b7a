import type { JobOf } from "../../protocols/journal/decisions.ts";
import type { JobResult } from "../../protocols/journal/events.ts";
import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import { type FeatureState, reopened } from "../feature-state.ts";
import { changeFeature, findFeature, type RunningJob, type RunState, withFeature, withSaved } from "../run-state.ts";
import { rebuilt } from "./drop.ts";
import { withPlan } from "./plan.ts";
import { landed, reject, stacked, withVerdict } from "./queue.ts";

const withFlakes = (state: RunState, { flaky }: GatePass): RunState =>
  flaky.length === 0 ? state : { ...state, flaky: [...new Set([...state.flaky, ...flaky])] };

const withBaseline = (state: RunState, baseline: GatePass): RunState =>
  withFlakes({ ...state, baseline, reference: baseline }, baseline);

function afterAttempt(before: RunState, id: string, result: JobResult): RunState {
  const state = "saved" in result && result.saved ? withSaved(before, id, result.saved) : before;
  const feature = findFeature(state, id);
  if (feature?.phase !== "working") return state;
  if (result.type === "failed") return reject(state, id, result.failure);
  if (result.type !== "submitted") return withFeature(state, { ...feature, phase: "pending", isMidAttempt: true });
  const { saved, submission } = result;
  const isUnchanged = feature.submission?.digest === submission.digest;
  // If the same change passes now, that is luck.
  const triesLuck = isUnchanged && ["check", "suite"].includes(feature.failure?.kind ?? "");
  return withFeature(state, {
    ...feature,
    phase: "submitted",
    saved,
    submission,
    failure: undefined,
    proof: feature.revision?.proof,
    review: feature.review?.digest === submission.digest ? feature.review : undefined,
    approved: isUnchanged ? feature.approved : [],
    unsteady: triesLuck || feature.unsteady === "all" ? "all" : "none",
  });
}

function afterFailedBatch(state: RunState, job: JobOf<"trial">, failure: Failure): RunState {
  const features = state.features.map((feature): FeatureState => {
    const { id } = feature.spec;
    if (failure.kind === "flaky" && job.features.includes(id)) return { ...feature, unsteady: "all" };
    // Its check failed in a batch, so one pass by itself would say little.
    return id === failure.feature && feature.unsteady === "none" ? { ...feature, unsteady: "check" } : feature;
  });
  return withVerdict({ ...state, features }, job, { failure });
}

function reopen(state: RunState, { feature: id, failure }: { feature: string; failure: Failure }): RunState {
  const feature = findFeature(state, id);
  return feature?.phase === "passed" ? withFeature(state, { ...reopened(feature), phase: "rejected", failure }) : state;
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
    if (result.type === "rebuilt") {
      const next = rebuilt(state, job.without, result.commits, result.trial);
      return (result.kept ?? []).reduce((current, { feature, saved }) => withSaved(current, feature, saved), next);
    }
    if (result.type === "failed") return { ...state, dropping: undefined, failedDrop: result.failure };
  }
  if (result.type === "stacked") return stacked(state, result);
  if (job.kind === "prove" || job.kind === "review") {
    if (result.type === "failed") return reject(state, job.feature, result.failure);
    if (result.type === "proved") return changeFeature(state, job.feature, { proof: result.proof });
    if (result.type === "reviewed") return changeFeature(state, job.feature, { review: result.review });
  }
  if (job.kind === "trial") {
    if (result.type === "failed") return afterFailedBatch(state, job, result.failure);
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
