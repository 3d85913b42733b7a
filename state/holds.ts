import { createHash } from "node:crypto";
import { withDependants } from "../protocols/plan/graph.ts";
import type { FeatureState } from "./feature-state.ts";
import type { RunState } from "./run-state.ts";

/** These features and all that depend on them, as far as it has not landed. */
export function withUnlandedDependants({ features }: RunState, ids: readonly string[]): Set<string> {
  if (ids.length === 0) return new Set();
  const nodes = features.map(({ spec: { id, dependsOn }, phase }) => ({ id, dependsOn, phase }));
  return withDependants(nodes, ids, ({ phase }) => phase === "passed");
}

export const heldIds = ({ features }: RunState): string[] =>
  features.filter(({ phase }) => phase === "held").map(({ spec }) => spec.id);

/** Identifies what a yes would allow: one diff, and the tests that it may change. */
export function heldChange({ phase, submission, failure }: FeatureState): string | undefined {
  if (phase !== "held") return undefined;
  return createHash("sha256")
    .update(JSON.stringify([submission.digest, failure.files]))
    .digest("hex")
    .slice(0, 8);
}

/** What a drop of this feature takes with it. */
export function dependantsOf({ features }: RunState, id: string): string[] {
  const specs = features.map(({ spec }) => spec);
  return [...withDependants(specs, [id])].filter((other) => other !== id);
}

/** What may be built and tested, but cannot land before a person has said yes. */
export const onHold = (state: RunState): Set<string> => withUnlandedDependants(state, heldIds(state));

/** The candidates at the front of the queue that have passed the gate. */
export function gatedIds({ batches }: RunState): Set<string> {
  const open = batches.findIndex(({ passed }) => !passed);
  return new Set((open < 0 ? batches : batches.slice(0, open)).flatMap(({ features }) => features));
}
