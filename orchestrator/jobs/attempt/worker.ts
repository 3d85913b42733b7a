import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { requireDiskSpace } from "../../../host/files/fs.ts";
import type { Worktree } from "../../../host/worktrees/worktree.ts";
import { isTestCase } from "../../../project/source/file-kinds.ts";
import { runTests } from "../../../project/test-results/run-tests.ts";
import type { Draft } from "../../../protocols/message.ts";
import type { Settings } from "../../../protocols/settings/settings.ts";
import { paragraphs } from "../../../protocols/text.ts";
import { featureCapReached } from "../../../state/caps.ts";
import type { FeatureState } from "../../../state/feature-state.ts";
import { featureOf, findFeature, projectOf, type RunState } from "../../../state/run-state.ts";
import { deliverMail, turnCap } from "../../../workers/agent/hooks.ts";
import type { Ending, Hook } from "../../../workers/agent/loop.ts";
import { firstTask, leftOutNotice, nextTask, runContext, WORKER_ROLE } from "../../../workers/roles/worker.ts";
import type { ShellContext } from "../../../workers/tools/bash.ts";
import { Background } from "../../../workers/tools/bash-background.ts";
import { skillFolders, skillIndex } from "../../../workers/tools/skill.ts";
import { isWrittenTo, mailboxOf } from "../../agents/mail-tool.ts";
import { ownModel } from "../../agents/models.ts";
import type { OpenAgent } from "../../agents/open.ts";
import { workerTools } from "../../agents/worker-tools.ts";
import type { Checkpoint, LiveRun, RunContext, RunStore, Scope } from "../../engine/context.ts";
import { isPass, pathsIn } from "../../gate/steps/check.ts";
import { leftOutOf } from "../../gate/submission/left-out.ts";
import { commandTimeoutMs, PIPES_FAIL } from "../../gate/workspace.ts";
import { checkpoint, saveWork } from "./save.ts";

const PAUSED = "You were paused, and background processes have ended.";

/** Where one worker works. */
export interface AttemptWorkspace {
  /** Names its folder and its branch: the feature's id, except in a race. */
  name: string;
  worktree: Worktree;
  base: string;
  /** What it must be told about its worktree. */
  notices: string[];
}

/** A cheaper model for an easy feature, and a stronger one after each failed attempt. */
function modelFor({ models: { easy, worker, strong } }: Settings, { spec, failedAttempts }: FeatureState): string {
  return ownModel(spec) ?? [easy, worker][Number(spec.difficulty !== "easy") + failedAttempts] ?? strong;
}

/** A hint that saves paying for a feature that is there already. The gate and the reviewer have the last word. */
async function seemsSatisfied(
  run: LiveRun,
  { runner, timeoutMs, signal }: ShellContext,
  root: string,
  { spec, turns, round }: FeatureState,
): Promise<boolean> {
  const needsNewTest = pathsIn(spec.check).some((path) => isTestCase(path) && !existsSync(join(root, path)));
  // A check whose tests are yet to be changed passes, and says nothing.
  if (
    turns > 0 ||
    round > 0 ||
    needsNewTest ||
    isWrittenTo(run, spec.id) ||
    spec.changesTests?.length ||
    ((spec.kind ?? "feature") !== "feature" && !spec.markedDone)
  )
    return false;
  const { state } = run;
  const options = { timeoutMs, signal, prelude: PIPES_FAIL };
  // Whatever its kind, it is taken for done only if a test has run.
  return isPass(
    state,
    { ...spec, kind: "feature" },
    await runTests(runner, spec.check, options, { junit: projectOf(state).junit }),
  );
}

function taskFor(
  state: RunState,
  progress: string,
  { spec, round, failure, advice }: FeatureState,
  isNew: boolean,
): Draft {
  const dependencies = spec.dependsOn
    .map((id) => featureOf(state, id))
    .map(({ spec: { id, title }, submission }) => ({ id, title, files: submission?.files ?? [] }));
  const parts = [isNew && firstTask(spec, dependencies, progress), round > 0 && nextTask(failure, advice)];
  return {
    request_id: `task-${round}`,
    from_agent: "orchestrator",
    kind: "task",
    content: parts.filter(Boolean).join("\n\n"),
  };
}

async function converse(
  context: LiveRun & RunStore,
  feature: FeatureState,
  { worktree, notices }: AttemptWorkspace,
  agent: OpenAgent<string>,
  background: Background,
  keepUp: Hook,
): Promise<Ending<string>> {
  const { id } = feature.spec;
  const { transcript } = agent;
  const mailbox = mailboxOf(context, id);
  await context.inboxes.send(
    id,
    taskFor(context.state, context.folder.progress, feature, transcript.turns.length === 0 || feature.redefined),
  );
  const sizeBefore = transcript.tokens;
  await deliverMail(transcript, mailbox, true);
  // Without a new task it goes on from where it was, and hears the rest once its open calls are answered.
  const isResumed = transcript.tokens === sizeBefore && transcript.replies > 0;
  const untold = isResumed ? [PAUSED, ...notices] : [];
  if (!isResumed) for (const text of notices) transcript.say(text);

  const current = (): FeatureState => findFeature(context.state, id) ?? feature;
  const withinCaps: Hook = () => {
    const reason = featureCapReached(context.state, current());
    return reason ? { kind: "stopped", cause: "limit", reason } : undefined;
  };
  async function tellNews(wait: boolean): Promise<boolean> {
    const news = [...(wait ? [] : untold.splice(0)), ...(await background.collect(wait))];
    for (const text of news) transcript.say(text);
    return news.length > 0;
  }
  const hooks: Hook[] = [
    keepUp,
    withinCaps,
    () => void requireDiskSpace(worktree.path),
    () => deliverMail(transcript, mailbox),
    async () => void (await tellNews(false)),
    turnCap(transcript, () => context.state.limits.featureTurns - current().turns, "It ran out of turns."),
  ];
  let hasWarned = feature.round > 0;
  async function tellLeftOut(): Promise<boolean> {
    const files = hasWarned ? [] : await leftOutOf(worktree, context.state.baseline?.outputs);
    if (files.length > 0) transcript.say(leftOutNotice(files));
    hasWarned = true;
    return files.length > 0;
  }
  return agent.run(
    hooks,
    async () => (await tellNews(true)) || (await tellLeftOut()) || isWrittenTo(context, id, transcript.cursor),
  );
}

/** A worker's conversation, in its sandbox, up to the moment that it says that it is done. */
export async function runWorker(
  context: RunContext,
  scope: Scope,
  feature: FeatureState,
  workspace: AttemptWorkspace,
): Promise<Ending<string>> {
  const { workspaces, agents, settings, state } = context;
  const { spec } = feature;
  const { id } = spec;
  const { name, worktree, base } = workspace;
  const { guidance } = agents;
  const project = projectOf(state);
  const folder = context.folder.agent(name);
  const { plan, init, progress } = context.folder;
  const readable = [folder, plan, init, progress, ...skillFolders(guidance.skills)];
  mkdirSync(folder, { recursive: true });
  const servers = await agents.mcp();
  const onCall = (call: string): void => workspaces.runners.noteCommand(id, call);
  const mcp =
    servers &&
    (await (await import("../../../workers/mcp/tools.ts")).openMcpAccess(servers, folder, scope.abort, onCall));
  const runner = workspaces.runners.open(worktree, id, { readable, services: project.services, bin: mcp?.bin });
  try {
    const shell = { runner, folder, timeoutMs: commandTimeoutMs(settings, state), signal: scope.abort };
    if (await seemsSatisfied(context, shell, worktree.path, feature)) return { kind: "replied", text: "" };
    const background = new Background(shell);
    const goal = state.header.source.startsWith("plan:") ? undefined : state.header.goal;
    const agent: OpenAgent<string> = agents.open(scope, {
      role: "worker",
      feature: id,
      model: modelFor(settings, feature),
      path: join(folder, "transcript.jsonl"),
      prompt: WORKER_ROLE,
      about: paragraphs(
        runContext(goal, project, state.baseline?.failing),
        mcp?.about,
        skillIndex(guidance.skills),
        guidance.memory,
      ),
      tools: workerTools(context, scope, {
        id,
        worktree,
        shell,
        background,
        readable,
        mcpTools: mcp?.tools ?? [],
        transcript: () => agent.transcript,
      }),
    });
    runner.warmUp();
    const save = async (): Promise<Checkpoint | undefined> =>
      !settings.sandbox || (await runner.isQuiet())
        ? checkpoint(worktree, () => saveWork(context, state, worktree, { spec, base, name }))
        : undefined;
    const keepUp: Hook = async () => void (await scope.keepUp?.(name, save));
    return await converse(context, feature, workspace, agent, background, keepUp);
  } finally {
    await runner.close();
    mcp?.close();
  }
}
