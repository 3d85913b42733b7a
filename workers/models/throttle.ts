import { pause } from "../../host/clock.ts";
/** Limits the whole run's requests: half as many at once when the API pushes back, then more with each success. */
export class Throttle {
  readonly #waiting = new Set<() => void>();
  #limit = Number.POSITIVE_INFINITY;
  #active = 0;
  #resumeAt = 0;
  #cutAt = 0;

  /** Resolves to the moment at which the request may go. Pass that to `leave`. */
  async enter(signal: AbortSignal): Promise<number> {
    for (;;) {
      signal.throwIfAborted();
      const wait = this.#resumeAt - performance.now();
      if (wait > 0) await pause(wait, signal);
      else if (this.#active < Math.floor(this.#limit)) break;
      else await this.#nextLeave(signal);
    }
    this.#active++;
    return performance.now();
  }

  leave(enteredAt: number, pushback?: { pauseMs: number }): void {
    // Requests that were in flight together are one signal, not many.
    if (pushback && enteredAt > this.#cutAt) {
      this.#limit = Math.max(1, Math.min(this.#limit, this.#active) / 2);
      this.#cutAt = performance.now();
    }
    if (pushback) this.#resumeAt = Math.max(this.#resumeAt, performance.now() + pushback.pauseMs);
    else this.#limit += 0.5;
    this.#active--;
    for (const wake of this.#waiting) wake();
  }

  #nextLeave(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#waiting.delete(wake);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      this.#waiting.add(wake);
      signal.addEventListener("abort", wake);
    });
  }
}
