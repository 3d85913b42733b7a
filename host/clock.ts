import { setTimeout as sleep } from "node:timers/promises";

// Time as Coppice has lived it. A process that is stopped, frozen or asleep misses its beats, and that gap counts
// as one beat. Every timeout and every measured duration uses this clock.

const BEAT_MS = 250;
const LONGEST_STEP_MS = 1500;
const SUSPENSION_MS = 10_000;
const MAX_TRIES = 3;
/** Node's timers fire at once above this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

let readAt = performance.now();
let lived = 0;
setInterval(awakeMs, BEAT_MS).unref();

/** Like `performance.now()`, but it stands still while Coppice is suspended. */
export function awakeMs(): number {
  const now = performance.now();
  lived += now - readAt < LONGEST_STEP_MS ? now - readAt : BEAT_MS;
  readAt = now;
  return lived;
}

/** Like `setTimeout` on that clock, and keeps no process alive. Returns the way to cancel it. */
export function afterAwake(ms: number, onDue: () => void): () => void {
  const dueAt = awakeMs() + ms;
  const wait = (left: number): NodeJS.Timeout => setTimeout(look, Math.min(left, LONGEST_TIMER_MS)).unref();
  let timer = wait(ms);
  function look(): void {
    const left = dueAt - awakeMs();
    if (left > 0) timer = wait(left);
    else onDue();
  }
  return () => clearTimeout(timer);
}

/** Like `AbortSignal.timeout` on that clock. */
export function awakeTimeout(ms: number): AbortSignal {
  const late = new AbortController();
  afterAwake(ms, () => late.abort(new DOMException(`There was no answer in ${ms / 1000} s.`, "TimeoutError")));
  return late.signal;
}

/** Returns the way to ask whether Coppice has been suspended since, for long enough to matter. */
export function watchForSuspension(): () => boolean {
  // Only the wall clock goes on while the machine sleeps.
  const missed = (): number => Date.now() - awakeMs();
  const before = missed();
  return () => missed() - before > SUSPENSION_MS;
}

/**
 * Does `work` again if Coppice was suspended meanwhile, unless its result `stands`. Commands may have gone on
 * untimed, or have been frozen past timeouts of their own.
 */
export async function undisturbed<T>(work: () => Promise<T>, stands = (_: T): boolean => false): Promise<T> {
  for (let tries = 1; ; tries++) {
    const wasSuspended = watchForSuspension();
    const result = await work();
    if (tries === MAX_TRIES || !wasSuspended() || stands(result)) return result;
  }
}

/** Sleeps, and throws the signal's own reason when it is aborted. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
}
