import { undisturbed } from "../../host/clock.ts";
import type { Pool } from "../../host/worktrees/pool.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import { count, list, paragraphs, quote, short } from "../../protocols/text/format.ts";
import { moveResult } from "../../state/runs/branches.ts";
import { type Perform, projectOf, type RunContext } from "../engine/context.ts";
import { takeBaseline } from "../gate/baseline.ts";
import { explainBaseline } from "../gate/red-baseline.ts";
import { GateWorkspace } from "../gate/workspace.ts";
import type { Target } from "../workspaces/workspaces.ts";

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

export function noteBaseline(context: RunContext, { oldFailures, failing = [], steps }: GatePass): void {
  const { tests, exitCode } = steps.at(-1) ?? {};
  const notices = [
    oldFailures > 0 &&
      `The suite starts with ${count(oldFailures, "failing test")}, which may go on failing until mended: ${list(failing)}. No other test may.`,
    oldFailures === 0 &&
      exitCode !== 0 &&
      "The suite fails, and the plan is to mend it. Nothing lands until it passes.",
    !tests?.passed && !tests?.failed && "The suite names no tests to Coppice, so its exit status alone decides.",
  ];
  for (const text of notices) if (text) context.record({ type: "notice", text });
}

export async function refuseBaseline(context: RunContext, commit: string, failure: Failure): Promise<never> {
  const opening = `The project does not work on ${short(commit)}, before any feature is built.`;
  const { state, folder } = context;
  // A run that has spent nothing is removed, so the same command starts from the user's next commit.
  const goOn =
    state.requests > 0 &&
    `The plan is kept in ${folder.plan}. Go on with \`coppice resume\`, or after a commit with: coppice run --plan ${quote(folder.plan)}`;
  throw new Refusal(paragraphs(opening, await explainBaseline(context, failure), goOn));
}

export const baseline: Perform<"baseline"> = async (context, { commit }, scope) => {
  const target = { head: commit, project: projectOf(context), guards: await context.guards() };
  const features = context.state.features.flatMap(({ spec, phase }) => (phase === "passed" ? [] : [spec]));
  const result = await undisturbed(() =>
    GateWorkspace.use(context, scope, (workspace) =>
      takeBaseline(workspace, commit, features, () => warmUp(context, target, features)),
    ),
  );
  if ("kind" in result) return refuseBaseline(context, commit, result);
  // Bad credentials must refuse the run before it leaves a branch behind.
  if (!context.state.limits.planOnly && !context.state.limits.gateOnly) await context.models();
  noteBaseline(context, result);
  return { type: "baselined", baseline: result };
};

export const branch: Perform<"branch"> = async ({ repository, state }, { from, commit }) => {
  await moveResult(repository, state.header.branch, from, commit);
  return { type: "branched" };
};
