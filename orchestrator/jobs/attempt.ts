import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { Interrupted } from "../../protocols/errors.ts";
import type { Failure } from "../../protocols/evidence.ts";
import type { Draft } from "../../protocols/message.ts";
import { bothEnds, list } from "../../protocols/text.ts";
import { replay } from "../../state/commits.ts";
import { requireDiskSpace } from "../../state/files.ts";
import { type FeatureState, featureOf, findFeature } from "../../state/run-state.ts";
import type { Worktree } from "../../state/worktrees/worktree.ts";
import { deliverMail, turnCap } from "../../workers/agent/hooks.ts";
import type { Ending, Hook } from "../../workers/agent/loop.ts";
import { asData } from "../../workers/roles/prompt.ts";
import { conflictNotice, firstTask, nextTask, runContext, WORKER_ROLE } from "../../workers/roles/worker.ts";
import type { Runner } from "../../workers/sandbox/runner.ts";
import { fileTools } from "../../workers/tools/files.ts";
import { bashTool, showExecution } from "../../workers/tools/shell.ts";
import { giveUp, runSetup } from "../../workers/tools/team.ts";
import type { Tool } from "../../workers/tools/tool.ts";
import { mailboxOf, openAgent } from "../agents.ts";
import { featureCapReached } from "../caps.ts";
import { type Finish, type Perform, projectOf, type RunContext, type Scope } from "../context.ts";
import { pathsIn } from "../gate/check.ts";
import { isLockfile, isTestCase } from "../gate/conventions.ts";
import { regenerateScript, withLandedLockfiles } from "../gate/lockfiles.ts";
import { createReportReader } from "../gate/reports/index.ts";
import { commandTimeoutMs } from "../gate/rig.ts";
import { inspect } from "../gate/submission.ts";
import { mailTool } from "../mail.ts";
import { saveWork, UNFINISHED, withFrozenTests } from "./save.ts";

/** A worktree with the feature's saved work applied to `base`, and what its worker must be told about that. */
async function enter(
  context: RunContext,
  scope: Scope,
  { spec, saved }: FeatureState,
  base: string,
): Promise<{ worktree: Worktree; notices: string[] }> {
  const { repository, workspaces } = context;
  const slot = await workspaces.lease(workspaces.workers, scope, spec.id);
  if (
    saved?.base === base &&
    slot.worktree?.record.parked?.commit === saved.commit &&
    slot.worktree.record.parked.feature === spec.id
  )
    return { worktree: slot.worktree, notices: [] };

  const merge = saved ? await replay(repository, saved, base) : { tree: base, conflicts: [], messages: [] };
  const tree = await withFrozenTests(repository, await withLandedLockfiles(repository, merge, base), spec.tests);
  const target = { head: base, tree, project: projectOf(context), guards: await context.guards() };
  const { worktree, failedSetUp } = await workspaces.prepareOrWait(slot, target, context.state.tip, scope.abort);
  const lockfiles = merge.conflicts.filter(isLockfile);
  const marked = merge.conflicts.filter((path) => !isLockfile(path));
  const notices = [
    marked.length > 0 && conflictNotice(marked, merge.messages),
    lockfiles.length > 0 &&
      `Your changes to ${list(lockfiles)} conflicted and were dropped. Call run_setup to make them again.`,
    failedSetUp &&
      `Set-up fails in your worktree. Mend the cause, then call run_setup.\n${asData("output", bothEnds(failedSetUp.output, 3000))}`,
  ];
  return { worktree, notices: notices.filter((notice) => typeof notice === "string") };
}

/** A hint that saves paying for a feature that is there already. The gate and the reviewer have the last word. */
async function seemsSatisfied(
  context: RunContext,
  scope: Scope,
  runner: Runner,
  { spec, turns, round }: FeatureState,
): Promise<boolean> {
  const needsNewTest = pathsIn(spec.check).some((path) => isTestCase(path) && !existsSync(join(runner.cwd, path)));
  if (turns > 0 || round > 0 || needsNewTest || (spec.kind ?? "feature") !== "feature") return false;
  const reader = createReportReader();
  const options = { timeoutMs: commandTimeoutMs(context), signal: scope.abort, onLine: reader.push };
  return (await runner.exec(spec.check, options)).exitCode === 0 && reader.result()?.passed !== 0;
}

function setupTool(context: RunContext, scope: Scope, worktree: Worktree, id: string): Tool {
  return runSetup(async () => {
    const { paths, isTest } = await context.guards();
    const lockfiles = [...paths].filter(
      (path) => isLockfile(path) && !isTest(path) && existsSync(join(worktree.path, path)),
    );
    worktree.update({ setUp: undefined });
    const script = `${regenerateScript(lockfiles.filter((path) => path.split("/").length <= 3))}\n${projectOf(context).init}`;
    return showExecution(
      await context.workspaces.runWithNetwork(worktree, script, id, scope.abort),
      context.folder.agent(id),
    );
  });
}

function taskFor({ state, folder }: RunContext, { spec, round, failure, advice }: FeatureState, isNew: boolean): Draft {
  const dependencies = spec.dependsOn
    .map((id) => featureOf(state, id))
    .map(({ spec: { id, title }, submission }) => ({ id, title, files: submission?.files ?? [] }));
  const parts = [isNew && firstTask(spec, dependencies, folder.progress), round > 0 && nextTask(failure, advice)];
  return {
    request_id: `task-${round}`,
    from_agent: "orchestrator",
    kind: "task",
    content: parts.filter(Boolean).join("\n\n"),
  };
}

async function work(
  context: RunContext,
  scope: Scope,
  feature: FeatureState,
  worktree: Worktree,
  notices: string[],
): Promise<Ending<string>> {
  const { folder, workspaces, inboxes, secrets, state } = context;
  const { id, model } = feature.spec;
  const project = projectOf(context);
  const own = folder.agent(id);
  const readable = [own, folder.plan, folder.init, folder.progress];
  mkdirSync(own, { recursive: true });
  const runner = workspaces.open(worktree, id, { readable, services: project.services });
  try {
    if (await seemsSatisfied(context, scope, runner, feature)) return { kind: "replied", text: "" };
    const tools: Tool<string>[] = [
      bashTool({ runner, folder: own, timeoutMs: commandTimeoutMs(context), signal: scope.abort }),
      ...fileTools(runner, readable, secrets),
      setupTool(context, scope, worktree, id),
      mailTool(context, id),
      giveUp(async ({ reason }) => ({ finish: reason })),
    ];
    const about = runContext(state.header.source.startsWith("plan:") ? undefined : state.header.goal, project);
    const agent = openAgent(context, scope, {
      role: "worker",
      feature: id,
      model,
      path: join(own, "transcript.jsonl"),
      prompt: WORKER_ROLE,
      about,
      tools,
    });
    const { transcript } = agent;
    const mailbox = mailboxOf(context, id);
    const isNewTask =
      (await inboxes.send(id, taskFor(context, feature, transcript.turns.length === 0 || Boolean(feature.redefined))))
        .length > 0;
    const resumed =
      !isNewTask && transcript.replies > 0 ? ["You were paused, and background processes have ended."] : [];
    await inboxes.send(
      id,
      ...[...resumed, ...notices].map((content): Draft => ({ from_agent: "orchestrator", kind: "note", content })),
    );
    await deliverMail(transcript, mailbox, true);
    const current = (): FeatureState => findFeature(context.state, id) ?? feature;
    const withinCaps: Hook = () => {
      const reason = featureCapReached(context.state, current());
      return reason ? { kind: "stopped", cause: "limit", reason } : undefined;
    };
    const turnsLeft = (): number => state.limits.featureTurns - current().turns;
    runner.warmUp();
    return await agent.run([
      withinCaps,
      () => void requireDiskSpace(worktree.path),
      () => deliverMail(transcript, mailbox),
      turnCap(transcript, turnsLeft, "It ran out of turns."),
    ]);
  } finally {
    await runner.close();
  }
}

function failureOf(ending: Exclude<Ending<string>, { kind: "replied" }>): Failure {
  if (ending.kind === "finished") return { kind: "gave_up", summary: `The worker gave up, saying: ${ending.result}` };
  return { kind: ending.cause === "refused" ? "gave_up" : ending.cause, summary: ending.reason };
}

/** One worker's try at one feature. However it ends, the work is saved to the feature's branch. */
export const attempt: Perform<"attempt"> = async (context, { feature: id, base }, scope): Promise<Finish> => {
  const feature = featureOf(context.state, id);
  const { worktree, notices } = await enter(context, scope, feature, base);
  worktree.update({ holder: scope.id, parked: undefined });
  const ending = await work(context, scope, feature, worktree, notices).catch((error) => {
    if (!(error instanceof Interrupted)) context.halt(error);
  });
  requireDiskSpace(worktree.path);
  const summary = ending?.kind === "replied" ? ending.text : undefined;
  const { saved, changes, patches, problems } = await saveWork(
    context,
    worktree,
    feature.spec,
    base,
    summary ?? UNFINISHED,
  );
  if (!ending) {
    worktree.update({ parked: { feature: id, commit: saved.commit } });
    return { type: "interrupted", saved };
  }
  if (ending.kind !== "replied") return { type: "failed", failure: failureOf(ending), saved };
  const { submission, problems: found } = await inspect(context, id, changes, patches, ending.text);
  if (problems.length + found.length === 0) return { type: "submitted", saved, submission };
  return { type: "failed", failure: { kind: "hygiene", summary: [...problems, ...found].join(" ") }, saved };
};
