import { isPassed, permitOf } from "../../state/feature-state.ts";
import { sameMembers } from "../../state/reduce/queue.ts";
import { featureOf, findFeature, type RunState } from "../../state/run-state.ts";
import { moveResult } from "../../state/runs/branches.ts";
import { knownTo, type Perform } from "../engine/context.ts";
import { Expectations } from "../gate/expectations.ts";
import type { Changes } from "../gate/input.ts";
import { isOutdated } from "../gate/run-gate.ts";

/** How the last commit of a batch in the queue came about. */
function changesOf(state: RunState, features: readonly string[]): Changes {
  const pending = state.queue.slice(0, state.queue.findIndex(({ feature }) => feature === features.at(-1)) + 1);
  return {
    origin: state.origin,
    batch: features.map((id) => featureOf(state, id)),
    pending: pending.map(({ feature }) => featureOf(state, feature)),
    pendingPermits: pending.flatMap(({ feature, commit }) => permitOf(featureOf(state, feature), commit)),
    landed: state.features.filter(isPassed),
    landedPermits: state.permits,
  };
}

/** Puts a batch's last commit through the gate. `also` names features whose checks it is suspected of breaking. */
export const testBatch: Perform<"trial"> = async (context, job, scope) => {
  const { state, gate } = context;
  const result = await gate.run(scope, {
    commit: job.commit,
    features: [...job.features, ...job.also].flatMap((id) => findFeature(state, id)?.spec ?? []),
    known: knownTo(context),
    changes: changesOf(state, job.features),
    confirmed: state.batches.find((batch) => sameMembers(batch, job))?.confirmed,
  });
  return "kind" in result ? { type: "failed", failure: result } : { type: "tried", trial: result };
};

/** Moves the result branch to the commit that passed. */
export const land: Perform<"land"> = async ({ state, folder, repository, gate }, { features, from, to }) => {
  const pass = state.batches[0]?.passed;
  // A batch that was tested ahead of its turn has not yet been compared with the one that landed before it.
  if (pass && pass.reference !== state.reference?.results) {
    const expected = new Expectations(changesOf(state, features), state, folder, await gate.guards());
    if (isOutdated(pass, expected, folder)) return { type: "outdated" };
  }
  if (from !== to) await moveResult(repository, state.header.branch, from, to);
  return { type: "landed" };
};
