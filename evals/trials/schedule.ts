import { graderVersion, judge } from "../graders/rubric.ts";
import type { PlannedTask } from "../results/records.ts";
import { upTo } from "../stats/estimators.ts";
import { requireSound } from "../tasks/check.ts";
import type { EvalTask } from "../tasks/schema.ts";
import { inParallel } from "./parallel.ts";
import type { EvalSession, Side } from "./session.ts";
import { runTrial } from "./trial.ts";

/** What to run. All sides share one grader, or a change of reviewer would change the yardstick too. */
export interface Schedule {
  sides: readonly [Side, ...Side[]];
  tasks: readonly EvalTask[];
}

const graderModelOf = ({ options }: EvalSession, { sides }: Schedule): string =>
  options.graderModel ?? sides[0].configuration.settings.models.reviewer;

export function plannedTasks(session: EvalSession, schedule: Schedule): PlannedTask[] {
  const { trials } = session.options;
  const grader = graderVersion(graderModelOf(session, schedule));
  return schedule.tasks.map(({ id, version, group, family, split, rubric }) => ({
    id,
    version,
    group,
    family,
    split,
    trials,
    grader: rubric && grader,
  }));
}

async function completeTrial(
  session: EvalSession,
  side: Side,
  task: EvalTask,
  trial: number,
  graderModel: string,
): Promise<void> {
  const { store, configuration } = side;
  const key = { task: task.id, version: task.version, trial };
  let record = store.trial(key);
  if (!record) {
    session.admit();
    record = await runTrial(session, side, task, key);
    store.append(record);
    session.options.emit({ ...record, configuration: configuration.name });
  }
  if (!task.rubric || store.judgement(key, graderVersion(graderModel))) return;
  session.admit();
  store.append(await judge(session, side, task, record, graderModel));
}

/** Does the trials that have no result yet. Sides take turns, so that a bad hour at the provider meets both alike. */
export async function runSchedule(session: EvalSession, schedule: Schedule): Promise<void> {
  const { options, results, signal } = session;
  const { sides, tasks } = schedule;
  await session.attempt(() => requireSound(tasks, sides[0].configuration, results, { ...options, signal }));
  for (const { store } of sides) store.append({ type: "opened", tasks: plannedTasks(session, schedule) });
  const turns = upTo(options.trials).flatMap((trial) =>
    tasks.flatMap((task) => sides.map((side) => ({ side, task, trial }))),
  );
  await inParallel(turns, options.parallel, ({ side, task, trial }) =>
    session.attempt(() => completeTrial(session, side, task, trial, graderModelOf(session, schedule))),
  );
}
