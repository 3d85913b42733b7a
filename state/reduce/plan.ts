import { chainLengths } from "../../protocols/plan/graph.ts";
import type { Feature, Plan, Project } from "../../protocols/plan/plan.ts";
import { type FeatureState, UNSTARTED } from "../feature-state.ts";
import { featureOf, findFeature, type RunState, withFeature } from "../run-state.ts";
import { leaveGate, withBatches } from "./queue.ts";

const ATTEMPTS_PER_RETRY = 2;

const differ = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);
const commandsOf = (project?: Project): unknown => ({ ...project, notes: undefined });

export function withSpecs(state: RunState, specs: readonly Feature[], addedBy?: FeatureState["addedBy"]): RunState {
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
  const next = { ...leaveGate(state, id), closingNote: undefined };
  const feature = featureOf(next, id);
  return withFeature(next, {
    ...feature,
    phase: "pending",
    isMidAttempt: false,
    round: feature.round + 1,
    advice,
    conflicts: 0,
    extraAttempts: spareAttempts(state, feature),
  });
}

/** Whatever was judged under a feature's old definition is judged again. */
function redefine(state: RunState, id: string): RunState {
  const feature = featureOf(state, id);
  if (feature.phase === "passed") return { ...state, audit: { activeMs: state.audit.activeMs } };
  const unjudged = { ...feature, proof: feature.revision?.proof, review: undefined, redefined: true };
  if (unjudged.phase === "failed" || unjudged.phase === "held")
    return retry(withFeature(state, unjudged), id, undefined);
  if (unjudged.phase === "submitted" || unjudged.phase === "suspect")
    return leaveGate(withFeature(state, { ...unjudged, phase: "submitted", failure: undefined }), id);
  return withFeature(state, { ...unjudged, round: feature.round + Number(feature.base !== undefined) });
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
