import { type CommonOptions, readInputs } from "./options.ts";
import { type EvalResult, labelsFor, resultOf } from "./results/read.ts";
import { runTrials } from "./trials/schedule.ts";
import { EvalSession } from "./trials/session.ts";

export interface EvalOptions extends CommonOptions {
  /** A folder of task files, or one such file. */
  tasks: string;
  /** A settings file. The default is `coppice.json`, if there is one. */
  config?: string;
  /** Files of labels. */
  labels?: string[];
}

/** Runs each task several times under one configuration, or goes on with that. Throws `Refusal` before any spend. */
export async function evaluate(given: EvalOptions): Promise<EvalResult> {
  const { options, configuration, tasks } = await readInputs(given);
  return EvalSession.use(options, async (session) => {
    const live = await session.open(configuration);
    const labels = labelsFor([live.store], options.cwd, given.labels);
    return resultOf(live.store, await runTrials([live], tasks), labels, session.paused);
  });
}
