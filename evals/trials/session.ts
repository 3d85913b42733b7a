import { setMaxListeners } from "node:events";
import { Interrupted, messageOf, Pause, Refusal } from "../../protocols/errors.ts";
import type { Spent } from "../../protocols/journal/events.ts";
import { dollars } from "../../protocols/text.ts";
import type { Configuration } from "../configuration.ts";
import { type Options, resultsFolder } from "../options.ts";
import type { LineOf } from "../results/records.ts";
import { Store } from "../results/store.ts";
import { sum } from "../stats/estimators.ts";
import { isPriced } from "./observe.ts";

/** A configuration under test and its results, which the session has open for writing. */
export interface LiveEval {
  session: EvalSession;
  configuration: Configuration;
  store: Store;
}

/** One command's hold on some evals, with one budget and one way to stop. */
export class EvalSession {
  readonly options: Options;
  readonly results: string;
  /** Aborted once the session is to pause, for whatever cause. */
  readonly signal: AbortSignal;
  readonly #stopping = new AbortController();
  readonly #owned: { store: Store; release: () => void }[] = [];
  #hasSpent = false;

  private constructor(options: Options, results: string) {
    this.options = options;
    this.results = results;
    this.signal = this.#stopping.signal;
    setMaxListeners(0, this.signal);
  }

  static async use<T>(options: Options, work: (session: EvalSession) => Promise<T>): Promise<T> {
    const session = new EvalSession(options, await resultsFolder(options));
    const stop = (): void => session.pause("Stopped on request. Go on with the same command.");
    if (options.signal.aborted) stop();
    options.signal.addEventListener("abort", stop);
    try {
      return await work(session);
    } finally {
      options.signal.removeEventListener("abort", stop);
      for (const { release } of session.#owned) release();
    }
  }

  /** Why it stopped early, if it did. */
  get paused(): string | undefined {
    return this.signal.reason?.message;
  }

  async open(configuration: Configuration): Promise<LiveEval> {
    const owned = await Store.own(this.results, configuration);
    this.#owned.push(owned);
    return { session: this, configuration, store: owned.store };
  }

  /** When causes race, the first is kept. */
  pause(reason: string): void {
    this.#stopping.abort(new Interrupted(reason));
  }

  spend(store: Store, on: LineOf<"spent">["on"], request: Spent): void {
    store.append({ type: "spent", on, usd: request.usd, estimated: !isPriced(request) });
    this.#hasSpent = true;
    // Not from inside the run's own bookkeeping, which has yet to store the reply that was paid for.
    setImmediate(() => this.#heedBudget());
  }

  /** Throws if nothing more may be spent. */
  admit(): void {
    this.#heedBudget();
    this.signal.throwIfAborted();
  }

  /** Does a piece of work. Trouble that a person can mend pauses the session, and gives undefined. */
  async pauseOnTrouble<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (this.signal.aborted) return undefined;
      this.pause(messageOf(error));
      if (error instanceof Pause || (error instanceof Refusal && this.#hasSpent)) return undefined;
      throw error;
    }
  }

  #heedBudget(): void {
    const { budget } = this.options;
    if (sum(this.#owned.map(({ store }) => store.spentUsd)) >= budget)
      this.pause(`The budget of ${dollars(budget)} is used up. Go on with the same command and a higher --budget.`);
  }
}
