import { undisturbed } from "../../host/clock.ts";
import { Refusal } from "../../protocols/errors.ts";
import { notice } from "../../protocols/journal/events.ts";
import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import type { Plan } from "../../protocols/plan/plan.ts";
import { count, list, paragraphs, quote, short } from "../../protocols/text.ts";
import { projectOf } from "../../state/run-state.ts";
import { moveResult } from "../../state/runs/branches.ts";
import type { LiveRun, Perform, RunContext, Scope } from "../engine/context.ts";
import type { Guards } from "../gate/guards.ts";
import { takeBaseline } from "../gate/steps/baseline.ts";
import { explainBaseline } from "../gate/steps/explain-baseline.ts";

/** Takes the baseline under a plan's commands, and sets up the first worktrees meanwhile. */
export async function baselineOf(
  { state, workspaces, gate }: RunContext,
  scope: Scope,
  { features, ...project }: Plan,
  commit: string,
  guards: Guards,
): Promise<GatePass | Failure> {
  const target = { head: commit, project, guards };
  function warmUp(): void {
    if (state.limits.planOnly || state.limits.queued || state.branchAt) return;
    workspaces.warmUp(workspaces.workers, features.filter(({ dependsOn }) => dependsOn.length === 0).length, target);
    workspaces.warmUp(workspaces.gates, Math.floor(features.length / 4), target);
  }
  return undisturbed(() => gate.use(scope, (workspace) => takeBaseline(workspace, commit, features, warmUp), target));
}

export function noteBaseline(
  { record }: Pick<LiveRun, "record">,
  { oldFailures, failing = [], steps }: GatePass,
): void {
  const { tests, exitCode } = steps.at(-1) ?? {};
  const notices = [
    oldFailures > 0 &&
      `The suite starts with ${count(oldFailures, "failing test")}, which may go on failing until mended: ${list(failing)}. No other test may.`,
    oldFailures === 0 &&
      exitCode !== 0 &&
      "The suite fails, and the plan is to mend it. Nothing lands until it passes.",
    !tests?.passed && !tests?.failed && "The suite names no tests to Coppice, so its exit status alone decides.",
  ];
  for (const text of notices) if (text) record(notice(text));
}

export async function refuseBaseline(
  { repository, settings, state, folder }: RunContext,
  commit: string,
  failure: Failure,
): Promise<never> {
  const problem = `The project does not work on ${short(commit)}, before any feature is built.`;
  // A run that has spent nothing is removed, so the same command starts from the user's next commit.
  const goOn =
    state.requests > 0 &&
    `The plan is kept in ${folder.plan}. Go on with \`coppice resume\`, or after a commit with: coppice run --plan ${quote(folder.plan)}`;
  throw new Refusal(paragraphs(problem, await explainBaseline(repository, settings, failure), goOn));
}

export const baseline: Perform<"baseline"> = async (context, { commit }, scope) => {
  const { state } = context;
  const features = state.features.flatMap(({ spec, phase }) => (phase === "passed" ? [] : [spec]));
  const result = await baselineOf(
    context,
    scope,
    { ...projectOf(state), features },
    commit,
    await context.gate.guards(),
  );
  if ("kind" in result) return refuseBaseline(context, commit, result);
  // Bad credentials must refuse the run before it leaves a branch behind.
  if (!state.limits.planOnly && !state.limits.gateOnly) await context.agents.models();
  noteBaseline(context, result);
  return { type: "baselined", baseline: result };
};

export const branch: Perform<"branch"> = async ({ repository, state }, { from, commit }) => {
  await moveResult(repository, state.header.branch, from, commit);
  return { type: "branched" };
};
