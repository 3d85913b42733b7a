import { resolve } from "node:path";
import type { Versions } from "../configuration.ts";
import { type Labels, readLabels } from "../graders/labels.ts";
import { groupBy, sum, upTo } from "../stats/estimators.ts";
import type { Split } from "../tasks/schema.ts";
import { type Agreement, agreementOf, type GradedTrial, type Metrics, metricsOf } from "./metrics.ts";
import type { PlannedTask } from "./records.ts";
import { Store } from "./store.ts";

export interface EvalResult {
  id: string;
  name: string;
  folder: string;
  /** Why some trials have no result yet. */
  paused?: string;
  versions: Versions;
  tasks: PlannedTask[];
  trials: GradedTrial[];
  overall: Metrics;
  groups: Record<string, Metrics>;
  agreement: Agreement[];
  /** All that counts against the budget: every task's trials, the grader and the improver. */
  spend: { usd: number; estimated: boolean };
}

/** Every task that the eval has been given, as it last was, with all the trials that it has had in that form. */
export function storedTasks(store: Store): PlannedTask[] {
  const all = groupBy(plannedEver(store), ({ id }) => id);
  return [...all.values()].flatMap((forms) =>
    forms.slice(-1).map((last) => ({
      ...last,
      trials: Math.max(...forms.filter(({ version }) => version === last.version).map(({ trials }) => trials)),
    })),
  );
}

const plannedEver = (store: Store): PlannedTask[] => store.linesOf("opened").flatMap(({ tasks }) => tasks);

function gradedTrials(store: Store, task: PlannedTask, files: readonly Labels[]): GradedTrial[] {
  const { id, version, group, family, grader, trials } = task;
  const labels = files
    .flatMap(({ by, labels }) => labels.map((label) => ({ ...label, by })))
    .filter((label) => label.task === id && (label.version ?? version) === version);
  return upTo(trials).flatMap((trial) => {
    const key = { task: id, version, trial };
    const [record, judged] = [store.trial(key), grader ? store.judgement(key, grader) : undefined];
    if (!record || (grader && !judged)) return [];
    const label = labels.find((each) => each.trial === trial);
    const passesByCode = record.ending === "finished" && record.outcome.pass && record.violations.length === 0;
    // A label takes the model grader's place, but cannot overrule the tests.
    const success = passesByCode && (label ?? judged ?? { pass: true }).pass === true;
    const rubric = judged && { pass: judged.pass, reason: judged.reason };
    return [{ ...record, group, family, rubric, label: label && { pass: label.pass, by: label.by }, success }];
  });
}

function seenVersions(tasks: readonly PlannedTask[], trials: readonly GradedTrial[]): Versions {
  const seen = [
    ...trials.flatMap((trial) => Object.entries(trial.seen)),
    ...tasks.flatMap(({ grader }) => (grader ? [["grader", grader] as const] : [])),
  ];
  return Object.fromEntries(
    [...groupBy(seen, ([key]) => key)].map(([key, all]) => [
      key,
      [...new Set(all.map(([, value]) => value))].sort().join(" / "),
    ]),
  );
}

export function resultOf(store: Store, tasks: PlannedTask[], labels: readonly Labels[], paused?: string): EvalResult {
  const { id, name, versions } = store.header;
  const own = labels.filter((file) => file.eval === id);
  const trials = tasks.flatMap((task) => gradedTrials(store, task, own));
  const isWhole = trials.length === sum(tasks.map((task) => task.trials));
  return {
    id,
    name,
    folder: store.folder,
    paused: isWhole ? undefined : (paused ?? `The eval ${id} is unfinished. Go on with the command that began it.`),
    versions: { ...versions, ...seenVersions(tasks, trials) },
    tasks,
    trials,
    overall: metricsOf(trials),
    groups: Object.fromEntries(
      [...groupBy(trials, ({ group }) => group)].map(([group, all]) => [group, metricsOf(all)]),
    ),
    agreement: agreementOf(trials),
    spend: { usd: store.spentUsd, estimated: store.linesOf("spent").some(({ estimated }) => estimated) },
  };
}

export function storedResult(store: Store, labels: readonly Labels[], split?: Split): EvalResult {
  const tasks = storedTasks(store).filter((task) => !split || task.split === split);
  return resultOf(store, tasks, labels);
}

/** Labels can only be of trials that were run, so the stores say which there may be. */
export const labelsFor = (stores: readonly Store[], cwd: string, paths: readonly string[] = []): Labels[] =>
  readLabels(
    paths.map((path) => resolve(cwd, path)),
    new Map(stores.map((store) => [store.header.id, plannedEver(store)])),
  );

/** Reads stored results. It runs nothing and spends nothing. */
export function readEval(folder: string, { cwd = ".", labels }: { cwd?: string; labels?: string[] } = {}): EvalResult {
  const store = new Store(resolve(cwd, folder));
  return storedResult(store, labelsFor([store], cwd, labels));
}
