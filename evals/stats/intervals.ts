import { groupBy, mean, sum } from "./estimators.ts";

const CONFIDENCE = 0.95;

/** An estimate with its 95% interval. */
export interface Estimate {
  value: number;
  low: number;
  high: number;
}

/** One task's value, with its repeated trials already averaged. */
export interface TaskValue {
  family: string;
  value: number;
}

/** P(|T| < sqrt(freedom) * tan(angle)) for Student's T, by its finite series. */
function withinAngle(angle: number, freedom: number): number {
  const [odd, cosine] = [freedom % 2, Math.cos(angle)];
  let series = 0;
  for (let power = odd, term = cosine ** odd; power <= freedom - 2; power += 2) {
    series += term;
    term *= (cosine * cosine * (power + 1)) / (power + 2);
  }
  return odd ? (2 / Math.PI) * (angle + Math.sin(angle) * series) : Math.sin(angle) * series;
}

export function criticalT(freedom: number): number {
  let angle = 0;
  for (let step = Math.PI / 4; step > 1e-9; step /= 2)
    if (withinAngle(angle + step, freedom) < CONFIDENCE) angle += step;
  return Math.sqrt(freedom) * Math.tan(angle);
}

function tInterval(values: readonly number[]): Estimate {
  const [value, size] = [mean(values), values.length];
  const variance = sum(values.map((each) => (each - value) ** 2)) / (size - 1);
  const margin = criticalT(size - 1) * Math.sqrt(variance / size);
  return { value, low: value - margin, high: value + margin };
}

/** Trials of one task, and variants of it, rise and fall together. Only families are independent. */
export const familyMeans = (taskValues: readonly TaskValue[]): number[] =>
  [...groupBy(taskValues, ({ family }) => family).values()].map((tasks) => mean(tasks.map(({ value }) => value)));

/**
 * For a rate (`least` is 0) or a difference of rates (-1). Each bound supposes one more family, at its own end of the
 * range. That keeps it honest where a plain one shrinks to a point: with few tasks, or when all of them agree.
 */
export function boundedEstimate(taskValues: readonly TaskValue[], least: 0 | -1): Estimate | null {
  const values = familyMeans(taskValues);
  if (values.length === 0) return null;
  const [{ low }, { high }] = [tInterval([...values, least]), tInterval([...values, 1])];
  return { value: mean(values), low: Math.max(least, low), high: Math.min(1, high) };
}

/** For dollars and seconds, which have no range. It takes two families. */
export function unboundedEstimate(taskValues: readonly TaskValue[]): Estimate | null {
  const values = familyMeans(taskValues);
  return values.length > 1 ? tInterval(values) : null;
}
