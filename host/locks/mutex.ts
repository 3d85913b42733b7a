import { lock } from "proper-lockfile";

/** Runs a short step while no other process does. After SIGKILL the lock clears in two seconds. */
export async function exclusively<T>(path: string, step: () => T | Promise<T>): Promise<T> {
  const release = await lock(path, {
    realpath: false,
    stale: 2000,
    retries: { retries: 2000, minTimeout: 2, maxTimeout: 25, randomize: true },
    onCompromised: () => {}, // A sleeping laptop loses the lock. The default is to crash.
  });
  try {
    return await step();
  } finally {
    await release().catch(() => {});
  }
}
