import { setMaxListeners } from "node:events";
import { withDefer } from "../../host/defer.ts";
import { Interrupted } from "../../protocols/errors.ts";
import type { Job } from "../../protocols/journal/decisions.ts";
import { type Entry, type Event, notice } from "../../protocols/journal/events.ts";
import type { Journal } from "../../state/journal.ts";
import type { RunState } from "../../state/run-state.ts";
import { decide } from "../decide/index.ts";
import type { Finish, Scope } from "./context.ts";

const CLOCK_MS = 1000;

export interface EngineOptions {
  journal: Journal;
  perform: (job: Job, scope: Scope) => Promise<Finish>;
  onEntry: (entry: Entry) => void;
}

interface Running {
  abort: AbortController;
  stop: AbortController;
}

/** Writes down what `decide` orders, starts it, and writes down how it ended. It decides nothing itself. */
export class Engine {
  readonly #options: EngineOptions;
  readonly #running = new Map<number, Running>();
  readonly #pending = new Set<Promise<unknown>>();
  readonly #ending = new AbortController();
  #cause: { error: unknown } | undefined;
  #isScheduled = true;

  constructor(options: EngineOptions) {
    this.#options = options;
    setMaxListeners(0, this.#ending.signal);
  }

  get state(): RunState {
    return this.#options.journal.state;
  }

  /** Aborted when the run ends, for whatever cause. */
  get ending(): AbortSignal {
    return this.#ending.signal;
  }

  record(event: Event): void {
    this.#options.onEntry(this.#options.journal.append(event));
    if (this.#isScheduled || event.type === "ran" || event.type === "notice") return;
    if (event.type === "spent" && this.state.spendUsd < this.state.limits.budget) return;
    this.#isScheduled = true;
    setImmediate(() => this.#tick());
  }

  /** Stops the run. When causes race, the first is kept. */
  halt(error: unknown): void {
    if (!this.#ending.signal.aborted) this.#cause = { error };
    this.#stop();
  }

  inBackground(work: (signal: AbortSignal) => Promise<unknown>): void {
    const done: Promise<unknown> = work(this.#ending.signal)
      .catch(() => {})
      .finally(() => this.#pending.delete(done));
    this.#pending.add(done);
  }

  /** Resolves when the run has ended and every job has stopped: to the cause, if it was halted. */
  async run(): Promise<{ error: unknown } | undefined> {
    const clock = setInterval(() => this.#tick(), CLOCK_MS);
    const { signal } = this.#ending;
    this.#tick();
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
    clearInterval(clock);
    while (this.#pending.size > 0) await Promise.all(this.#pending);
    return this.#cause;
  }

  #tick(): void {
    if (this.#ending.signal.aborted) return;
    this.#isScheduled = true;
    try {
      if (this.#options.journal.hasSlept)
        this.record(notice("Coppice was suspended, or the machine was asleep. Going on."));
      for (
        let decisions = decide(this.state, Date.now());
        decisions.length > 0;
        decisions = decide(this.state, Date.now())
      ) {
        for (const decision of decisions) this.record(decision);
      }
      if (this.state.outcome) this.#stop();
      else this.#reconcile();
    } catch (error) {
      this.halt(error);
    }
    this.#isScheduled = false;
  }

  /** Makes what is running match the state's list of jobs. */
  #reconcile(): void {
    const wanted = new Map(this.state.jobs.map((job) => [job.id, job]));
    for (const [id, running] of this.#running) {
      const job = wanted.get(id);
      if (!job || job.isStopping) running.stop.abort(new Interrupted());
      if (!job) running.abort.abort(new Interrupted());
    }
    for (const [id, job] of wanted) if (!this.#running.has(id)) this.inBackground(() => this.#perform(id, job));
  }

  #perform(id: number, job: Job): Promise<void> {
    const running = { abort: new AbortController(), stop: new AbortController() };
    const halt = (error: unknown): void => this.halt(error);
    this.#running.set(id, running);
    return withDefer(async (defer) => {
      const scope: Scope = { id, abort: running.abort.signal, stop: running.stop.signal, defer, halt };
      try {
        const finish = await this.#options.perform(job, scope).catch((error): Finish => {
          // A job that is no longer wanted may trip over the state that moved on without it.
          if (error instanceof Interrupted || !this.state.jobs.some((each) => each.id === id))
            return { type: "interrupted" };
          throw error;
        });
        this.record({ ...finish, job: id });
      } catch (error) {
        // With no result in the journal, the next start looks for this job's unsaved work.
        halt(error);
      } finally {
        this.#running.delete(id);
      }
    });
  }

  #stop(): void {
    this.#ending.abort(new Interrupted());
    for (const { abort, stop } of this.#running.values()) {
      stop.abort(new Interrupted());
      abort.abort(new Interrupted());
    }
  }
}
