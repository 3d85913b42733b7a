import { z } from "zod";
import { dependencyOrder } from "../../protocols/plan/graph.ts";
import { type Feature, featureSchema, projectSchema } from "../../protocols/plan/plan.ts";
import type { Task } from "../../protocols/plan/tasks.ts";
import { clip, list, paragraphs } from "../../protocols/text.ts";
import { defineTool, ToolError } from "../tools/tool.ts";
import { asData, bullets } from "./prompt.ts";

// The initializer's work on another tool's task file: the tasks are given, and it adds what the gate needs.

const MAX_SHOWN = 200_000;

const additionSchema = featureSchema
  .pick({ id: true, check: true, dependsOn: true, kind: true, changesTests: true, touches: true, difficulty: true })
  .partial({ check: true })
  .extend({ foldInto: z.string().optional().describe("In place of a check: the task whose worker does this one too") })
  .strip();

export const submitChecks = defineTool({
  name: "submit_plan",
  description:
    'Submits the commands and a check for every task. Do not repeat a task\'s text or the dependencies that it has. Example: {"test":"npm test","init":"npm ci","features":[{"id":"T001","foldInto":"T002"},{"id":"T002","check":"node --test test/login.test.js"}]}',
  input: projectSchema.extend({ features: z.array(additionSchema) }),
  repeatable: true,
});

export function describeTasks(tasks: readonly Task[]): string {
  const shown = tasks.map(({ id, title, description, steps, dependsOn, markedDone }) => {
    const head = `${id}${markedDone ? " (marked done)" : ""}${dependsOn.length > 0 ? ` (after ${list(dependsOn, 5)})` : ""}: ${title}`;
    const lines = [head, description !== title && description, bullets(steps)];
    return clip(lines.filter(Boolean).join("\n"), MAX_SHOWN / tasks.length);
  });
  return paragraphs(
    `The features are given, in this order:\n${asData("tasks", shown.join("\n\n"))}`,
    "Give each a check, and add the dependencies on code that the list leaves unsaid. A task that is marked done needs a check too: name the tests that show it, if there are any. Fold a task that cannot land alone, such as one that only writes failing tests, into the task that it serves.",
  );
}

/** The tasks as features, with their own words, order and dependencies. */
export function withChecks(tasks: readonly Task[], additions: readonly z.output<typeof additionSchema>[]): Feature[] {
  const added = new Map(additions.map((addition) => [addition.id, addition]));
  const ids = new Set(tasks.map(({ id }) => id));
  const hasCheck = (id = ""): boolean => ids.has(id) && added.get(id)?.check !== undefined;
  const hostOf = (id: string): string => (hasCheck(id) ? id : (added.get(id)?.foldInto ?? id));
  const unknown = additions.map(({ id }) => id).filter((id) => !ids.has(id));
  const wrong = [...[...ids].filter((id) => !hasCheck(hostOf(id))), ...unknown];
  if (wrong.length > 0) {
    const problem = `These are not among the tasks, or have neither a check nor a foldInto that names a task with one: ${list(wrong, 50)}.`;
    throw new ToolError("plan_does_not_work", problem, "Mend that, and submit the whole plan again.");
  }
  const needs = new Map(tasks.filter(({ id }) => hasCheck(id)).map(({ id }) => [id, new Set<string>()]));
  const waitsFor = (from: string, to: string): boolean => {
    const reached = new Set([from]);
    for (const id of reached) for (const next of needs.get(id) ?? []) reached.add(next);
    return reached.has(to);
  };
  const edges = dependencyOrder(tasks).flatMap(({ id, dependsOn }) => dependsOn.map((other) => ({ id, other })));
  const isPlain = ({ id, other }: (typeof edges)[number]): boolean => hasCheck(id) && hasCheck(other);
  for (const { id, other } of edges.filter(isPlain)) needs.get(id)?.add(other);
  // A folded task's dependencies, in both directions, become its host's. Where that would make a cycle, they skip it.
  const link = (id: string, other: string): void => {
    if (!waitsFor(hostOf(other), id)) needs.get(id)?.add(hostOf(other));
    else if (!hasCheck(other)) for (const edge of edges) if (edge.id === other) link(id, edge.other);
  };
  for (const edge of edges) if (!isPlain(edge)) link(hostOf(edge.id), edge.other);

  return tasks
    .filter(({ id }) => hasCheck(id))
    .map((task) => {
      const { foldInto: _, check = "", dependsOn = [], ...rest } = added.get(task.id) ?? { id: task.id };
      const folded = tasks.filter(({ id }) => id !== task.id && hostOf(id) === task.id);
      const parts = folded.map(({ id, title, description, steps }) =>
        paragraphs(`It includes ${id}: ${title}`, description !== title && description, bullets(steps)),
      );
      const needed = new Set([...(needs.get(task.id) ?? []), ...dependsOn.map(hostOf)]);
      return {
        ...rest,
        title: task.title,
        description: clip(paragraphs(task.description, ...parts), 50_000),
        dependsOn: [...needed].filter((id) => id !== task.id),
        check,
        steps: task.steps.length > 0 ? task.steps : undefined,
        markedDone: [task, ...folded].every(({ markedDone }) => markedDone) || undefined,
      };
    });
}
