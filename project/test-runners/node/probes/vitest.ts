import { joinNames } from "../../../test-results/report.ts";
import { addFlags, hasArgument, moduleOf, type Probe, rerunArgv } from "../probe.ts";
import { begin, describe, keepsGoing, leaveEnvironment, safely, type Write } from "../reporting.ts";

interface Task {
  name: string;
  mode: string;
  filepath?: string;
  tasks?: Task[];
  result?: { state: string; errors?: unknown[] };
}

interface Vitest {
  projects?: { config: { isolate?: boolean; poolOptions?: Record<string, { isolate?: boolean }> } }[];
  state: { getFiles(): Task[]; getUnhandledErrors(): unknown[] };
}

function reportTask(write: Write, { tasks, mode, result }: Task, file: string | undefined, name: string): void {
  for (const task of tasks ?? []) reportTask(write, task, file, joinNames(name, task.name));
  const error = result?.errors?.[0];
  if (tasks ? error : result?.state === "fail")
    write({ test: { file, name, status: "failed", error: describe(error) } });
  else if (tasks) return;
  else if (result?.state === "pass") write({ test: { file, name, status: "passed" } });
  else if (mode !== "run" || result?.state === "skip") write({ test: { file, name, status: "skipped" } });
  else write({ isCut: true });
}

function start(): void {
  if (hasArgument(/^(list|bench|init|--help|-h|--version|-v)$/)) return;
  const write = begin("vitest", rerunArgv(/^(-c|--config|-r|--root|--dir|--project|--environment|--pool)$/));
  let vitest: Vitest;
  function finish(reason: unknown): void {
    write({ isCut: reason === "interrupted" });
    for (const file of vitest.state.getFiles()) reportTask(write, file, file.filepath, "");
    const [error] = vitest.state.getUnhandledErrors();
    if (error) write({ test: { group: "unhandled errors", name: "", status: "failed", error: describe(error) } });
    const settings = vitest.projects?.flatMap(({ config }) => [config, ...Object.values(config.poolOptions ?? {})]);
    write({ isShared: settings?.some(({ isolate }) => isolate === false) });
  }
  let isFinished = false;
  class Reporter {
    onInit(given: Vitest): void {
      vitest = given;
      restore();
    }
    onTestRunEnd(_files: unknown, _errors: unknown, reason: unknown): void {
      if (!isFinished) safely(() => finish(reason));
      isFinished = true;
    }
    /** Its name before Vitest 3. */
    onFinished = this.onTestRunEnd;
  }
  const usual = hasArgument(/^--reporter(=|$)/) ? [] : ["--reporter=default"];
  const flags = [...usual, `--reporter=${moduleOf(Reporter, "mjs")}`];
  const restore = keepsGoing() ? addFlags([...flags, "--bail=0"], /^--bail(=|$)/) : addFlags(flags);
  write({ isCut: true });
  leaveEnvironment();
}

export const vitest: Probe = { entry: /\/(\.?bin\/vitest|vitest\/vitest\.mjs)$/, start };
