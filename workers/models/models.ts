import { pause } from "../../host/clock.ts";
import type { Secrets } from "../../host/secrets.ts";
import { Pause, Refusal } from "../../protocols/errors.ts";
import type { Event } from "../../protocols/journal/events.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { oneLine } from "../../protocols/text.ts";
import { type Meter, textBlock, type Usage, withoutThinking } from "../../protocols/transcript.ts";
import { ModelError } from "./faults.ts";
import { HeadStart } from "./head-start.ts";
import { costOf } from "./prices.ts";
import type { ModelFacts, ModelReply, ModelRequest } from "./provider.ts";
import type { Providers } from "./providers.ts";
import { Throttle } from "./throttle.ts";

const MAX_OUTPUT_TOKENS = 32_000;
const MAX_BACKOFF_MS = 60_000;
const MAX_RETRY_AFTER_MS = 3_600_000;
const FAILURES_BEFORE_FALLBACK = 4;
const FAILURES_BEFORE_GIVING_UP = 20;
const FALLBACK_MS = 5 * 60_000;
const NOTICE_EVERY_MS = 60_000;

export interface Signals {
  /** Ends the request at once. */
  abort: AbortSignal;
  /** Ends waiting, but lets a request that is being paid for finish. Aborted whenever `abort` is. */
  stop: AbortSignal;
}

export interface MeteredReply extends Omit<ModelReply, "price"> {
  meter: Meter;
  /** The one that answered. */
  model: string;
  isFallback?: true;
}

export interface ModelsOptions {
  providers: Providers;
  settings: Settings;
  secrets: Secrets;
  record: (event: Event) => void;
  /** Called before every request. Throws if a cap is reached. */
  admit: (request: ModelRequest) => void;
}

/** The run's one way to a model: it waits out outages, keeps to the caps and accounts for every token. */
export class Models {
  readonly #options: ModelsOptions;
  readonly #throttle = new Throttle();
  readonly #facts = new Map<string, Promise<ModelFacts>>();
  readonly #headStart = new HeadStart();
  readonly #answered = new Set<string>();
  #fallback: string | undefined;
  #fallbackUntil = 0;
  #noticeAt = Number.NEGATIVE_INFINITY;

  constructor(options: ModelsOptions) {
    this.#options = options;
    this.#fallback = options.settings.fallbackModel;
  }

  /** Throws a refusal if a model's server turns the credentials down or, with `mustAnswer`, cannot be reached. */
  async verify(model: string, mustAnswer: boolean, signal: AbortSignal): Promise<void> {
    const { provider, name } = await this.#options.providers.of(model);
    try {
      this.#facts.set(model, Promise.resolve(await provider.describe(name, signal)));
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      const remedy = provider.remedies[error.fault];
      if (remedy) throw new Refusal(`${model} cannot be used: ${this.#cause(error)}. ${remedy}.`);
      if (mustAnswer)
        throw new Refusal(`${model} cannot be reached: ${this.#cause(error)}. ${provider.remedies.unusable}.`);
    }
  }

  async contextTokens(model: string): Promise<number> {
    const { contextTokens = Infinity, compactsItself } = await this.#describe(model);
    return compactsItself ? Infinity : Math.min(this.#options.settings.contextTokens, contextTokens);
  }

  /** Call when an agent has done its work for now. */
  end(conversation: string): Promise<void> {
    return this.#options.providers.end(conversation);
  }

  /** The model that a request for `model` goes to now. */
  current(model: string): string {
    return (performance.now() < this.#fallbackUntil && this.#fallback) || model;
  }

  /** Throws `ModelError` only when the request itself must change. */
  async ask(request: ModelRequest, signals: Signals): Promise<MeteredReply> {
    const askedAt = performance.now();
    for (let failures = 1; ; failures++) {
      const model = this.current(request.model);
      const isFallback = model !== request.model;
      try {
        const turns = isFallback ? withoutThinking(request.turns) : request.turns;
        const reply = await this.#send({ ...request, model, turns }, signals, askedAt);
        return isFallback ? { ...reply, isFallback } : reply;
      } catch (error) {
        if (!(error instanceof ModelError) || error.fault === "too_long" || error.fault === "rejected") throw error;
        await this.#handleFault(error, model, isFallback, failures);
        await pause(Math.min(MAX_BACKOFF_MS, 125 * 2 ** failures) * (0.5 + Math.random() / 2), signals.stop);
      }
    }
  }

  /** Pauses the run if even a request that holds nothing is rejected: then no conversation is at fault. */
  async pauseIfAllIsRejected(model: string, signals: Signals): Promise<void> {
    const request: ModelRequest = {
      role: "summarizer",
      model,
      conversation: "",
      prefix: { type: "prefix", system: ["This is a test of the connection."], tools: [] },
      turns: [{ role: "user", content: [textBlock("Reply with OK.")] }],
      isLast: true,
    };
    await this.ask(request, signals).catch((error) => {
      if (!(error instanceof ModelError)) throw error;
      throw new Pause(
        `The API rejects every request to ${model}: ${this.#cause(error)}\nMend that, then: coppice resume`,
      );
    });
  }

  #notice(text: string): void {
    this.#options.record({ type: "notice", text });
  }

  #cause({ message }: ModelError): string {
    return oneLine(this.#options.secrets.redact(message), 400);
  }

  #describe(model: string): Promise<ModelFacts> {
    const facts =
      this.#facts.get(model) ??
      this.#options.providers
        .of(model)
        .then(({ provider, name }) => provider.describe(name, new AbortController().signal))
        .catch(() => ({}));
    this.#facts.set(model, facts);
    return facts;
  }

  /** Returns if the request is worth sending again. */
  async #handleFault(error: ModelError, model: string, isFallback: boolean, failures: number): Promise<void> {
    const { fault } = error;
    const hasAnswered = this.#answered.has(model);
    // What has worked and now makes no sense, such as a proxy's web page, is down for a while.
    const isOutage = fault === "unusable" && hasAnswered && failures < FAILURES_BEFORE_GIVING_UP;
    const remedy = !isOutage && (await this.#options.providers.of(model)).provider.remedies[fault];
    if (!remedy) return this.#noteOutage(failures, model, this.#cause(error));
    const problem = `A request to ${model} was turned down: ${this.#cause(error)}`;
    if (isFallback) {
      this.#fallback = undefined;
      return this.#notice(`${problem}. Going on without a fallback model.`);
    }
    throw hasAnswered
      ? new Pause(`${problem}\n${remedy}, then: coppice resume`)
      : new Refusal(`${problem}\n${remedy}, and try again.`);
  }

  #noteOutage(failures: number, model: string, cause: string): void {
    const now = performance.now();
    if (failures >= FAILURES_BEFORE_FALLBACK && this.#fallback && now >= this.#fallbackUntil) {
      this.#fallbackUntil = now + FALLBACK_MS;
      this.#notice(`${model} keeps failing, so ${this.#fallback} takes over for five minutes.`);
    } else if (now - this.#noticeAt >= NOTICE_EVERY_MS) {
      this.#noticeAt = now;
      this.#notice(`The API is failing (${cause}). Waiting and trying again; this costs no attempt.`);
    }
  }

  async #send(request: ModelRequest, { abort, stop }: Signals, askedAt: number): Promise<MeteredReply> {
    const { providers, settings, record, admit } = this.#options;
    const { role, feature, model } = request;
    const { provider, name } = await providers.of(model);
    const facts = await this.#describe(model);
    const maxOutputTokens = Math.min(MAX_OUTPUT_TOKENS, facts.maxOutputTokens ?? MAX_OUTPUT_TOKENS);
    const begin = await this.#headStart.wait(request);
    const sentAt = await this.#throttle.enter(stop).catch((error) => {
      begin();
      throw error;
    });
    let usage: Usage | undefined;
    let pushback: { pauseMs: number } | undefined;
    const onStart = (input: Usage): void => {
      usage = input;
      begin();
    };
    const charge = (reported: Usage, reply?: ModelReply): Meter => {
      const { estimated, ...cost } = costOf(request, reported, reply, settings);
      const meter = { ...cost, queuedMs: Math.round(sentAt - askedAt), ms: Math.round(performance.now() - sentAt) };
      record({ type: "spent", role, feature, model, ...meter, estimated, broken: !reply || undefined });
      return meter;
    };
    try {
      admit(request);
      const reply = await provider.send({ ...request, model: name }, { maxOutputTokens, signal: abort, onStart });
      usage = undefined;
      this.#answered.add(model);
      return { content: reply.content, stop: reply.stop, usage: reply.usage, model, meter: charge(reply.usage, reply) };
    } catch (error) {
      const isPushback = error instanceof ModelError && (error.fault === "rate_limit" || error.fault === "overload");
      if (isPushback) pushback = { pauseMs: Math.min(MAX_RETRY_AFTER_MS, error.retryAfterMs ?? 0) };
      throw error;
    } finally {
      begin();
      this.#throttle.leave(sentAt, pushback);
      // A response that broke off is paid for too.
      if (usage) charge(usage);
    }
  }
}
