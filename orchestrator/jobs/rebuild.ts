import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import { list } from "../../protocols/text/format.ts";
import { rebuilt } from "../../state/reduce/drop.ts";
import { featureOf, type Landing, landedChanges, type RunState } from "../../state/run-state.ts";
import { featureBranch, saveBranches } from "../../state/runs/branches.ts";
import type { Perform, RunContext, Scope } from "../engine/context.ts";
import { candidateOn } from "./stack.ts";
import { testBatch } from "./test-batch.ts";

/** Whether the gate has run on this very commit. */
export const isGated = ({ commit, trial: { commit: tried } }: Landing): boolean => commit === tried;

/** Puts the landing at `position` through the gate, as the last of a batch that starts after the last gated one. */
export async function gateLanding(
  context: RunContext,
  scope: Scope,
  state: RunState,
  position: number,
): Promise<GatePass | Failure> {
  const landings = state.history.slice(0, position + 1);
  const gated = landings.findLastIndex((landing, i) => i < position && isGated(landing));
  const queue = [...new Map(landings.slice(gated + 1).map((landing) => [landing.feature, landing])).values()];
  const present = new Set(landings.map(({ commit }) => commit));
  const ahead = new Set(landings.map(({ feature }) => feature));
  const asItWas: RunState = {
    ...state,
    queue,
    tip: landings[gated]?.commit ?? state.origin,
    reference: landings[gated]?.trial ?? state.baseline,
    permits: state.permits.filter(({ commit }) => present.has(commit)),
    features: state.features.map((feature) =>
      ahead.has(feature.spec.id) ? feature : { ...feature, phase: "pending" },
    ),
  };
  const job = {
    kind: "trial" as const,
    features: queue.map(({ feature }) => feature),
    also: [],
    commit: landings.at(-1)?.commit ?? state.origin,
  };
  const result = await testBatch({ ...context, state: asItWas }, job, scope);
  if (result.type === "tried") return result.trial;
  if (result.type === "failed") return result.failure;
  throw new Error(`A trial cannot end as ${result.type}.`);
}

/** Makes the result again without some features. If that does not pass the gate, nothing changes. */
export const rebuild: Perform<"rebuild"> = async (context, { without }, scope) => {
  const { repository, state } = context;
  const refuse = (why: string, cause: Failure): { type: "failed"; failure: Failure } => ({
    type: "failed",
    failure: { ...cause, summary: `${list(without)} cannot be dropped, so nothing has changed. ${why}` },
  });
  const commits: string[] = [];
  for (const { feature, parent, commit } of state.history.filter((landing) => !without.includes(landing.feature))) {
    const onto = commits.at(-1) ?? state.origin;
    const message =
      onto === parent ? "" : await repository.git.text(["log", "-1", "--no-show-signature", "--format=%B", commit]);
    const made = await candidateOn(context, scope, { base: parent, commit }, message, { commit: onto });
    if ("kind" in made)
      return refuse(
        `${feature} builds on it in ${list(made.files ?? [])}. Drop ${feature} first, or ask for changes instead.`,
        made,
      );
    commits.push(made.commit);
  }

  const next = rebuilt(state, without, commits);
  const last = next.history.at(-1);
  const result = last && !isGated(last) ? await gateLanding(context, scope, next, next.history.length - 1) : undefined;
  if (result && "kind" in result) return refuse(`Without it: ${result.summary}`, result);
  const old = new Set(state.history.map(({ commit }) => commit));
  // The result branch is about to let go of what is dropped, and `clean` may have removed its own branch.
  const gone = without.flatMap((feature) => landedChanges(state, feature).map(({ commit }) => ({ feature, commit })));
  const moved = new Map(
    [...gone, ...next.history.filter(({ commit }) => !old.has(commit))].map(({ feature, commit }) => [feature, commit]),
  );
  const passing = [...moved].filter(([id]) => featureOf(state, id).phase === "passed");
  await saveBranches(
    repository,
    passing.map(([id, commit]) => [featureBranch(state.header, id), commit]),
  );
  return { type: "rebuilt", commits, trial: result };
};
