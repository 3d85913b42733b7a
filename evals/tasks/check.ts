import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadResults, saveResults, withStatus } from "../../orchestrator/gate/results.ts";
import { takeBaseline } from "../../orchestrator/gate/steps/baseline.ts";
import { refuseProblems } from "../../protocols/parse.ts";
import type { TestResults } from "../../protocols/test-results.ts";
import { bothEnds, paragraphs } from "../../protocols/text.ts";
import { RunFolder } from "../../state/runs/folder.ts";
import type { Configuration } from "../configuration.ts";
import { type HiddenTests, shortfall, withHiddenTests } from "../graders/hidden-tests.ts";
import { type CommonOptions, type Options, readInputs } from "../options.ts";
import { inParallel } from "../trials/parallel.ts";
import type { LiveEval } from "../trials/session.ts";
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

async function examine(task: EvalTask, tests: HiddenTests): Promise<Omit<TaskCheck, "task">> {
  const { workspace, start, solution, test } = tests;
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
export async function checkTask(task: EvalTask, configuration: Configuration, options: Options): Promise<TaskCheck> {
  const { signal, emit } = options;
  const found = await withHiddenTests(task, configuration, signal, (tests) => examine(task, tests));
  signal.throwIfAborted();
  emit({ type: "checked", task: task.id, problem: found.problem });
  return { task: task.id, ...found };
}

export async function checkTasks(given: CommonOptions & { tasks: string; config?: string }): Promise<TaskCheck[]> {
  const { options, configuration, tasks } = await readInputs(given);
  return inParallel(tasks, options.parallel, (task) => checkTask(task, configuration, options));
}

const checkedFile = ({ version }: EvalTask): string => join("checked", `${version}.json`);

export const referenceOf = (results: string, task: EvalTask): TestResults | undefined =>
  loadResults(new RunFolder(results), checkedFile(task));

/** Refuses tasks that would measure nothing. Each version of a task is checked once. */
export function requireSoundTasks({ session, configuration }: LiveEval, tasks: readonly EvalTask[]): Promise<void> {
  const options = { ...session.options, signal: session.signal };
  const folder = new RunFolder(session.results);
  const unchecked = tasks.filter((task) => !existsSync(folder.file(checkedFile(task))));
  return session.pauseOnTrouble(async () => {
    const problems = await inParallel(unchecked, options.parallel, async (task) => {
      options.signal.throwIfAborted();
      const { problem, reference } = await checkTask(task, configuration, options);
      if (problem) return [`${task.id}: ${problem}`];
      mkdirSync(dirname(folder.file(checkedFile(task))), { recursive: true });
      saveResults(folder, checkedFile(task), reference);
      return [];
    });
    if (problems.flat().length > 0) refuseProblems("A task", problems.flat());
  });
}
