import type { Task } from "../../protocols/plan/tasks.ts";

/** Tasks with the same key form a stage. Stages run in order of first mention, each waiting for the one before. */
export function inStages(tasks: readonly Task[], keyOf: (index: number) => unknown): Task[] {
  const byKey = new Map<unknown, Task[]>();
  for (const [index, task] of tasks.entries()) byKey.set(keyOf(index), [...(byKey.get(keyOf(index)) ?? []), task]);
  const earlier = new Set<string>();
  let frontier: string[] = [];
  return [...byKey.values()].flatMap((stage) => {
    const own = stage.map((task) => ({ ...task, dependsOn: task.dependsOn.filter((id) => !earlier.has(id)) }));
    const ids = new Set(own.map(({ id }) => id));
    // A task that waits for one of its own stage already waits for the stage before.
    const staged = own.map((task) =>
      task.dependsOn.some((id) => ids.has(id)) ? task : { ...task, dependsOn: [...frontier, ...task.dependsOn] },
    );
    const awaited = new Set(own.flatMap(({ dependsOn }) => dependsOn));
    frontier = [...ids].filter((id) => !awaited.has(id));
    for (const id of ids) earlier.add(id);
    return staged;
  });
}
