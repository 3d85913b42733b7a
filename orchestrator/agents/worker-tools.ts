import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Worktree } from "../../host/worktrees/worktree.ts";
import { isLockfile } from "../../project/source/file-kinds.ts";
import { projectOf } from "../../state/run-state.ts";
import type { Transcript } from "../../state/transcript.ts";
import { bashTool, type ShellContext, showExecution } from "../../workers/tools/bash.ts";
import type { Background } from "../../workers/tools/bash-background.ts";
import { giveUp } from "../../workers/tools/give-up.ts";
import { runSetup } from "../../workers/tools/run-setup.ts";
import { taskListTool } from "../../workers/tools/task-list.ts";
import type { Tool } from "../../workers/tools/tool.ts";
import type { RunContext, Scope } from "../engine/context.ts";
import type { Guards } from "../gate/guards.ts";
import { lockfilesOf, regenerateScript } from "../workspaces/lockfiles.ts";
import { codingTools } from "./coding-tools.ts";
import { mailTool } from "./mail-tool.ts";

interface Worker {
  id: string;
  worktree: Worktree;
  shell: ShellContext;
  background: Background;
  readable: readonly string[];
  mcpTools: readonly Tool[];
  transcript(): Transcript;
}

/** Brings the lockfiles of edited manifests up to date, and then runs `init`. */
async function setUpScript(worktree: Worktree, { isTest }: Guards, init: string): Promise<string> {
  const listed = async (...args: string[]): Promise<string[]> =>
    (await worktree.git(args)).stdout.split("\0").filter((path) => path && !isTest(path));
  const edited = [
    ...(await listed("diff", "-z", "--name-only", "--no-renames", "HEAD")),
    ...(await listed("ls-files", "-z", "--others", "--exclude-standard")),
  ];
  const lockfiles = (await listed("ls-files", "-z")).filter(
    (path) => isLockfile(path) && existsSync(join(worktree.path, path)),
  );
  return `${regenerateScript(lockfilesOf(edited, lockfiles))}\n${init}`;
}

export function workerTools(
  context: RunContext,
  scope: Scope,
  { id, worktree, shell, background, readable, mcpTools, transcript }: Worker,
): Tool<string>[] {
  const { runner, folder } = shell;
  return [
    bashTool(shell, background),
    ...codingTools(context, context.agents, scope, { runner, readable, folder, feature: id }),
    taskListTool(transcript),
    runSetup(async () => {
      const script = await setUpScript(worktree, await context.gate.guards(), projectOf(context.state).init);
      worktree.update({ setUp: undefined });
      return showExecution(await context.workspaces.runWithNetwork(worktree, script, id, scope.abort), folder);
    }),
    ...mcpTools,
    mailTool(context, id),
    giveUp(async ({ reason }) => ({ finish: reason })),
  ];
}
