import type { Action } from "../../protocols/journal/events.ts";
import { graphProblems, MAX_FEATURES } from "../../protocols/plan/plan.ts";
import { describeHold } from "../../protocols/report/attention.ts";
import { list } from "../../protocols/text/format.ts";
import { dependantsOf, heldChange, heldIds } from "../../state/holds.ts";
import { type FeatureState, findFeature, type RunState } from "../../state/run-state.ts";
import { featureCapReached } from "./caps.ts";

const MAX_RESCUES = 2;
const MIN_LEAD_FEATURES = 10;

function objectionToRetry(state: RunState, feature: FeatureState, by: "lead" | "human"): string | undefined {
  const { id } = feature.spec;
  if (feature.phase !== "failed" && !(by === "human" && (feature.phase === "held" || feature.phase === "dropped"))) {
    return `${id} is ${feature.phase}; only a feature that has failed can be retried or split.`;
  }
  if (by === "lead" && feature.rescues >= MAX_RESCUES) return `${id} has been retried or split ${MAX_RESCUES} times.`;
  return featureCapReached(state, feature);
}

function objectionToAdding(state: RunState, action: Extract<Action, { type: "added" }>): string | undefined {
  const { by, features, partsOf } = action;
  const byLead = state.features.filter(({ addedBy }) => addedBy === "lead").length;
  const allowed = Math.max(MIN_LEAD_FEATURES, state.features.length - byLead);
  if (by === "lead" && byLead + features.length > allowed) return `The lead may add ${allowed} features in all.`;
  if (by === "lead" && features.some(({ kind, changesTests, tests }) => kind || changesTests || tests)) {
    return "Only the human can grant kind, changesTests or tests.";
  }
  if (state.features.length + features.length > MAX_FEATURES) return `A run holds at most ${MAX_FEATURES} features.`;
  const parts = features.map(({ id }) => id);
  const specs = state.features.map(({ spec }) =>
    spec.id === partsOf ? { ...spec, dependsOn: [...spec.dependsOn, ...parts] } : spec,
  );
  const problem = graphProblems([...specs, ...features])[0];
  if (problem || partsOf === undefined) return problem;
  return objection(state, { type: "retried", by, feature: partsOf, advice: "" });
}

/** Why the lead or the human may not do this now, if there is a reason. The bounds here make every run end. */
export function objection(state: RunState, action: Action): string | undefined {
  if (action.type === "asked") return undefined;
  if (action.type === "answered") {
    const open = state.questions.map(({ id }) => id);
    return open.includes(action.id)
      ? undefined
      : `There is no open question "${action.id}". Open: ${list(open) || "none"}.`;
  }
  if (state.dropping)
    return `The result is being rebuilt without ${list(state.dropping)}. Try again when that is done. If it was interrupted: coppice resume`;
  if (action.type === "added") return objectionToAdding(state, action);
  if (action.type === "amended") {
    const kept = new Set(action.plan.features.map(({ id }) => id));
    const lost = [...new Set(state.history.map(({ feature }) => feature))].filter((id) => !kept.has(id));
    if (lost.length === 0) return undefined;
    return `${list(lost)} already landed, and must stay in the plan. To take a feature out of the result, use: coppice drop`;
  }
  const feature = findFeature(state, action.feature);
  if (!feature) {
    return `There is no feature "${action.feature}". Known: ${list(
      state.features.map(({ spec }) => spec.id),
      30,
    )}.`;
  }
  if (action.type === "retried") return objectionToRetry(state, feature, action.by);
  if (action.type === "approved") {
    const change = heldChange(feature);
    if (!change) return `${action.feature} is not held for approval. Held: ${list(heldIds(state)) || "none"}.`;
    if ((action.change ?? change) === change) return undefined;
    return `${action.feature} now holds another change than the one that you were shown, so nothing is approved. ${describeHold(feature.failure)}\nRead it on the review page or with coppice status. Then: coppice approve ${action.feature} --change ${change}`;
  }
  if (action.type === "reopened") {
    if (feature.phase === "passed") return featureCapReached(state, feature);
    return `${action.feature} has not landed. Use retry if it has failed, or tell to write to its worker.`;
  }
  if (feature.phase === "dropped") return `${action.feature} has been dropped.`;
  if (action.type === "dropped") {
    const unseen = dependantsOf(state, action.feature).filter((id) => action.dependants?.includes(id) === false);
    if (unseen.length === 0) return undefined;
    return `A drop of ${action.feature} would now take ${list(unseen)} too, so nothing is dropped. Drop it again if you mean that.`;
  }
  if (feature.phase === "held" && action.by === "lead") return `${action.feature} is held for the human.`;
  return feature.phase === "passed" ? `${action.feature} has already landed.` : undefined;
}
