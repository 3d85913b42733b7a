import { Refusal } from "../../protocols/errors.ts";
import type { Task, TaskFile } from "../../protocols/plan/tasks.ts";
import { count, list } from "../../protocols/text.ts";
import { inStages } from "./stages.ts";

export interface PhasedTask {
  task: Task;
  phase: number;
}

const ID = String.raw`T\d{3,}(?:[a-zA-Z]\d*|\.\d+|-[a-zA-Z])?\b`;
const IDS = `${ID}(?:(?:[ ,&+/–-]|and|through)+${ID})*`;
const DEPENDS = String.raw`\b[Dd]epend(?:s|encies)?(?: on)?[:* ]+(${IDS})`;
export const TASK_START = new RegExp(String.raw`^(?:\[P\] )?[*\x60[]*(${ID})`);

/** An id that heads a section or a table row, which is no way to write a task. */
const UNBOXED = new RegExp(String.raw`^(?:#+|\|)[^\w\n]*(?:Task |[xX]\] )?(${ID})`, "gm");
const unboxedIds = (context: string): string[] => Array.from(context.matchAll(UNBOXED), ([, id = ""]) => id);

/** The checkboxes of such a file are review lists, so to build them would be a misreading. */
export function refuseUnboxed(context: string, path: string): void {
  const [id] = unboxedIds(context);
  if (id)
    throw new Refusal(
      `${path} has tasks such as ${id} in headings or a table. Write each as "- [ ] ${id} What to do", or give the file with --spec.`,
    );
}

export function fromSpecKit(found: readonly PhasedTask[], context: string, skipped: number): TaskFile {
  const ids = found.map(({ task }) => task.title.match(TASK_START)?.[1] ?? task.id);
  const expand = (text = ""): string[] =>
    [...text.matchAll(new RegExp(`(${ID})(?: ?(?:[–-]|through) ?(${ID}))?`, "g"))].flatMap(
      ([, from = "", to = from]) => [
        from,
        ...(ids.includes(from) && ids.includes(to) ? ids.slice(ids.indexOf(from), ids.indexOf(to)) : []),
        to,
      ],
    );
  const stated = [...context.matchAll(new RegExp(`^[-*\\d. ]*(${IDS}) ${DEPENDS}`, "gm"))].map(([, who, on]) => ({
    who: expand(who),
    on: expand(on),
  }));
  const tasks = found.map(({ task }, index) => {
    const id = ids[index] ?? task.id;
    const own = [task.title, task.description, ...task.steps].join("\n").matchAll(new RegExp(DEPENDS, "g"));
    const dependsOn = [
      ...[...own].flatMap(([, on]) => expand(on)),
      ...stated.flatMap(({ who, on }) => (who.includes(id) ? on : [])),
    ];
    const text = task.title
      .replace(TASK_START, "")
      .replace(/^[*`\]:.]*|\**\[P\]\** ?/g, "")
      .replace(/^[\s:–—-]+/, "");
    const title = text.split("**").length === 2 ? text.replace("**", "") : text;
    return { ...task, id, title: title || id, dependsOn: dependsOn.filter((other) => other !== id) };
  });

  let stage = 0;
  const isParallel = (index: number): boolean => found[index]?.task.title.includes("[P]") ?? false;
  const stages = found.map(({ phase }, index) =>
    isParallel(index) && isParallel(index - 1) && found[index - 1]?.phase === phase ? stage : ++stage,
  );
  const unread = unboxedIds(context).filter((id) => !ids.includes(id));
  const notices = [
    ...(skipped > 0 ? [`Read ${count(skipped, "checklist item")} without an id such as T001 as context only.`] : []),
    ...(unread.length > 0 ? [`Left out for want of a checkbox: ${list(unread)}.`] : []),
  ];
  return { context, tasks: inStages(tasks, (index) => stages[index]), notices };
}
