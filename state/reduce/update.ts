import type { Updated } from "../../protocols/journal/events.ts";
import { list, paragraphs } from "../../protocols/text.ts";
import type { FeatureState } from "../feature-state.ts";
import { featureOf, type RunState, withFeature } from "../run-state.ts";
import { spareAttempts } from "./plan.ts";
import { leaveQueue } from "./queue.ts";

type Carried = Updated["carried"][number];

function handInAgain(feature: FeatureState, { saved, conflicts }: Carried): FeatureState {
  if (conflicts.length > 0) {
    const task = `Your commits were made into one, and conflict markers are left in ${list(conflicts, 30)}. Keep your later change, and remove the markers.`;
    const advice = paragraphs(feature.advice, task);
    return { ...feature, phase: "pending", isMidAttempt: false, round: feature.round + 1, advice };
  }
  if (feature.phase !== "passed") return feature;
  // With nothing left to apply, its check is not proved again: it passes on the base.
  return { ...feature, phase: "submitted", baseGone: saved.base !== saved.commit, failedBefore: undefined };
}

/** The result starts again from the new base, and each feature that had landed goes back into the gate. */
export function updated(before: RunState, { base, baseBranch, baseline, carried }: Updated): RunState {
  const state = leaveQueue(before, before.queue[0]?.feature ?? "");
  const moved: RunState = {
    ...state,
    base,
    baseBranch,
    origin: baseline.commit,
    tip: baseline.commit,
    baseline,
    reference: baseline,
    flaky: [...new Set([...state.flaky, ...baseline.flaky])],
    history: [],
    permits: [],
    accepted: undefined,
    failedDrop: undefined,
    audit: { activeMs: state.activeMs },
    features: state.features.map((feature) => (feature.base ? { ...feature, baseGone: true } : feature)),
    outcome: { state: "paused", reason: "An update is not finished. Go on with: coppice resume" },
  };
  return carried.reduce((next, each, place) => {
    const feature = featureOf(next, each.feature);
    const own = new Set(state.history.flatMap((landing) => (landing.feature === each.feature ? [landing.commit] : [])));
    const allowed = state.permits.filter(({ commit, edited }) => own.has(commit) && edited.length > 0);
    const carriedOver = {
      ...feature,
      ...(each.submission && { submission: each.submission }),
      saved: each.saved,
      approved: [...new Set([...feature.approved, ...allowed.flatMap((permit) => permit.approved)])],
      merged: [...feature.merged, ...each.merged],
      // Each was built on those that landed before it, whatever the plan says, so they are stacked in that order.
      chain: state.features.length + carried.length - place,
      conflicts: 0,
      extraAttempts: spareAttempts(state, feature),
    };
    return withFeature(next, handInAgain(carriedOver, each));
  }, moved);
}
