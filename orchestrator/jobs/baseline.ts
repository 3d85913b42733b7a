import { Refusal } from "../../protocols/errors.ts";
import type { Trial } from "../../protocols/evidence.ts";
import type { Feature } from "../../protocols/plan.ts";
import { count, paragraphs, short } from "../../protocols/text.ts";
import { moveResult } from "../../state/branches.ts";
import type { Pool } from "../../state/worktrees/pool.ts";
import { type Perform, projectOf, type RunContext } from "../context.ts";
import { takeBaseline } from "../gate/baseline.ts";
import { Rig } from "../gate/rig.ts";
import type { Target } from "../workspaces.ts";

/** Sets up worktrees while the suite runs. It costs no money, and whoever needs one later reports any failure. */
export function warmUp(context: RunContext, target: Target, features: readonly Feature[]): void {
  const { workspaces, state } = context;
  if (state.limits.planOnly || state.limits.queued || state.branchAt) return;
  const ready = features.filter(({ dependsOn }) => dependsOn.length === 0).length;
  const wanted: [Pool, number][] = [
    [workspaces.workers, ready],
    [workspaces.gates, Math.floor(features.length / 4)],
  ];
  for (const [pool, amount] of wanted) {
    for (const slot of pool.takeCold(amount)) {
      context.inBackground((signal) => workspaces.prepare(slot, target, signal).finally(() => pool.release(slot)));
    }
  }
}

export function noteBaseline(context: RunContext, { oldFailures, steps }: Trial): void {
  const notices = [
    oldFailures > 0 &&
      `The suite starts with ${count(oldFailures, "failing test")}. They may go on failing; no other test may.`,
    !steps.at(-1)?.tests &&
      "The suite's runner is not one whose tests Coppice can count, so its exit status alone decides.",
  ];
  for (const text of notices) if (text) context.record({ type: "notice", text });
}

export const baseline: Perform<"baseline"> = async (context, { commit }, scope) => {
  const target = { head: commit, project: projectOf(context), guards: await context.guards() };
  const features = context.state.features.map(({ spec }) => spec);
  const result = await Rig.use(context, scope, (rig) =>
    takeBaseline(rig, commit, () => warmUp(context, target, features)),
  );
  if ("kind" in result) {
    const step =
      "Mend that and commit, or correct the command in the plan. Only set-up has the network; `coppice doctor` tries it all at no cost.";
    throw new Refusal(
      paragraphs(
        `The project does not work on ${short(commit)}, before any feature is built. ${result.summary}`,
        result.output,
        step,
      ),
    );
  }
  // Bad credentials must refuse the run before it leaves a branch behind.
  if (!context.state.limits.planOnly && !context.state.limits.gateOnly) await context.models();
  noteBaseline(context, result);
  return { type: "baselined", baseline: result };
};

export const branch: Perform<"branch"> = async ({ repository, state }, { from, commit }) => {
  await moveResult(repository, state.header.branch, from, commit);
  return { type: "branched" };
};
