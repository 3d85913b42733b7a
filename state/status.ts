import type { CommandRecord, Failure, Proof } from "../protocols/evidence.ts";
import { dependencyOrder } from "../protocols/graph.ts";
import { featureBranch } from "./branches.ts";
import type { FeatureState, RunState } from "./run-state.ts";

export interface Evidence {
  /** The commit that the gate ran on: the feature's own, or the last of its batch. */
  commit: string;
  before: Proof["before"];
  check?: CommandRecord;
  /** Build, lint, typecheck and suite. */
  steps: CommandRecord[];
  /** The same, with the user's own tests put back. Empty when none differ. */
  asTheyStood: CommandRecord[];
  /** Tests that failed before the run and still do. */
  oldFailures: number;
  findings: string[];
  flags: string[];
}

export interface FeatureStatus {
  id: string;
  title: string;
  passes: boolean;
  state: "waiting" | "working" | "testing" | "passed" | "satisfied" | "held" | "failed" | "blocked";
  dependsOn: string[];
  failedAttempts: number;
  conflicts: number;
  spendUsd: number;
  /** Holds its latest work, landed or not. */
  branch?: string;
  commit?: string;
  /** The worker's words, given only once the feature has landed. */
  summary?: string;
  evidence?: Evidence;
  failure?: Omit<Failure, "output">;
}

export interface RunStatus {
  run: string;
  goal: string;
  /** `interrupted` means that it was killed. It goes on just as a paused run does. */
  state: "running" | "interrupted" | "planned" | "paused" | "finished";
  reason?: string;
  branch: string;
  base: string;
  tip: string;
  /** Where the run's plan, logs and transcripts are. */
  folder: string;
  spendUsd: number;
  /** Some of the spend is at the rate for models with no known price. */
  estimated: boolean;
  budgetUsd: number;
  seconds: number;
  flaky: string[];
  questions: { from: string; question: string }[];
  leadNote?: string;
  features: FeatureStatus[];
}

function stateOf({ phase, proof }: FeatureState, isBlocked: boolean): FeatureStatus["state"] {
  if (phase === "passed") return proof?.before === "already_satisfied" ? "satisfied" : "passed";
  if (phase === "failed" || phase === "held" || phase === "working") return phase;
  if (isBlocked) return "blocked";
  return phase === "pending" ? "waiting" : "testing";
}

export function evidenceOf({ spec, landed, proof, review, submission }: FeatureState): Evidence | undefined {
  if (!landed || !proof) return undefined;
  const { commit, checks, steps, asTheyStood, oldFailures } = landed.trial;
  const check = checks.find(({ feature }) => feature === spec.id);
  return {
    commit,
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
  const stuck = new Set(
    features.filter(({ phase }) => phase === "failed" || phase === "held").map(({ spec }) => spec.id),
  );
  if (stuck.size === 0) return stuck;
  for (const { id, dependsOn, phase } of dependencyOrder(features.map(({ spec, phase }) => ({ ...spec, phase })))) {
    if (phase !== "passed" && dependsOn.some((other) => stuck.has(other))) stuck.add(id);
  }
  return stuck;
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
      summary: landed && feature.submission?.summary,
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
    questions: state.questions.map(({ from, question }) => ({ from, question })),
    leadNote: state.closingNote || undefined,
    features,
  };
}
