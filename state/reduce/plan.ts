import type { Action } from "../../protocols/journal/events.ts";
import { chainLengths } from "../../protocols/plan/graph.ts";
import type { Feature, Plan, Project } from "../../protocols/plan/plan.ts";
import { paragraphs } from "../../protocols/text/format.ts";
import { type FeatureState, featureOf, findFeature, type RunState, warningsOf, withFeature } from "../run-state.ts";
import { drop } from "./drop.ts";
import { leaveGate, withBatches } from "./queue.ts";

const ATTEMPTS_PER_RETRY = 2;

/** Names every field. A spread that adds one gives each feature its own shape in V8, which slows every scan in `decide`. */
const UNSTARTED = {
  phase: "pending",
  chain: 1,
  priority: 0,
  round: 0,
  failedAttempts: 0,
  extraAttempts: 0,
  conflicts: 0,
  rescues: 0,
  regressions: 0,
  spendUsd: 0,
  turns: 0,
  repairing: undefined,
  questions: undefined,
  unsaved: undefined,
  base: undefined,
  baseGone: undefined,
  midAttempt: undefined,
  redefined: undefined,
  saved: undefined,
  submission: undefined,
  proof: undefined,
  review: undefined,
  failure: undefined,
  failedBefore: undefined,
  finding: undefined,
  advice: undefined,
  revision: undefined,
  earlierSummary: undefined,
  earlierWarnings: undefined,
  behind: undefined,
  watched: undefined,
  doubted: undefined,
  approved: undefined,
  setAside: undefined,
  landed: undefined,
  merged: undefined,
  addedBy: undefined,
} as const satisfies Record<Exclude<keyof FeatureState, "spec">, unknown>;

/** For a feature that has landed and is worked on again, on top of its own commit. */
export const afresh = (feature: FeatureState): Partial<FeatureState> => ({
  saved: undefined,
  submission: undefined,
  review: undefined,
  proof: undefined,
  landed: undefined,
  earlierSummary: paragraphs(feature.earlierSummary, feature.submission?.summary),
  earlierWarnings: warningsOf(feature),
});

const differ = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);
const commandsOf = (project?: Project): unknown => ({ ...project, notes: undefined });

function withSpecs(state: RunState, specs: readonly Feature[], addedBy?: FeatureState["addedBy"]): RunState {
  const chains = chainLengths(specs);
  return {
    ...state,
    features: specs.map((spec) => ({
      ...(findFeature(state, spec.id) ?? { spec, ...UNSTARTED, addedBy }),
      spec,
      chain: chains.get(spec.id) ?? 1,
    })),
    positions: new Map(specs.map(({ id }, position) => [id, position])),
    closingNote: undefined,
  };
}

/** What leaves a feature some more attempts, however many it has used. */
export const spareAttempts = ({ limits }: RunState, { failedAttempts, extraAttempts }: FeatureState): number =>
  Math.max(extraAttempts, failedAttempts + ATTEMPTS_PER_RETRY - limits.attempts);

/** Gives a feature back to its worker with a new task and some more attempts. */
export function retry(state: RunState, id: string, advice: string | undefined): RunState {
  const feature = featureOf(state, id);
  return withFeature({ ...leaveGate(state, id), closingNote: undefined }, id, {
    phase: "pending",
    round: feature.round + 1,
    advice,
    conflicts: 0,
    extraAttempts: spareAttempts(state, feature),
  });
}

/** Whatever was judged under a feature's old definition is judged again. */
function redefine(state: RunState, id: string): RunState {
  const { phase } = featureOf(state, id);
  const unjudged = withFeature(state, id, {
    proof: featureOf(state, id).revision?.proof,
    review: undefined,
    redefined: true,
  });
  if (phase === "passed") return { ...state, audit: { activeMs: state.audit.activeMs } };
  if (phase === "failed" || phase === "held") return retry(unjudged, id, undefined);
  if (phase === "submitted" || phase === "suspect") {
    return withFeature(leaveGate(unjudged, id), id, { phase: "submitted", failure: undefined });
  }
  return featureOf(state, id).base ? withFeature(unjudged, id, { round: featureOf(state, id).round + 1 }) : unjudged;
}

export function withPlan(state: RunState, { features: specs, ...project }: Plan): RunState {
  const wanted = new Set(specs.map(({ id }) => id));
  let next = state;
  for (const { spec } of state.features) if (!wanted.has(spec.id)) next = leaveGate(next, spec.id);
  next = withSpecs({ ...next, project }, specs);
  for (const spec of specs) {
    const old = findFeature(state, spec.id);
    if (old && differ(old.spec, spec)) next = redefine(next, spec.id);
  }
  if (!differ(commandsOf(state.project), commandsOf(project))) return next;
  const jobs = next.jobs.filter(({ kind }) => kind !== "baseline" && kind !== "audit");
  return withBatches({ ...next, jobs, baseline: undefined, audit: { activeMs: state.audit.activeMs } }, []);
}

function add(state: RunState, { by, features, partsOf }: Extract<Action, { type: "added" }>): RunState {
  const parts = features.map(({ id }) => id);
  const specs = state.features.map(({ spec }) =>
    spec.id === partsOf ? { ...spec, dependsOn: [...spec.dependsOn, ...parts] } : spec,
  );
  const next = withSpecs(state, [...specs, ...features], by);
  if (partsOf === undefined) return next;
  const advice = `This feature was split, and its parts (${parts.join(", ")}) are now built. Finish what remains.`;
  return act(next, { type: "retried", by, feature: partsOf, advice });
}

export function act(state: RunState, action: Action): RunState {
  switch (action.type) {
    case "amended":
      return { ...withPlan(state, action.plan), planDigest: action.digest ?? state.planDigest };
    case "added":
      return add(state, action);
    case "retried": {
      const rescues = featureOf(state, action.feature).rescues + (action.by === "lead" ? 1 : 0);
      return withFeature(retry(state, action.feature, action.advice), action.feature, { rescues });
    }
    case "abandoned":
      return withFeature(leaveGate(state, action.feature), action.feature, {
        phase: "failed",
        failure: { kind: "gave_up", summary: `The ${action.by} gave it up: ${action.reason}` },
      });
    case "prioritized":
      return withFeature(state, action.feature, { priority: state.seq });
    case "approved": {
      const features = state.features.map((each) => (each.setAside ? { ...each, setAside: undefined } : each));
      return withFeature({ ...state, features, closingNote: undefined }, action.feature, {
        phase: "submitted",
        failure: undefined,
        approved: [...(featureOf(state, action.feature).approved ?? []), ...action.files],
      });
    }
    case "reopened": {
      const { feature: id, comment } = action;
      const { proof } = featureOf(state, id);
      const revision = {
        comment,
        proof: proof && proof.before !== "already_satisfied" ? proof : ({ before: "exempt" } as const),
      };
      const advice = `The feature has landed, and a person who read it asks for changes: ${comment}`;
      return withFeature(retry(state, id, advice), id, { ...afresh(featureOf(state, id)), revision });
    }
    case "dropped":
      return drop(state, action.feature);
    case "answered":
      return {
        ...state,
        questions: state.questions.filter(({ id }) => id !== action.id),
        leadReasons: [...state.leadReasons, "the human has answered"],
      };
    case "asked": {
      const { id, from, question } = action;
      if (action.to === "human") return { ...state, questions: [...state.questions, { id, from, question }] };
      return {
        ...withFeature(state, from, { questions: (findFeature(state, from)?.questions ?? 0) + 1 }),
        leadReasons: [...state.leadReasons, from === "human" ? "the human has written" : `${from} has a question`],
      };
    }
  }
}
