import { readMessage } from "../../host/git/commits.ts";
import type { Kept } from "../../protocols/journal/events.ts";
import type { Failure } from "../../protocols/journal/evidence.ts";
import { list } from "../../protocols/text.ts";
import { isPassed, permitOf } from "../../state/feature-state.ts";
import { rebuilt } from "../../state/reduce/drop.ts";
import { featureOf, type Landing, landedChanges, type RunState } from "../../state/run-state.ts";
import { featureBranch, saveBranches } from "../../state/runs/branches.ts";
import type { Perform } from "../engine/context.ts";
import type { GateInput } from "../gate/input.ts";
import { joinWork } from "./attempt/save.ts";
import { candidateOn } from "./stack.ts";

/** Whether the gate has run on this very commit. */
export const isGated = ({ commit, pass }: Landing): boolean => commit === pass.commit;

/** For the gate, the last of `landings` as the end of a batch that starts after the last gated one. */
export function inputForLanding(state: RunState, landings: readonly Landing[]): GateInput {
  const start = landings.slice(0, -1).findLastIndex(isGated) + 1;
  const { commit: tip = state.origin, pass: reference = state.baseline } = landings[start - 1] ?? {};
  const latest = new Map(landings.slice(start).map(({ feature, commit }) => [featureOf(state, feature), commit]));
  const batch = [...latest.keys()];
  const present = new Set(landings.map(({ commit }) => commit));
  return {
    commit: landings.at(-1)?.commit ?? tip,
    features: batch.map(({ spec }) => spec),
    known: { tip, reference, baseline: state.baseline, flaky: state.flaky },
    changes: {
      origin: state.origin,
      batch,
      pending: batch,
      pendingPermits: [...latest].flatMap(([feature, commit]) => permitOf(feature, commit)),
      landed: landings.map(({ feature }) => featureOf(state, feature)).filter(isPassed),
      landedPermits: state.permits.filter(({ commit }) => present.has(commit)),
    },
  };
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
    const message = onto === parent ? "" : await readMessage(repository, commit);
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
  const result =
    last && !isGated(last) ? await context.gate.run(scope, inputForLanding(next, next.history)) : undefined;
  if (result && "kind" in result) return refuse(`Without it: ${result.summary}`, result);
  const old = new Set(state.history.map(({ commit }) => commit));
  const moved = new Map<string, string>();
  for (const { feature, commit } of next.history)
    if (!old.has(commit) && isPassed(featureOf(state, feature))) moved.set(feature, commit);
  // The result branch is about to let go of what is dropped, and a retry must find all of it.
  const kept: Kept[] = [];
  for (const id of without) {
    const landed = landedChanges(state, id);
    const { saved } = await joinWork(repository, featureOf(state, id), landed);
    if (!saved || landed.length === 0) continue;
    kept.push({ feature: id, saved });
    moved.set(id, saved.commit);
  }
  await saveBranches(
    repository,
    [...moved].map(([id, commit]) => [featureBranch(state.header, id), commit]),
  );
  return { type: "rebuilt", commits, trial: result, kept };
};
