import { gradeByRubric, graderVersion } from "../graders/rubric.ts";
import type { PlannedTask } from "../results/records.ts";
import { upTo } from "../stats/estimators.ts";
import { requireSoundTasks } from "../tasks/check.ts";
import type { EvalTask } from "../tasks/schema.ts";
import { inParallel } from "./parallel.ts";
import type { LiveEval } from "./session.ts";
import { runTrial } from "./trial.ts";

async function completeTrial(live: LiveEval, task: EvalTask, trial: number, graderModel: string): Promise<void> {
  const { session, store, configuration } = live;
  const key = { task: task.id, version: task.version, trial };
  let record = store.trial(key);
  if (!record) {
    session.admit();
    record = await runTrial(live, task, key);
    store.append(record);
    session.options.emit({ ...record, configuration: configuration.name });
  }
  if (!task.rubric || store.judgement(key, graderVersion(graderModel))) return;
  session.admit();
  store.append(await gradeByRubric(live, task, record, graderModel));
}

/** Does the trials that have no result yet. Evals take turns, so that a bad hour at the provider meets both alike. */
export async function runTrials(
  evals: readonly [LiveEval, ...LiveEval[]],
  tasks: readonly EvalTask[],
): Promise<PlannedTask[]> {
  const [{ session, configuration }] = evals;
  // All share one grader, or a change of reviewer would change the yardstick too.
  const { trials, parallel, graderModel = configuration.settings.models.reviewer } = session.options;
  await requireSoundTasks(evals[0], tasks);
  const planned = tasks.map(({ id, version, group, family, split, rubric }) => {
    return { id, version, group, family, split, trials, grader: rubric && graderVersion(graderModel) };
  });
  for (const { store } of evals) store.append({ type: "opened", tasks: planned });
  const due = upTo(trials).flatMap((trial) => tasks.flatMap((task) => evals.map((live) => ({ live, task, trial }))));
  await inParallel(due, parallel, ({ live, task, trial }) =>
    session.pauseOnTrouble(() => completeTrial(live, task, trial, graderModel)),
  );
  return planned;
}
