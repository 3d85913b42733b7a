export type Defer = (release: () => void) => void;

/** Runs `work`, and then all that it has deferred, however it ends. */
export async function withDefer<T>(work: (defer: Defer) => Promise<T>): Promise<T> {
  const releases: (() => void)[] = [];
  try {
    return await work((release) => releases.push(release));
  } finally {
    for (const release of releases) release();
  }
}
