import { sum, upTo } from "./estimators.ts";

const EACH_TAIL = 0.025;

export interface Tally {
  trials: number;
  successes: number;
}

export interface Significance {
  verdict: "regression" | "improvement" | "no difference found";
  /** The chance of a gap this large, either way, if the configurations were equal. */
  p: number;
}

const choose = (n: number, k: number): number =>
  k < 0 || k > n ? 0 : upTo(k).reduce((ways, i) => (ways * (n - k + i)) / i, 1);

/** The chance of each number of successes for B, if a task's successes fell on its trials at random. */
function chancesFor(a: Tally, b: Tally): number[] {
  const successes = a.successes + b.successes;
  return [0, ...upTo(b.trials)].map(
    (own) => (choose(b.trials, own) * choose(a.trials, successes - own)) / choose(a.trials + b.trials, successes),
  );
}

function convolve(left: readonly number[], right: readonly number[]): number[] {
  return Array.from({ length: left.length + right.length - 1 }, (_, total) =>
    sum(right.map((chance, i) => chance * (left[total - i] ?? 0))),
  );
}

/** Fisher's exact test, with each task as a stratum. It holds for any number of tasks and trials. */
export function exactTest(tasks: readonly { a: Tally; b: Tally }[]): Significance {
  const chances = tasks.map(({ a, b }) => chancesFor(a, b)).reduce(convolve, [1]);
  const seen = sum(tasks.map(({ b }) => b.successes));
  const [soFew, soMany] = [sum(chances.slice(0, seen + 1)), sum(chances.slice(seen))];
  const verdict = soFew < EACH_TAIL ? "regression" : soMany < EACH_TAIL ? "improvement" : "no difference found";
  return { verdict, p: Math.min(1, 2 * soFew, 2 * soMany) };
}
