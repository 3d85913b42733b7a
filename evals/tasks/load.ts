import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { digestOf } from "../../host/digest.ts";
import { isFolder, isWithin, realPath } from "../../host/files/fs.ts";
import { resolveRef } from "../../host/git/commits.ts";
import { withRepository } from "../../host/git/repository.ts";
import { untrustedIn, untrustedRefusal } from "../../project/settings/consent.ts";
import { checkoutOf, refuseForeignLinks } from "../../project/settings/origin.ts";
import { evalTaskPrivileges } from "../../project/settings/privileges.ts";
import { Refusal } from "../../protocols/errors.ts";
import { parse, refuseProblems } from "../../protocols/parse.ts";
import { list } from "../../protocols/text.ts";
import { groupBy } from "../stats/estimators.ts";
import { type EvalTask, type Split, taskSchema, type WrittenTask } from "./schema.ts";
import { readUserYaml } from "./user-yaml.ts";

const TASK_FILE = /\.(ya?ml|json)$/i;
const HELD_OUT_SHARE = 0.4;

function taskFiles(path: string): string[] {
  if (!isFolder(path)) return [path];
  const names = readdirSync(path).filter((name) => TASK_FILE.test(name) && !name.startsWith("."));
  if (names.length === 0) throw new Refusal(`${path} holds no .yaml file. Make tasks with: coppice eval mine`);
  return names.sort().map((name) => join(path, name));
}

/** From the family's name alone, so that adding tasks moves none across. */
const splitOf = (family: string): Split =>
  Number.parseInt(digestOf(family).slice(0, 8), 16) / 2 ** 32 < HELD_OUT_SHARE ? "held-out" : "dev";

export function completeTask(task: WrittenTask, withheld: string[] = []): EvalTask {
  const { repository, group, split, family = task.id, ...graded } = task;
  return { ...task, family, split: split ?? splitOf(family), version: digestOf(JSON.stringify(graded)), withheld };
}

async function readTask(path: string, all: readonly string[]): Promise<EvalTask & { stated?: Split }> {
  const data = readUserYaml(path);
  const isMap = typeof data === "object" && data && !Array.isArray(data);
  const task = parse(taskSchema, isMap ? { id: basename(path).replace(TASK_FILE, ""), ...data } : data, path);
  if (!task.repository) return { ...completeTask(task), stated: task.split };
  const untrusted = await untrustedIn(path, evalTaskPrivileges(path, task));
  if (untrusted.length > 0) throw untrustedRefusal(path, untrusted, false);
  const folder = resolve(dirname(path), task.repository);
  return withRepository((existsSync(folder) && checkoutOf(folder)) || folder, async (source) => {
    const pin = async (name: string | undefined): Promise<string | undefined> =>
      name && ((await resolveRef(source, name)) ?? refuseProblems(path, [`${source.root} has no commit ${name}`]));
    const solution = task.solution && { ...task.solution, commit: await pin(task.solution.commit) };
    const withheld = all.filter((file) => isWithin(file, source.root)).map((file) => relative(source.root, file));
    const pinned = { ...task, repository: source.root, commit: await pin(task.commit), solution };
    return { ...completeTask(pinned, withheld), stated: task.split };
  });
}

/** The tasks in a folder or a file. A split that one variant states holds for its whole family. */
export async function loadTasks(path: string, only?: Split): Promise<EvalTask[]> {
  const files = taskFiles(realPath(resolve(path)));
  await refuseForeignLinks([resolve(path), ...files]);
  const read = [];
  for (const file of files) read.push({ ...(await readTask(file, files)), path: file });
  const problems = [...groupBy(read, ({ id }) => id.toLowerCase())].flatMap(([id, same]) =>
    same.length > 1 ? [`duplicate id "${id}": give each task its own`] : [],
  );
  const tasks = [...groupBy(read, ({ family }) => family)].flatMap(([family, variants]) => {
    const [agreed, other] = new Set(variants.flatMap(({ stated }) => stated ?? []));
    if (other)
      problems.push(`the family "${family}" is on both sides of the split: ${list(variants.map(({ id }) => id))}`);
    return variants.map(({ stated: _, ...task }) => ({ ...task, split: agreed ?? task.split }));
  });
  if (problems.length > 0) refuseProblems(path, problems);
  return only ? tasksIn(tasks, only) : tasks;
}

export function tasksIn(tasks: readonly EvalTask[], only: Split): EvalTask[] {
  const chosen = tasks.filter(({ split }) => split === only);
  if (chosen.length === 0) throw new Refusal(`There is no ${only} task. Add tasks, or give some "split: ${only}".`);
  return chosen;
}
