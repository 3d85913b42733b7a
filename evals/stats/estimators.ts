export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const mean = (values: readonly number[]): number => sum(values) / values.length;

export const upTo = (last: number): number[] => new Array(last).fill(0).map((_, i) => i + 1);

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

export function totals(counts: readonly (readonly [string, number])[]): Record<string, number> {
  const byName = groupBy(counts, ([name]) => name);
  return Object.fromEntries([...byName].map(([name, all]) => [name, sum(all.map(([, amount]) => amount))]));
}

/** pass^k: the chance that k trials all succeed. C(c, k) / C(n, k) is unbiased, which (c / n)^k is not. */
export const passAllK = (trials: number, successes: number, k: number): number =>
  upTo(k).reduce((chance, i) => (chance * Math.max(0, successes - i + 1)) / (trials - i + 1), 1);

/** pass@k: the chance that at least one of k trials succeeds. */
export const passAtK = (trials: number, successes: number, k: number): number =>
  1 - passAllK(trials, trials - successes, k);

/** By nearest rank, so that it is a value that was seen. */
export const percentile = (values: readonly number[], percent: number): number | null =>
  values.toSorted((a, b) => a - b)[Math.ceil((percent * values.length) / 100) - 1] ?? null;

/** Cohen's kappa: agreement beyond chance. Null when both sides always say one and the same thing. */
export function kappa(pairs: readonly (readonly [boolean, boolean])[]): number | null {
  const [first, second] = [mean(pairs.map(([a]) => Number(a))), mean(pairs.map(([, b]) => Number(b)))];
  const byChance = first * second + (1 - first) * (1 - second);
  return byChance < 1 ? (mean(pairs.map(([a, b]) => Number(a === b))) - byChance) / (1 - byChance) : null;
}
