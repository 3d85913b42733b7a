import { withDependants } from "../protocols/graph.ts";
import type { Evidence, FeatureStatus, RunStatus } from "../protocols/status.ts";
import { paragraphs } from "../protocols/text.ts";
import { featureBranch } from "./branches.ts";
import type { FeatureState, RunState } from "./run-state.ts";

function stateOf({ phase, proof }: FeatureState, isBlocked: boolean): FeatureStatus["state"] {
  if (phase === "passed") return proof?.before === "already_satisfied" ? "satisfied" : "passed";
  if (phase === "failed" || phase === "held" || phase === "working" || phase === "dropped") return phase;
  if (isBlocked) return "blocked";
  return phase === "pending" ? "waiting" : "testing";
}

export function evidenceOf({ spec, landed, proof, review, submission }: FeatureState): Evidence | undefined {
  if (!landed || !proof) return undefined;
  const { commit, checks, steps, asTheyStood, oldFailures } = landed.trial;
  const check = checks.find(({ feature }) => feature === spec.id);
  return {
    commit,
    inBatch: commit !== landed.commit,
    before: proof.before,
    check,
    steps,
    asTheyStood,
    oldFailures,
    findings: review?.findings ?? [],
    flags: submission?.flags ?? [],
  };
}

function blockedIds({ features }: RunState): Set<string> {
  const stuck = features
    .filter(({ phase }) => ["failed", "held", "dropped"].includes(phase))
    .map(({ spec }) => spec.id);
  const nodes = features.map(({ spec: { id, dependsOn }, phase }) => ({ id, dependsOn, phase }));
  return withDependants(nodes, stuck, ({ phase }) => phase === "passed");
}

export function statusOf(state: RunState, folder: string): RunStatus {
  const { header, outcome } = state;
  const blocked = blockedIds(state);
  const features = state.features.map((feature): FeatureStatus => {
    const { spec, landed, failure } = feature;
    const shown = stateOf(feature, blocked.has(spec.id));
    const { output: _, ...brief } = failure ?? { output: undefined };
    return {
      id: spec.id,
      title: spec.title,
      passes: feature.phase === "passed",
      state: shown,
      dependsOn: spec.dependsOn,
      failedAttempts: feature.failedAttempts,
      conflicts: feature.conflicts,
      spendUsd: feature.spendUsd,
      branch: feature.saved && featureBranch(header, spec.id),
      commit: feature.submission?.files.length ? landed?.commit : undefined,
      summary: landed && paragraphs(feature.earlierSummary, feature.submission?.summary),
      evidence: evidenceOf(feature),
      failure: "kind" in brief ? brief : undefined,
    };
  });
  return {
    run: header.id,
    goal: header.goal,
    state: outcome?.state ?? "running",
    reason: outcome?.reason,
    branch: header.branch,
    base: header.base,
    tip: state.tip,
    folder,
    spendUsd: state.spendUsd,
    estimated: state.estimated,
    budgetUsd: state.limits.budget,
    seconds: Math.round(state.activeMs / 1000),
    flaky: [...state.flaky],
    questions: [...state.questions],
    failedDrop: state.failedDrop?.summary,
    acceptedInto: state.accepted?.commit === state.tip ? state.accepted.into : undefined,
    leadNote: state.closingNote || undefined,
    features,
  };
}
