import { familyOf } from "../processes/process-tree.ts";
import type { OutputCapture } from "./output.ts";

const SAMPLES = 10;
/** Linux counts processor time in hundredths of a second. */
const TICK_MS = 10;
/** Of one core. An idle database or a polling timer stays below this. */
const IDLE_SHARE = 0.05;

/** The processor time of a shell and all that it has started, ended processes too. Undefined without Linux's /proc. */
function processorMs(shell: number | undefined): number | undefined {
  const family = familyOf(shell);
  return family.length > 0 ? family.reduce((sum, { ticks }) => sum + ticks * TICK_MS, 0) : undefined;
}

type HangDetector = { signal: AbortSignal; stop(): void };

/**
 * Aborts its signal once a command has been silent and idle for `idleMs`. It counts samples and does not
 * read the clock, so the hours in which a machine sleeps count for nothing.
 */
export function detectHang(idleMs: number, shell: number | undefined, output: OutputCapture): HangDetector {
  const hung = new AbortController();
  let samples: number[] = [];
  let printed = output.bytes;
  const timer = setInterval(() => {
    const used = output.bytes === printed ? processorMs(shell) : undefined;
    printed = output.bytes;
    samples = used === undefined ? [] : [...samples.slice(-SAMPLES), used];
    // The total falls when an orphan ends, which is a sign of life too.
    const change = samples.reduce((sum, each, i) => sum + Math.abs(each - (samples[i - 1] ?? each)), 0);
    if (samples.length > SAMPLES && change < idleMs * IDLE_SHARE) hung.abort();
  }, idleMs / SAMPLES);
  return { signal: hung.signal, stop: () => clearInterval(timer) };
}
