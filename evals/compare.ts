import { resolve } from "node:path";
import { isFolder } from "../host/files/fs.ts";
import { Refusal } from "../protocols/errors.ts";
import { type Configuration, readConfiguration } from "./configuration.ts";
import { type CommonOptions, type Options, readOptions } from "./options.ts";
import { type Comparison, compareResults } from "./results/comparison.ts";
import { type EvalResult, labelsFor, resultOf, storedResult, storedTasks } from "./results/read.ts";
import { evalId, Store } from "./results/store.ts";
import { loadTasks } from "./tasks/load.ts";
import { runTrials } from "./trials/schedule.ts";
import { EvalSession, type LiveEval } from "./trials/session.ts";

export interface CompareOptions extends CommonOptions {
  /** Each is a settings file, which is run, or a folder of stored results, which is only read. */
  a: string;
  b: string;
  /** Needed for a settings file. */
  tasks?: string;
  /** What is meant to differ, such as `playbook`, `model` or `prompts.worker`. */
  varying?: string[];
  labels?: string[];
}

/** A or B: results that are only read, or a configuration that is to be run. */
type Side = Store | Configuration;

async function readSide(name: string, { cwd, sandbox }: Options): Promise<Side> {
  const path = resolve(cwd, name);
  return isFolder(path) ? new Store(path) : readConfiguration(cwd, path, sandbox);
}

/** Compares B with A on the same tasks, after running whatever trials are missing. */
export async function compareEvals(given: CompareOptions): Promise<Comparison> {
  const options = readOptions(given);
  const { cwd, split } = options;
  const [a, b] = [await readSide(given.a, options), await readSide(given.b, options)];
  if (a instanceof Store && b instanceof Store) {
    const labels = labelsFor([a, b], cwd, given.labels);
    return compareResults(storedResult(a, labels, split), storedResult(b, labels, split), given.varying);
  }
  if (!given.tasks) throw new Refusal("Say which tasks to run, with --tasks FOLDER.");
  const idOf = (side: Side): string => (side instanceof Store ? side.header.id : evalId(side));
  if (idOf(a) === idOf(b) && !(a instanceof Store || b instanceof Store))
    throw new Refusal(`Both sides are ${idOf(a)}. To compare it with itself, copy its file to another name.`);
  const tasks = await loadTasks(resolve(cwd, given.tasks), split);
  const hasTasks = (store: Store): boolean =>
    storedTasks(store).some(({ version }) => tasks.some((task) => task.version === version));
  const stale = [a, b].find((side) => side instanceof Store && !hasTasks(side));
  if (stale)
    throw new Refusal(`${idOf(stale)} has none of these tasks as they are now. Name its settings file instead.`);

  return EvalSession.use(options, async (session) => {
    const live: LiveEval[] = [];
    const open = async (side: Side): Promise<Store> => {
      if (side instanceof Store) return side;
      const opened = await session.open(side);
      live.push(opened);
      return opened.store;
    };
    const [first, second] = [await open(a), await open(b)];
    const labels = labelsFor([first, second], cwd, given.labels);
    const planned = await runTrials(live as [LiveEval, ...LiveEval[]], tasks);
    const result = (store: Store): EvalResult =>
      store === a || store === b
        ? storedResult(store, labels, split)
        : resultOf(store, planned, labels, session.paused);
    return compareResults(result(first), result(second), given.varying);
  });
}
