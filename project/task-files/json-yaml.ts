import { z } from "zod";
import { Refusal } from "../../protocols/errors.ts";
import { parse } from "../../protocols/parse.ts";
import type { TaskFile } from "../../protocols/plan/tasks.ts";
import { list } from "../../protocols/text.ts";
import { entrySchema, isLeftOut, prose, type TaskEntry, toTask } from "./entry.ts";
import { idMaker, SHAPES } from "./normalize.ts";
import { inStages } from "./stages.ts";

const entriesSchema = z.array(entrySchema);

const isRecord = (data: unknown): data is Record<string, unknown> =>
  typeof data === "object" && data !== null && !Array.isArray(data);

function fromEntries(entries: readonly TaskEntry[], context: string): TaskFile {
  const nextId = idMaker(entries.map(({ id }) => id ?? ""));
  const all = entries.map((entry) => ({ entry, task: toTask(entry, entry.id || nextId()) }));
  const byId = new Map(all.map((item) => [item.task.id, item]));
  const kept = all.filter(({ entry }) => !isLeftOut(entry));
  const keptIds = new Set(kept.map(({ task }) => task.id));

  const resolve = (id: string, from: string, seen: Set<string>): string[] => {
    // Where tasks have no ids, people name a dependency by its title.
    const named = byId.has(id) ? [] : all.filter(({ entry }) => entry.title === id || entry.name === id);
    if (named[0] && named.length === 1) return resolve(named[0].task.id, from, seen);
    const parent = id.replace(/\.\d+$/, "");
    if (!byId.has(id) && byId.has(parent)) return parent === from ? [] : resolve(parent, from, seen);
    const target = byId.get(id);
    if (!target || keptIds.has(id)) return [id];
    if (seen.has(id)) return [];
    seen.add(id);
    return target.task.dependsOn.flatMap((next) => resolve(next, id, seen));
  };
  const tasks = kept.map(({ task }) => ({
    ...task,
    dependsOn: task.dependsOn.flatMap((id) => resolve(id, task.id, new Set())),
  }));

  const leftOut = all.flatMap(({ entry, task: { id } }) =>
    isLeftOut(entry) ? [id] : entry.subtasks.flatMap((sub, i) => (isLeftOut(sub) ? [`${id}.${sub.id ?? i + 1}`] : [])),
  );
  const notices = leftOut.length > 0 ? [`Left out as cancelled or deferred: ${leftOut.join(", ")}.`] : [];
  // Ralphy runs a task with no group, or group 0, alone. A file with no groups at all states no dependency.
  const groups = kept.map(({ entry }) => (entry.parallel_group === "0" ? "" : entry.parallel_group));
  return { context, tasks: groups.some(Boolean) ? inStages(tasks, (i) => groups[i] || i) : tasks, notices };
}

function fromList(data: Record<string, unknown>, key: "tasks" | "userStories" | "features", what: string): TaskFile {
  const entries = parse(z.object({ [key]: entriesSchema }), data, what)[key] ?? [];
  const rank = ({ priority }: TaskEntry): number => Number(priority?.match(/-?\d+(\.\d+)?/)?.[0] ?? Number.MAX_VALUE);
  if (key === "userStories") entries.sort((a, b) => rank(a) - rank(b));
  // The run has a branch of its own, and Task Master's metadata is about the file.
  const { [key]: _, branchName, metadata, ...about } = data;
  return fromEntries(entries, prose(about));
}

function fromTags(data: Record<string, unknown>, path: string, wanted: string | undefined): TaskFile {
  const tags = Object.entries(data).flatMap(([name, value]) =>
    isRecord(value) && Array.isArray(value.tasks) ? [{ name, value, size: value.tasks.length }] : [],
  );
  if (tags.length === 0) throw new Refusal(`${path} is no plan or task file of a known shape. ${SHAPES}`);
  const filled = tags.filter(({ size }) => size > 0).map(({ name }) => name);
  const name = wanted ?? (filled.length === 1 ? filled[0] : "master");
  const tag = tags.find((other) => other.name === name);
  const others = filled.filter((other) => other !== name);
  const choose = `To choose a tag, name the file as ${path}#${others[0]}`;
  if (others.length > 0 && !tag?.size)
    throw new Refusal(`${path} has no tasks under the tag "${name}", only under ${list(others, 50)}. ${choose}`);
  const file = fromList(tag?.value ?? { tasks: [] }, "tasks", `The tag "${name}" of ${path}`);
  if (others.length > 0) file.notices.unshift(`Read the tag "${name}" and left out ${list(others, 50)}. ${choose}`);
  return file;
}

/** The tasks in parsed JSON or YAML. */
export function fromJsonOrYaml(data: unknown, path: string, tag: string | undefined): TaskFile {
  const fields = isRecord(data) ? data : {};
  const key = (["userStories", "tasks", "features"] as const).find((name) => Array.isArray(fields[name]));
  if (!key && !Array.isArray(data)) return fromTags(fields, path, tag);
  // Task Master calls the tasks of a file without tags "master".
  if (tag && tag !== "master") throw new Refusal(`${path} has no Task Master tags. Name it without "#${tag}".`);
  return key ? fromList(fields, key, path) : fromEntries(parse(entriesSchema, data, path), "");
}
