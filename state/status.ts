import type { Evidence, FeatureStatus, RunStatus } from "../protocols/report/status.ts";
import { type FeatureState, type InPhase, isPassed, summaryOf, warningsOf } from "./feature-state.ts";
import { gatedIds, heldChange, heldIds, withUnlandedDependants } from "./holds.ts";
import { featureOf, type RunState } from "./run-state.ts";
import { featureBranch } from "./runs/branches.ts";

function stateOf({ phase, proof }: FeatureState, isBlocked: boolean): FeatureStatus["state"] {
  if (phase === "passed") return proof?.before === "already_satisfied" ? "satisfied" : "passed";
  if (phase === "failed" || phase === "held" || phase === "working" || phase === "dropped") return phase;
  if (isBlocked) return "blocked";
  return phase === "pending" ? "waiting" : "testing";
}

export function evidenceOf(feature: FeatureState & Pick<InPhase<"passed">, "proof" | "landed">): Evidence {
  const { spec, landed, proof } = feature;
  const { commit, checks, steps, asTheyStood, oldFailures } = landed.pass;
  const check = checks.find(({ feature }) => feature === spec.id);
  const inBatch = commit !== landed.commit;
  return { commit, inBatch, before: proof.before, check, steps, asTheyStood, oldFailures, ...warningsOf(feature) };
}

function blockedIds(state: RunState): Set<string> {
  const stuck = state.features.filter(({ phase }) => ["failed", "held", "dropped"].includes(phase));
  return withUnlandedDependants(
    state,
    stuck.map(({ spec }) => spec.id),
  );
}

/** For each feature that lacks nothing but a yes to others, those others. */
function approvalsAwaited(state: RunState): Map<string, string[]> {
  const gated = gatedIds(state);
  const awaited = new Map<string, string[]>();
  for (const held of heldIds(state)) {
    for (const id of withUnlandedDependants(state, [held])) {
      if (id !== held && gated.has(id) && featureOf(state, id).review?.approve)
        awaited.set(id, [...(awaited.get(id) ?? []), held]);
    }
  }
  return awaited;
}

export function statusOf(state: RunState, folder: string, isLive = true): RunStatus {
  const { header, outcome } = state;
  const blocked = blockedIds(state);
  const awaited = approvalsAwaited(state);
  const features = state.features.map((feature): FeatureStatus => {
    const { spec, failure } = feature;
    const passed = isPassed(feature) ? feature : undefined;
    const shown = stateOf(feature, blocked.has(spec.id));
    const { output: _, ...shortFailure } = failure ?? { output: undefined };
    return {
      id: spec.id,
      title: spec.title,
      passes: feature.phase === "passed",
      state: shown,
      dependsOn: spec.dependsOn,
      landsWith: awaited.get(spec.id),
      failedAttempts: feature.failedAttempts,
      conflicts: feature.conflicts,
      spendUsd: feature.spendUsd,
      branch: feature.saved && featureBranch(header, spec.id),
      commit: feature.submission?.files.length ? passed?.landed.commit : undefined,
      summary: passed && summaryOf(passed),
      reason: (shown === "held" && feature.submission?.summary) || undefined,
      change: heldChange(feature),
      evidence: passed && evidenceOf(passed),
      earlier: passed ? undefined : feature.earlier?.warnings,
      failure: "kind" in shortFailure ? shortFailure : undefined,
    };
  });
  return {
    run: header.id,
    goal: header.goal,
    state: outcome?.state ?? (isLive ? "running" : "interrupted"),
    reason: outcome?.reason,
    branch: header.branch,
    base: state.base,
    baseBranch: state.baseBranch,
    tip: state.tip,
    folder,
    spendUsd: state.spendUsd,
    estimated: state.estimated,
    budgetUsd: state.limits.budget,
    seconds: Math.round(state.activeMs / 1000),
    flaky: [...state.flaky],
    failing: state.reference?.failing,
    questions: [...state.questions],
    failedDrop: state.failedDrop?.summary,
    acceptedInto: state.accepted?.commit === state.tip ? state.accepted.into : undefined,
    leadNote: state.closingNote || undefined,
    features,
  };
}
