import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { estimateTokens } from "../../protocols/transcript.ts";
import type { ModelRequest } from "./provider.ts";

/** The cache lasts five minutes from its last use. */
const CACHE_MS = 4 * 60_000;
const MAX_HEAD_START_MS = 5000;
/** Some models cache nothing shorter, and on the others waiting for it would save about a cent a worker. */
const PREFIX_WORTH_A_WAIT = 4096;

/** A cache entry is readable once its response has begun, so the first worker goes ahead of the rest. */
export class HeadStart {
  readonly #warmed = new Map<string, { begun: Promise<unknown>; at: number }>();

  /** Resolves when the request may go, to what must be called once its response has begun. */
  async wait({ role, model, prefix }: ModelRequest): Promise<() => void> {
    if (role !== "worker" || estimateTokens(prefix) < PREFIX_WORTH_A_WAIT) return () => {};
    const at = performance.now();
    const warm = this.#warmed.get(model);
    if (warm && at - warm.at < CACHE_MS) {
      warm.at = at;
      await Promise.race([warm.begun, sleep(MAX_HEAD_START_MS, undefined, { ref: false })]);
      return () => {};
    }
    const response = new EventEmitter();
    this.#warmed.set(model, { begun: once(response, "begun"), at });
    return () => response.emit("begun");
  }
}
