import type { Decision, Job } from "../../protocols/journal/decisions.ts";
import type { Failure } from "../../protocols/journal/evidence.ts";
import { featureCapReached, proverCount } from "../../state/caps.ts";
import { costsAttempt, type FeatureState, isHandedIn } from "../../state/feature-state.ts";
import { gatedIds, onHold } from "../../state/holds.ts";
import type { RunState } from "../../state/run-state.ts";

const MAX_REGRESSIONS = 2;

const isExcused = ({ baseGone }: FeatureState, { kind }: Failure): boolean => kind === "conflict" && baseGone;

function destination({ limits }: RunState, feature: FeatureState, failure: Failure): "pending" | "failed" | "held" {
  const used = feature.failedAttempts + Number(costsAttempt(feature, failure));
  const hasAttemptsLeft = used < limits.attempts + feature.extraAttempts;
  switch (failure.kind) {
    case "gave_up":
    case "limit":
      return "failed";
    case "conflict":
      return isExcused(feature, failure) || feature.conflicts < limits.conflicts ? "pending" : "failed";
    case "regressed":
      return feature.regressions < MAX_REGRESSIONS ? "pending" : "failed";
    // The worker hears of it once. If it stands by the change, a person decides.
    case "changed_tests":
      return hasAttemptsLeft && feature.failedBefore !== "changed_tests" ? "pending" : "held";
    default:
      return hasAttemptsLeft ? "pending" : "failed";
  }
}

function openFailure(state: RunState, feature: FeatureState): Failure | undefined {
  const { spec, phase, failure, review, revision, submission } = feature;
  if (phase === "rejected") return failure;
  if (phase === "suspect") {
    const { behind } = feature;
    // Held work may never land, so a conflict with it is worth mending only for what cannot land without it.
    if (failure.kind === "conflict" && !spec.dependsOn.includes(behind)) return undefined;
    // What is ahead of it will not land tonight, so it is enough that it has passed.
    return gatedIds(state).has(behind) && onHold(state).has(behind) ? failure : undefined;
  }
  if (phase === "submitted" && revision && submission.files.length === 0)
    return { kind: "no_change", summary: "Nothing was changed." };
  if (!isHandedIn(feature) || review?.approve !== false) return undefined;
  const output = review.findings.map((finding) => `- ${finding}`).join("\n");
  return { kind: "review", summary: "The reviewer asked for changes.", output };
}

/** Sends one feature that failed back to its worker, on to the lead, or to the human. */
export function routeFailure(state: RunState): Decision | undefined {
  for (const feature of state.features) {
    const { id } = feature.spec;
    const failure = openFailure(state, feature);
    if (failure) {
      const excused = isExcused(feature, failure) || undefined;
      return { type: "send_back", feature: id, failure, to: destination(state, feature, failure), excused };
    }
    if (feature.phase === "failed" && feature.failure.kind === "limit" && !featureCapReached(state, feature)) {
      const raised: Failure = { kind: "limit", summary: "The limit that stopped you has been raised." };
      return { type: "send_back", feature: id, failure: raised, to: "pending" };
    }
  }
  return undefined;
}

/** Each submission's check is run without the change, and then a reviewer reads it. Neither depends on the queue. */
export function startProofsAndReviews(state: RunState): Job[] {
  const busy = new Set<string>();
  const free = { prove: proverCount(state.limits), review: Math.max(4, state.limits.workers) };
  for (const job of state.jobs) {
    if (job.kind !== "prove" && job.kind !== "review") continue;
    busy.add(job.feature);
    free[job.kind]--;
  }
  const places = new Map(state.queue.map(({ feature }, place) => [feature, place]));
  const placeOf = ({ spec }: FeatureState): number => places.get(spec.id) ?? places.size;
  return state.features
    .filter((feature) => isHandedIn(feature) && !(feature.proof && feature.review) && !busy.has(feature.spec.id))
    .sort((a, b) => placeOf(a) - placeOf(b))
    .flatMap(({ spec, proof }) => {
      const kind = proof ? "review" : "prove";
      return free[kind]-- > 0 ? [{ kind, feature: spec.id }] : [];
    });
}
