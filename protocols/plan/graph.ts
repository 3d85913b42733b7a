interface Node {
  id: string;
  dependsOn: readonly string[];
}

/** Each node after all that it depends on. Nodes in or behind a cycle are left out. */
export function dependencyOrder<T extends Node>(nodes: readonly T[]): T[] {
  const waiting = new Map(nodes.map((node) => [node.id, new Set(node.dependsOn)]));
  const dependants = new Map(nodes.map((node) => [node.id, [] as T[]]));
  for (const node of nodes) for (const id of new Set(node.dependsOn)) dependants.get(id)?.push(node);
  const order = nodes.filter((node) => node.dependsOn.length === 0);
  for (const done of order) {
    for (const dependant of dependants.get(done.id) ?? []) {
      const left = waiting.get(dependant.id);
      if (left?.delete(done.id) && left.size === 0) order.push(dependant);
    }
  }
  return order;
}

/** The ids around one cycle, the first repeated at the end. Every dependency must exist. */
export function findCycle(nodes: readonly Node[]): string[] | undefined {
  const tangled = new Map(nodes.map((node) => [node.id, node]));
  for (const { id } of dependencyOrder(nodes)) tangled.delete(id);
  const path = new Set<string>();
  let id: string | undefined = tangled.keys().next().value;
  while (id !== undefined && !path.has(id)) {
    path.add(id);
    id = tangled.get(id)?.dependsOn.find((next) => tangled.has(next));
  }
  if (id === undefined) return undefined;
  const walked = [...path];
  return [...walked.slice(walked.indexOf(id)), id];
}

/** For each node, the length of the longest chain of work that starts with it. */
export function chainLengths(nodes: readonly Node[]): Map<string, number> {
  const lengths = new Map(nodes.map((node) => [node.id, 1]));
  for (const node of dependencyOrder(nodes).reverse()) {
    const through = (lengths.get(node.id) ?? 1) + 1;
    for (const id of node.dependsOn) lengths.set(id, Math.max(lengths.get(id) ?? 1, through));
  }
  return lengths;
}

/** `ids`, and all that depends on them. Nothing passes through a node for which `stops` holds. */
export function withDependants<T extends Node>(
  nodes: readonly T[],
  ids: Iterable<string>,
  stops = (_: T): boolean => false,
): Set<string> {
  const found = new Set(ids);
  if (found.size === 0) return found;
  for (const node of dependencyOrder(nodes))
    if (!stops(node) && node.dependsOn.some((id) => found.has(id))) found.add(node.id);
  return found;
}
