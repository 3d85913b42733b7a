import { readdirSync, readFileSync } from "node:fs";
import { unlessUnreadable } from "../../state/files.ts";

const SAMPLES = 10;
/** Linux counts processor time in hundredths of a second. */
const TICK_MS = 10;
/** Of one core. An idle database or a polling timer stays below this. */
const IDLE_SHARE = 0.05;

/** The processor time of a shell and all that it has started, ended processes too. Undefined without Linux's /proc. */
export function processorMs(shell: number | undefined): number | undefined {
  const pids = (unlessUnreadable(() => readdirSync("/proc")) ?? []).filter((name) => /^\d+$/.test(name));
  const processes = pids.map((pid) => {
    const stat = unlessUnreadable(() => readFileSync(`/proc/${pid}/stat`, "latin1")) ?? "";
    const fields = stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
    const ticks = fields.slice(11, 15).reduce((sum, each) => sum + each, 0);
    return { pid: Number(pid), parent: fields[1], session: fields[3], ticks };
  });
  // Without a process namespace, orphans are known only by their session.
  const family = new Set(processes.filter(({ session }) => session === shell));
  for (const { pid } of family) for (const each of processes) if (each.parent === pid) family.add(each);
  return family.size > 0 ? [...family].reduce((sum, { ticks }) => sum + ticks * TICK_MS, 0) : undefined;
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
