import { EventEmitter, once } from "node:events";
import { pause } from "../../host/clock.ts";

/** Limits the whole run's requests: half as many at once when the API pushes back, then more with each success. */
export class Throttle {
  readonly #events = new EventEmitter().setMaxListeners(0);
  #limit = Infinity;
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
      else await once(this.#events, "leave", { signal }).catch(() => signal.throwIfAborted());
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
    this.#events.emit("leave");
  }
}
