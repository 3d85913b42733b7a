import pLimit from "p-limit";

/** Like `Promise.all` under a limit, but nothing is still at work when it throws. */
export async function inParallel<T, R>(
  items: readonly T[],
  limit: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const limited = pLimit(limit);
  const all = items.map((item) => limited(work, item));
  await Promise.allSettled(all);
  return Promise.all(all);
}
