import { join, resolve } from "node:path";
import { z } from "zod";
import { withRepository } from "../host/git/repository.ts";
import type { RunOptions } from "../orchestrator/lifecycle/request.ts";
import { Refusal } from "../protocols/errors.ts";
import { parse } from "../protocols/parse.ts";
import { type Configuration, readConfiguration } from "./configuration.ts";
import type { TrialRecord } from "./results/records.ts";
import { loadTasks } from "./tasks/load.ts";
import { type EvalTask, SPLITS } from "./tasks/schema.ts";

export type EvalEvent = { type: "checked"; task: string; problem?: string } | (TrialRecord & { configuration: string });

const limitsSchema = z.object({
  /** For each task. */
  trials: z.number().int().min(1).max(200).default(3),
  /** Dollars for all the evals that the command touches, over all starts. */
  budget: z.number().positive().default(20),
  /** Trials at work at once. */
  parallel: z.number().int().min(1).max(64).default(2),
  split: z.enum(SPLITS).optional(),
  /** Grades rubrics. The default is the first configuration's reviewer. */
  graderModel: z.string().trim().min(1).optional(),
});

export interface CommonOptions
  extends z.input<typeof limitsSchema>,
    Pick<RunOptions, "cwd" | "connection" | "signal" | "sandbox"> {
  /** The folder that holds evals. The default is `coppice/evals` in the repository's git folder. */
  results?: string;
  onEvent?: (event: EvalEvent) => void;
}

export type Options = Omit<CommonOptions, "onEvent"> &
  z.output<typeof limitsSchema> & { cwd: string; signal: AbortSignal; emit(event: EvalEvent): void };

export function readOptions(options: CommonOptions): Options {
  return {
    ...options,
    ...parse(limitsSchema, options, "An option"),
    cwd: resolve(options.cwd ?? "."),
    signal: options.signal ?? new AbortController().signal,
    emit(event: EvalEvent): void {
      try {
        options.onEvent?.(event);
      } catch {} // A consumer must not be able to end the eval.
    },
  };
}

/** For a command on one configuration. */
export async function readInputs(
  given: CommonOptions & { tasks: string; config?: string },
): Promise<{ options: Options; configuration: Configuration; tasks: EvalTask[] }> {
  const options = readOptions(given);
  const configuration = await readConfiguration(options.cwd, given.config, options.sandbox);
  return { options, configuration, tasks: await loadTasks(resolve(options.cwd, given.tasks), options.split) };
}

export async function resultsFolder({ cwd, results }: Options): Promise<string> {
  if (results) return resolve(cwd, results);
  return withRepository(cwd, async ({ commonDir }) => join(commonDir, "coppice", "evals")).catch((error) => {
    throw error instanceof Refusal ? new Refusal(`${error.message}\nOr say where results go: --results FOLDER`) : error;
  });
}
