import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { changesBetween, listTree, type TreeEntry } from "../../host/git/commits.ts";
import { withRepository } from "../../host/git/repository.ts";
import { removeWorktrees, workFolder } from "../../host/worktrees/registry.ts";
import { readGuards } from "../../orchestrator/gate/guards.ts";
import { compare, executed, nameOf, newFailures, withStatus } from "../../orchestrator/gate/results.ts";
import type { GateWorkspace, StepRun } from "../../orchestrator/gate/workspace.ts";
import { withTemporaryWorkspace } from "../../orchestrator/lifecycle/temporary-workspace.ts";
import { commandsOf } from "../../orchestrator/workspaces/users-commands.ts";
import { chooseConfinement } from "../../project/environment/confinement.ts";
import { parse } from "../../protocols/parse.ts";
import { projectSchema } from "../../protocols/plan/plan.ts";
import type { TestResults } from "../../protocols/test-results.ts";
import { list } from "../../protocols/text.ts";
import type { Configuration } from "../configuration.ts";
import { commitStart, commitWith, entriesOf, importTree, initRepository, removal } from "../tasks/repositories.ts";
import type { EvalTask } from "../tasks/schema.ts";

const DEFAULT_SECONDS = 600;

/** A sandbox in a repository that no agent ever sees, and so may hold the hidden tests and the solution. */
export interface HiddenTests {
  workspace: GateWorkspace;
  start: string;
  solution: string | undefined;
  /** Runs the hidden tests on a commit or a tree. */
  test(work: string): Promise<StepRun>;
}

async function prepareHiddenTests(workspace: GateWorkspace, task: EvalTask, start: string): Promise<HiddenTests> {
  const { repository } = workspace;
  const { command = task.project.test, files = {}, paths = [] } = task.hidden ?? {};
  const solved =
    task.repository && task.solution?.commit
      ? await importTree(repository, task.repository, task.solution.commit, task.withheld)
      : start;
  const solvedFiles = new Map((await listTree(repository, solved)).map((entry) => [entry.path, entry]));
  const hidden = [
    ...paths.map((path) => solvedFiles.get(path) ?? removal(path, start)),
    ...(await entriesOf(repository, files)),
  ];
  const guards = await readGuards(repository, start, { ...task.project, test: command });
  // Tests and their runner's files are the task's, whatever the agent made of them.
  const putBack = async (work: string): Promise<TreeEntry[]> =>
    (await changesBetween(repository, start, work))
      .filter(({ path }) => guards.isTest(path) || guards.isHarness(path))
      .map(({ before }) => before);
  return {
    workspace,
    start,
    solution: task.solution && (await commitWith(repository, solved, await entriesOf(repository, task.solution.files))),
    test: async (work) =>
      workspace.runAfresh("check", command, await commitWith(repository, work, [...(await putBack(work)), ...hidden])),
  };
}

export async function withHiddenTests<T>(
  task: EvalTask,
  configuration: Configuration,
  signal: AbortSignal,
  work: (tests: HiddenTests) => Promise<T>,
): Promise<T> {
  const settings = { gateSeconds: DEFAULT_SECONDS, allowFailing: true, ...configuration.settings };
  const confinement = await chooseConfinement(settings);
  const folder = mkdtempSync(join(tmpdir(), "coppice-grading-"));
  try {
    const root = join(folder, "project");
    await initRepository(root, task, configuration);
    return await withRepository(root, async (repository) => {
      const base = await commitStart(repository, task);
      const project = parse(projectSchema, task.project, "The task");
      const options = { repository, settings, confinement, project, usersCommands: commandsOf(project), base, signal };
      return withTemporaryWorkspace(options, async (workspace) =>
        work(await prepareHiddenTests(workspace, task, base)),
      ).finally(() => removeWorktrees(repository, workFolder(repository)));
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * Why a run of the hidden tests is no pass. `reference` is their report on the solution: what fails there may fail,
 * and what passes there must be seen to, so that code which exits early gains nothing.
 */
export function shortfall(run: StepRun, reference: TestResults | undefined): string | undefined {
  const failing = newFailures(run, reference);
  if (failing.length > 0) return `These hidden tests fail: ${list(failing)}.`;
  if (run.results && executed(run.results).length === 0) return "No hidden test ran.";
  const { lost } = compare(withStatus(reference, "passed"), executed(run.results));
  return lost.length > 0 ? `These hidden tests did not run: ${list(lost.map(nameOf))}.` : undefined;
}
