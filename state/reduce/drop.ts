import type { GatePass } from "../../protocols/journal/evidence.ts";
import type { FeatureState } from "../feature-state.ts";
import { dependantsOf } from "../holds.ts";
import { type Landing, landedChanges, type RunState } from "../run-state.ts";
import { leaveGate, leaveQueue } from "./queue.ts";

function markDropped(state: RunState, ids: readonly string[]): RunState {
  const mark = (feature: FeatureState): FeatureState => ({
    ...feature,
    phase: "dropped",
    // A retry starts from what had landed. `clean` may have let go of what was handed in.
    saved: feature.phase === "passed" ? landedChanges(state, feature.spec.id).at(-1) : feature.saved,
    revision: undefined,
    earlier: feature.earlier && { summary: feature.earlier.summary },
    failure: undefined,
    baseGone: true,
  });
  const features = state.features.map((feature) => (ids.includes(feature.spec.id) ? mark(feature) : feature));
  return ids.reduce<RunState>(leaveGate, { ...state, features, dropping: undefined });
}

/** Nothing that has landed changes until the result has been rebuilt without it and has passed the gate. */
export function drop(state: RunState, id: string): RunState {
  const ids = [id, ...dependantsOf(state, id)];
  const next = { ...state, failedDrop: undefined };
  if (!state.history.some(({ feature }) => ids.includes(feature))) return markDropped(next, ids);
  const jobs = state.jobs.filter(({ kind }) => kind !== "stack" && kind !== "audit");
  return { ...leaveQueue({ ...next, jobs }, state.queue[0]?.feature ?? ""), dropping: ids };
}

/** The run as it is once the landings that stay have become `commits`. `pass` is of the new tip. */
export function rebuilt(
  state: RunState,
  without: readonly string[],
  commits: readonly string[],
  pass?: GatePass,
): RunState {
  const kept = state.history.filter(({ feature }) => !without.includes(feature));
  const stillThere = new Set([state.origin, ...commits]);
  const history = kept.map(
    (old, i): Landing => ({
      feature: old.feature,
      parent: commits[i - 1] ?? state.origin,
      commit: commits[i] ?? old.commit,
      pass: (!stillThere.has(old.pass.commit) && pass) || old.pass,
    }),
  );
  const moved = new Map(kept.map(({ commit }, i) => [commit, commits[i] ?? commit]));
  const latest = new Map(history.map((landing) => [landing.feature, landing]));
  const next = markDropped(state, without);
  const features = next.features.map((feature): FeatureState => {
    const landing = latest.get(feature.spec.id);
    if (landing && feature.phase === "passed") return { ...feature, landed: landing };
    return feature.base && !stillThere.has(feature.base) ? { ...feature, baseGone: true } : feature;
  });
  const permits = state.permits.flatMap((permit) => {
    const commit = moved.get(permit.commit);
    return commit ? [{ ...permit, commit }] : [];
  });
  const tip = commits.at(-1) ?? state.origin;
  const reference = history.at(-1)?.pass ?? state.baseline;
  return { ...next, features, history, permits, tip, reference, closingNote: undefined };
}
