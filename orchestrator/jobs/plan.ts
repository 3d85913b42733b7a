import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { commitTree, listTree } from "../../host/git/commits.ts";
import type { Worktree } from "../../host/worktrees/worktree.ts";
import { usualCommands } from "../../project/ecosystems/index.ts";
import { isCode, isConventionalTest, isTestCase } from "../../project/source/file-kinds.ts";
import { Pause } from "../../protocols/errors.ts";
import { notice } from "../../protocols/journal/events.ts";
import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import { graphProblems, type Plan } from "../../protocols/plan/plan.ts";
import { list, paragraphs } from "../../protocols/text.ts";
import { deliverMail, turnCap } from "../../workers/agent/hooks.ts";
import type { Ending } from "../../workers/agent/loop.ts";
import {
  IF_TESTS_FAIL,
  INITIALIZER_ROLE,
  planningTask,
  submitPlan,
  trySetup,
} from "../../workers/roles/initializer.ts";
import { describeTasks, submitChecks, withChecks } from "../../workers/roles/initializer-tasks.ts";
import { describeFailure } from "../../workers/roles/worker.ts";
import { bashTool, showExecution } from "../../workers/tools/bash.ts";
import { skillFolders, skillIndex } from "../../workers/tools/skill.ts";
import { type Tool, ToolError } from "../../workers/tools/tool.ts";
import { codingTools } from "../agents/coding-tools.ts";
import { isWrittenTo, mailboxOf } from "../agents/mail-tool.ts";
import { runToFinish } from "../agents/open.ts";
import type { Perform, RunContext, Scope } from "../engine/context.ts";
import { readGuards } from "../gate/guards.ts";
import { problemsIn } from "../gate/submission/describe.ts";
import { saveWork } from "./attempt/save.ts";
import { baselineOf, noteBaseline, refuseBaseline } from "./baseline.ts";

const MAX_TURNS = 150;
const MAX_FILES_LISTED = 200;
const COMMAND_MS = 10 * 60_000;
const SCAFFOLD = { id: "scaffold", title: "Set up the project and its tests" };

interface Planned {
  plan: Plan;
  /** A failure only if the initializer stands by commands under which the user's tests fail. */
  baseline: GatePass | Failure;
}

const notWorking = (problem: string): ToolError =>
  new ToolError("plan_does_not_work", problem, "Mend that, and submit the whole plan again.");

/** The shallowest paths say most about a layout. */
function listing(paths: readonly string[]): string {
  const shown = paths.toSorted((a, b) => a.split("/").length - b.split("/").length).slice(0, MAX_FILES_LISTED);
  return [
    ...shown.sort(),
    ...(paths.length > shown.length ? [`… and ${paths.length - shown.length} deeper files`] : []),
  ].join("\n");
}

/** The base, with what the initializer left in its worktree on top. */
async function commitScaffold(context: RunContext, worktree: Worktree): Promise<string> {
  const { base, unborn } = context.state.header;
  const { saved, diff, problems } = await saveWork(context, context.state, worktree, {
    spec: SCAFFOLD,
    base,
    body: "",
  });
  const all = [...problems, ...problemsIn(diff, [])];
  if (all.length > 0) throw notWorking(all.join(" "));
  return unborn && diff.changes.length > 0
    ? commitTree(context.repository, `${saved.commit}^{tree}`, undefined, SCAFFOLD.title)
    : saved.commit;
}

async function tryPlan(context: RunContext, scope: Scope, plan: Plan, commit: string): Promise<GatePass | Failure> {
  const baseline = await baselineOf(context, scope, plan, commit, await readGuards(context.repository, commit, plan));
  if ("kind" in baseline) return baseline;
  const isScaffold = commit !== context.state.header.base;
  if (isScaffold && (baseline.oldFailures > 0 || baseline.steps.at(-1)?.tests?.passed === 0)) {
    throw notWorking("The scaffold's suite must run at least one test, and none may fail.");
  }
  return baseline;
}

/** The initializer's work. A plan is accepted only once its set-up and suite have been seen to run. */
export const plan: Perform<"plan"> = async (context, _job, scope) => {
  const { repository, workspaces, agents, folder, settings } = context;
  const { base, goal, tasks } = context.state.header;
  const paths = (await listTree(repository, base)).map(({ path }) => path);
  const hasTests = paths.some((path) => isTestCase(path) || (isCode(path) && isConventionalTest(path)));
  const slot = await workspaces.lease(workspaces.planner, scope);
  const worktree = slot.worktree?.record.holder === undefined ? await workspaces.checkout(slot, base) : slot.worktree;
  if (worktree.record.holder === undefined) workspaces.copyUserFiles(worktree);
  worktree.update({ holder: scope.id });

  const own = folder.agent("initializer");
  mkdirSync(own, { recursive: true });
  const readable = [own, ...skillFolders(agents.guidance.skills)];
  const runner = workspaces.runners.open(worktree, "initializer", { readable });
  const path = join(own, "transcript.jsonl");
  let red: Planned | undefined;
  let hasMail = (): boolean => false;
  async function accept(submitted: Plan): Promise<{ finish: Planned }> {
    const problems = graphProblems(submitted.features);
    if (problems.length > 0) throw notWorking(list(problems));
    await runner.close();
    const proposed = { ...submitted, test: settings.test ?? submitted.test };
    const commit = hasTests ? base : await commitScaffold(context, worktree);
    if (red && isDeepStrictEqual(red.plan, proposed)) return { finish: red };
    const baseline = await tryPlan(context, scope, proposed, commit);
    if (!("kind" in baseline)) {
      if (hasMail())
        throw new ToolError("new_message", "A message has come for you.", "Read it, and submit the whole plan again.");
      if (red)
        context.record(
          notice(
            `The suite failed as \`${red.plan.test}\`. The initializer changed the plan, and it is now \`${proposed.test}\`.`,
          ),
        );
      return { finish: { plan: proposed, baseline } };
    }
    const problem = `In a clean checkout: ${describeFailure(baseline)}`;
    if (!hasTests || baseline.kind !== "suite") throw notWorking(problem);
    red = { plan: proposed, baseline };
    throw new ToolError("plan_does_not_work", problem, IF_TESTS_FAIL);
  }
  const tools: Tool<Planned>[] = [
    bashTool({ runner, folder: own, timeoutMs: COMMAND_MS, signal: scope.abort }),
    ...codingTools(context, agents, scope, { runner, readable, folder: own }),
    trySetup(async ({ init }) =>
      showExecution(await workspaces.runWithNetwork(worktree, init, "initializer", scope.abort), own),
    ),
    tasks
      ? submitChecks(({ features, ...project }) => accept({ ...project, features: withChecks(tasks, features) }))
      : submitPlan(accept),
  ];
  async function converse(): Promise<Ending<Planned>> {
    const agent = agents.open(scope, {
      role: "initializer",
      path,
      prompt: INITIALIZER_ROLE,
      about: paragraphs(skillIndex(agents.guidance.skills), agents.guidance.memory),
      tools,
    });
    const { transcript } = agent;
    hasMail = () => isWrittenTo(context, "initializer", transcript.cursor);
    if (transcript.turns.length === 0)
      transcript.assign(
        paragraphs(
          planningTask({
            goal,
            files: listing(paths),
            hasTests,
            test: settings.test,
            usual: usualCommands(worktree.path),
          }),
          tasks && describeTasks(tasks),
        ),
      );
    const cap = turnCap(transcript, () => MAX_TURNS - transcript.replies, `It used all of its ${MAX_TURNS} turns.`);
    const { replies } = transcript;
    const ending = await runToFinish(
      agent,
      [() => deliverMail(transcript, mailboxOf(context, "initializer")), cap],
      "Nobody can answer you. Decide for yourself, and call submit_plan.",
    );
    if (ending.kind !== "stopped" || red || replies === 0 || transcript.replies > replies) return ending;
    // An earlier start had reached this dead end, such as a refusal. The worktree and the mail stay for a new try.
    renameSync(path, join(own, `ended-${scope.id}.jsonl`));
    return converse();
  }
  try {
    const ending = await converse();
    const planned = ending.kind === "finished" ? ending.result : red;
    if (!planned) {
      const said = ending.kind === "replied" ? `It said: ${ending.text}` : "reason" in ending ? ending.reason : "";
      throw new Pause(
        `The initializer made no plan. ${said}\nTry again with \`coppice resume\`, after any advice: coppice tell initializer "<advice>"\nOr write a plan and pass it with --plan.`,
      );
    }
    const { baseline } = planned;
    if ("kind" in baseline) {
      // The plan is paid for, so it is kept for when the user has decided.
      context.record({ type: "amended", plan: planned.plan });
      return await refuseBaseline(context, base, baseline);
    }
    noteBaseline(context, baseline);
    return { type: "planned", plan: planned.plan, baseline };
  } finally {
    await runner.close();
  }
};
