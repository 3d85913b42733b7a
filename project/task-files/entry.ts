import { z } from "zod";
import type { Task } from "../../protocols/plan/tasks.ts";
import { paragraphs } from "../../protocols/text.ts";

const text = z.union([z.string(), z.number()], "must be text").transform((value) => String(value).trim());
const flag = z.union([z.boolean(), z.stringbool()], "must be true or false");
const many = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z.preprocess((value) => [value ?? []].flat(), z.array(item)).default([]);
const headed = z.looseObject({
  id: text.nullish(),
  title: text.nullish(),
  name: text.nullish(),
  description: text.nullish(),
  status: text.nullish(),
});
const fromText = (value: unknown): unknown => (typeof value === "string" ? { title: value } : value);
const step = z.preprocess(fromText, headed);

/** One schema serves every tool, because real files borrow each other's fields. */
export const entrySchema = z.preprocess(
  fromText,
  headed
    .extend({
      steps: many(step),
      acceptanceCriteria: many(step),
      subtasks: many(step),
      dependencies: many(text),
      dependsOn: many(text),
      depends_on: many(text),
      passes: flag.nullish(),
      completed: flag.nullish(),
      priority: text.nullish(),
      parallel_group: text.nullish(),
    })
    .refine((entry) => entry.title || entry.name || entry.description, 'needs a "title" or a "description"'),
);
export type TaskEntry = z.output<typeof entrySchema>;
type Headed = z.output<typeof headed>;

const BOOKKEEPING =
  /^(id|status|priority|parentId|parentTaskId|dependencies|(created|updated)(At)?|complexity|recommendedSubtasks|expansionPrompt)$/;

/** Fields as prose, so that a worker sees details, testStrategy, notes and whatever else a person added. */
export function prose(fields: object): string {
  const lines = Object.entries(fields)
    .filter(([key]) => !BOOKKEEPING.test(key))
    .map(([key, value]) => [key, typeof value === "string" ? value.trim() : JSON.stringify(value ?? [])])
    .map(([key, value]) => !["", "[]", "{}"].includes(value ?? "") && `${key}: ${value}`);
  return paragraphs(...lines);
}

export const isLeftOut = ({ status }: Headed): boolean => /^(cancell?ed|deferred)$/i.test(status ?? "");

function texts({ title, name, description, ...rest }: Headed): [title: string, description: string] {
  const [first = "", ...more] = new Set([title, name, description].filter(Boolean));
  return [first ?? "", paragraphs(...more.map(String), prose(rest))];
}

export function toTask(entry: TaskEntry, id: string): Task {
  const { steps, acceptanceCriteria, subtasks, dependsOn, depends_on, passes, completed, parallel_group, ...rest } =
    entry;
  const [title, description] = texts(rest);
  const kept = [...steps, ...acceptanceCriteria, ...subtasks.filter((subtask) => !isLeftOut(subtask))];
  return {
    id,
    title,
    description,
    steps: kept.map((item) => paragraphs(...texts(item))),
    dependsOn: [...entry.dependencies, ...dependsOn, ...depends_on].filter(Boolean),
    markedDone: passes ?? completed ?? /^(done|completed?)$/i.test(entry.status ?? ""),
  };
}
