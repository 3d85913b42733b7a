import type { GatePass } from "../../protocols/journal/evidence.ts";
import { dependantsOf } from "../holds.ts";
import { type FeatureState, type Landing, landedChanges, type RunState, withFeature } from "../run-state.ts";
import { leaveGate, leaveQueue } from "./queue.ts";

function markDropped(state: RunState, ids: readonly string[]): RunState {
  const dropped = {
    phase: "dropped",
    landed: undefined,
    revision: undefined,
    earlierWarnings: undefined,
    failure: undefined,
    baseGone: true,
  } as const;
  return ids.reduce<RunState>((next, id) => withFeature(leaveGate(next, id), id, dropped), {
    ...state,
    dropping: undefined,
  });
}

/** Nothing that has landed changes until the result has been rebuilt without it and has passed the gate. */
export function drop(state: RunState, id: string): RunState {
  const ids = [id, ...dependantsOf(state, id)];
  const next = { ...state, failedDrop: undefined };
  if (!state.history.some(({ feature }) => ids.includes(feature))) return markDropped(next, ids);
  const jobs = state.jobs.filter(({ kind }) => kind !== "stack" && kind !== "audit");
  return { ...leaveQueue({ ...next, jobs }, state.queue[0]?.feature ?? ""), dropping: ids };
}

/** The run as it is once the landings that stay have become `commits`. `trial` is of the new tip. */
export function rebuilt(
  state: RunState,
  without: readonly string[],
  commits: readonly string[],
  trial?: GatePass,
): RunState {
  const kept = state.history.filter(({ feature }) => !without.includes(feature));
  const stillThere = new Set([state.origin, ...commits]);
  const history = kept.map(
    (old, i): Landing => ({
      feature: old.feature,
      parent: commits[i - 1] ?? state.origin,
      commit: commits[i] ?? old.commit,
      trial: (!stillThere.has(old.trial.commit) && trial) || old.trial,
    }),
  );
  const moved = new Map(kept.map(({ commit }, i) => [commit, commits[i] ?? commit]));
  const latest = new Map(history.map((landing) => [landing.feature, landing]));
  const features = state.features.map((feature): FeatureState => {
    const landing = feature.landed && latest.get(feature.spec.id);
    if (landing) return { ...feature, landed: { commit: landing.commit, trial: landing.trial } };
    // A retry starts from what had landed. `clean` may have let go of what was handed in.
    if (feature.landed) return { ...feature, saved: landedChanges(state, feature.spec.id).at(-1) };
    return feature.base && !stillThere.has(feature.base) ? { ...feature, baseGone: true } : feature;
  });
  const permits = state.permits.flatMap((permit) => {
    const commit = moved.get(permit.commit);
    return commit ? [{ ...permit, commit }] : [];
  });
  const tip = commits.at(-1) ?? state.origin;
  const reference = history.at(-1)?.trial ?? state.baseline;
  return markDropped({ ...state, features, history, permits, tip, reference, closingNote: undefined }, without);
}
