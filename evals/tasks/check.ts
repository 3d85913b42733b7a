import { existsSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { takeBaseline } from "../../orchestrator/gate/baseline.ts";
import { loadResults, saveResults, withStatus } from "../../orchestrator/gate/results.ts";
import { refuseProblems } from "../../protocols/parse.ts";
import type { TestResults } from "../../protocols/test-results.ts";
import { bothEnds, paragraphs } from "../../protocols/text.ts";
import { RunFolder } from "../../state/runs/folder.ts";
import { type Configuration, readConfiguration } from "../configuration.ts";
import { type HiddenTests, shortfall, withHiddenTests } from "../graders/hidden-tests.ts";
import { type CommonOptions, type Options, readOptions } from "../options.ts";
import { inParallel } from "../trials/parallel.ts";
import { loadTasks } from "./load.ts";
import type { EvalTask } from "./schema.ts";

export interface TaskCheck {
  task: string;
  /** Why it cannot be used. */
  problem?: string;
  /** What the hidden tests say of the solution. */
  reference?: TestResults;
}

const withOutput = (summary: string, output = ""): { problem: string } => ({
  problem: paragraphs(summary, bothEnds(output.trim(), 1500)),
});

async function examine(
  task: EvalTask,
  { workspace, start, solution, test }: HiddenTests,
): Promise<Omit<TaskCheck, "task">> {
  const baseline = await takeBaseline(workspace, start);
  if ("kind" in baseline) return withOutput(`No run can start from it. ${baseline.summary}`, baseline.output);
  if (!task.hidden) return {};
  const [before, after] = [await test(start), solution && (await test(solution))];
  const reference = after ? after.results : undefined;
  // A commit from history may have tests that fail on this machine for causes of their own.
  const isFromHistory = task.solution?.commit !== undefined;
  const unsolved =
    after && shortfall(after, isFromHistory && withStatus(reference, "passed").length > 0 ? reference : undefined);
  if (unsolved) return withOutput(`The solution does not pass. ${unsolved}`, after.output);
  if (!shortfall(before, reference)) return { problem: "The hidden tests pass without any change." };
  const unsteady = isFromHistory && solution && shortfall(await test(solution), reference);
  return unsteady ? { problem: `The solution passes only some of the time. ${unsteady}` } : { reference };
}

/** Sees, in the sandbox and at no cost, that the hidden tests fail at the start and pass on the solution. */
export async function checkTask(
  task: EvalTask,
  configuration: Configuration,
  { signal, emit }: Options,
): Promise<TaskCheck> {
  const found = await withHiddenTests(task, configuration, signal, (tests) => examine(task, tests));
  signal.throwIfAborted();
  emit({ type: "checked", task: task.id, problem: found.problem });
  return { task: task.id, ...found };
}

export async function checkTasks(given: CommonOptions & { tasks: string; config?: string }): Promise<TaskCheck[]> {
  const options = readOptions(given);
  const configuration = await readConfiguration(options.cwd, given.config, options.sandbox);
  const tasks = await loadTasks(resolve(options.cwd, given.tasks), options.split);
  return inParallel(tasks, options.parallel, (task) => checkTask(task, configuration, options));
}

const checkedFile = ({ version }: EvalTask): string => join("checked", `${version}.json`);

export const referenceOf = (results: string, task: EvalTask): TestResults | undefined =>
  loadResults(new RunFolder(results), checkedFile(task));

/** Refuses tasks that would measure nothing. Each version of a task is checked once. */
export async function requireSound(
  tasks: readonly EvalTask[],
  configuration: Configuration,
  results: string,
  options: Options,
): Promise<void> {
  const folder = new RunFolder(results);
  const unchecked = tasks.filter((task) => !existsSync(folder.file(checkedFile(task))));
  const problems = await inParallel(unchecked, options.parallel, async (task) => {
    options.signal.throwIfAborted();
    const { problem, reference } = await checkTask(task, configuration, options);
    if (problem) return [`${task.id}: ${problem}`];
    mkdirSync(dirname(folder.file(checkedFile(task))), { recursive: true });
    saveResults(folder, checkedFile(task), reference);
    return [];
  });
  if (problems.flat().length > 0) refuseProblems("A task", problems.flat());
}
