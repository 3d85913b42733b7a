import { familyOf } from "../processes/process-tree.ts";

const SAMPLES = 10;
/** Linux counts processor time in hundredths of a second. */
const TICK_MS = 10;
/** Of one core. An idle database or a polling timer stays below this. */
const IDLE_SHARE = 0.05;

/** The processor time of a shell and all that it has started, ended processes too. Undefined without Linux's /proc. */
export function processorMs(shell: number | undefined): number | undefined {
  const family = familyOf(shell);
  return family.length > 0 ? family.reduce((sum, { ticks }) => sum + ticks * TICK_MS, 0) : undefined;
}

/**
 * Aborts its signal once a command has been silent and idle for `idleMs`. It counts samples and does not
 * read the clock, so the hours in which a machine sleeps count for nothing.
 */
export class HangDetector {
  readonly #hung = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly signal: AbortSignal = this.#hung.signal;
  /** Undefined if there has been output since the last look. */
  #samples: number[] | undefined = [];

  constructor(idleMs: number, measure: () => number | undefined) {
    this.#timer = setInterval(() => {
      const used = this.#samples && measure();
      const samples = used === undefined ? [] : [...(this.#samples ?? []).slice(-SAMPLES), used];
      this.#samples = samples;
      // The total falls when an orphan ends, which is a sign of life too.
      const change = samples.reduce((sum, each, i) => sum + Math.abs(each - (samples[i - 1] ?? each)), 0);
      if (samples.length > SAMPLES && change < idleMs * IDLE_SHARE) this.#hung.abort();
    }, idleMs / SAMPLES);
  }

  noteOutput(): void {
    this.#samples = undefined;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
