import { setTimeout as sleep } from "node:timers/promises";
import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import type { Job } from "../../protocols/journal/decisions.ts";
import type { RunEvent, Spent } from "../../protocols/journal/events.ts";
import type { Role, Settings } from "../../protocols/settings/settings.ts";
import { clip } from "../../protocols/text.ts";
import type { Block } from "../../protocols/transcript.ts";
import { routeOf } from "../../workers/models/routes.ts";

/** The longest that a collector can hold up the end of a run. */
const PATIENCE_MS = 2000;
const MAX_CONTENT = 50_000;
const AGENTS: Partial<Record<Job["kind"], Role>> = {
  plan: "initializer",
  attempt: "worker",
  review: "reviewer",
  lead: "lead",
};
const PROVIDERS = { anthropic: "anthropic", compatible: "openai", agent: "acp" };

type Speaker = { role: Role; feature?: string };
const keyOf = ({ role, feature = "" }: Speaker): string => `${role} ${feature}`;

function partsOf(block: Block): object[] {
  if (block.type === "text") return [{ type: "text", content: clip(block.text, MAX_CONTENT) }];
  if (block.type === "tool_use") return [{ type: "tool_call", id: block.id, name: block.name, arguments: block.input }];
  return block.type === "tool_result"
    ? [{ type: "tool_call_response", id: block.tool_use_id, response: block.content }]
    : [];
}

/** Turns a run's events into spans under the GenAI conventions. They are sent in the background, and dropped if that fails. */
export class Spans {
  readonly #settings: Settings;
  readonly #run: string;
  readonly #provider: BasicTracerProvider;
  readonly #tracer: Tracer;
  readonly #root: Span;
  readonly #jobs = new Map<number, { span: Span; key: string }>();
  /** Requests whose content is yet to come. */
  readonly #open = new Map<string, { span: Span; at: number }>();
  #onFailure: ((text: string) => void) | undefined;

  constructor(settings: Settings, run: string, onFailure: (text: string) => void) {
    const url = settings.traceUrl?.replace(/\/?(v1\/traces)?$/, "/v1/traces");
    const exporter = new OTLPTraceExporter({ url, timeoutMillis: PATIENCE_MS });
    const reporting = {
      shutdown: () => exporter.shutdown(),
      export: (...[spans, done]: Parameters<typeof exporter.export>) =>
        exporter.export(spans, (result) => {
          if (result.error) this.#fail();
          done(result);
        }),
    };
    this.#onFailure = onFailure;
    const resource = resourceFromAttributes({ "service.name": "coppice" }).merge(
      detectResources({ detectors: [envDetector] }),
    );
    this.#settings = settings;
    this.#run = run;
    this.#provider = new BasicTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(reporting)] });
    this.#tracer = this.#provider.getTracer("coppice");
    this.#root = this.#tracer.startSpan(
      "invoke_workflow coppice",
      {
        attributes: {
          "gen_ai.operation.name": "invoke_workflow",
          "gen_ai.workflow.name": "coppice",
          "coppice.run": run,
        },
      },
      ROOT_CONTEXT,
    );
  }

  readonly onEvent = (event: RunEvent): void => {
    if (event.type === "start") this.#startJob(event.seq, event.job, event.at);
    else if (event.type === "spent") this.#request(event);
    else if (event.type === "turn_end") this.#addContent(event);
    else if (event.type === "tool_end") {
      const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": event.tool };
      end(
        this.#start(`execute_tool ${event.tool}`, event.at - event.ms, attributes, event),
        event.at,
        event.isError && "tool_error",
      );
    } else if ("job" in event && !["recall", "claimed", "checkpoint"].includes(event.type)) {
      const span = this.#jobs.get(event.job)?.span.setAttribute("coppice.result", event.type);
      if (span) end(span, event.at, event.type === "failed" && event.failure.kind);
      this.#jobs.delete(event.job);
    }
  };

  async close(): Promise<void> {
    for (const { span, at } of this.#open.values()) span.end(at);
    for (const { span } of [...this.#jobs.values(), { span: this.#root }]) span.end();
    const isSent = await Promise.race([
      this.#provider.shutdown().then(
        () => true,
        () => false,
      ),
      sleep(PATIENCE_MS, false, { ref: false }),
    ]);
    if (!isSent) this.#fail();
    this.#onFailure = undefined;
  }

  /** Says so once, and not after the run's journal has closed. */
  #fail(): void {
    this.#onFailure?.("The trace collector does not answer as it should, so spans are dropped.");
    this.#onFailure = undefined;
  }

  #start(name: string, startTime: number, attributes: Attributes, speaker?: Speaker, kind = SpanKind.INTERNAL): Span {
    // An explorer or a summarizer works within its worker's job.
    const keys = speaker
      ? [keyOf(speaker), keyOf({ ...speaker, role: speaker.feature ? "worker" : "initializer" })]
      : [];
    const [job] = keys.flatMap((wanted) => [...this.#jobs.values()].filter(({ key }) => key === wanted));
    const about = { "coppice.run": this.#run, "coppice.role": speaker?.role, "coppice.feature": speaker?.feature };
    return this.#tracer.startSpan(
      name,
      { kind, startTime, attributes: { ...about, ...attributes } },
      trace.setSpan(ROOT_CONTEXT, job?.span ?? this.#root),
    );
  }

  #startJob(id: number, job: Job, at: number): void {
    const role = AGENTS[job.kind];
    const feature = "feature" in job ? job.feature : undefined;
    const attributes = {
      "coppice.feature": feature,
      "coppice.features": "features" in job ? job.features : undefined,
      ...(role && { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": role }),
    };
    this.#jobs.set(id, {
      span: this.#start(role ? `invoke_agent ${role}` : job.kind, at, attributes),
      key: role ? keyOf({ role, feature }) : "",
    });
  }

  #request(spent: Spent & { at: number }): void {
    const { model, usage, usd, estimated, queuedMs, ms, at, broken } = spent;
    const { provider, name } = routeOf(model, this.#settings);
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": PROVIDERS[provider],
      "gen_ai.request.model": name,
      "gen_ai.usage.input_tokens": usage.input + usage.cacheRead + usage.cacheWrite,
      "gen_ai.usage.output_tokens": usage.output,
      "gen_ai.usage.cache_read.input_tokens": usage.cacheRead,
      "gen_ai.usage.cache_creation.input_tokens": usage.cacheWrite,
      "coppice.usd": usd,
      "coppice.usd_is_estimate": estimated,
      "coppice.queued_ms": queuedMs,
    };
    const span = this.#start(`chat ${name}`, at - ms, attributes, spent, SpanKind.CLIENT);
    const earlier = this.#open.get(keyOf(spent));
    earlier?.span.end(earlier.at);
    this.#open.delete(keyOf(spent));
    if (broken || spent.role === "summarizer") end(span, at, broken && "broken_stream");
    else this.#open.set(keyOf(spent), { span, at });
  }

  #addContent(event: Extract<RunEvent, { type: "turn_end" }>): void {
    const { stopReason, exchange } = event;
    const { span, at } = this.#open.get(keyOf(event)) ?? {};
    this.#open.delete(keyOf(event));
    span
      ?.setAttributes({
        "gen_ai.response.finish_reasons": [stopReason],
        "gen_ai.input.messages": exchange && JSON.stringify([{ role: "user", parts: exchange[0].flatMap(partsOf) }]),
        "gen_ai.output.messages":
          exchange &&
          JSON.stringify([{ role: "assistant", parts: exchange[1].flatMap(partsOf), finish_reason: stopReason }]),
      })
      .end(at);
  }
}

function end(span: Span, at: number, error: string | false | undefined): void {
  if (error) span.setAttribute("error.type", error).setStatus({ code: SpanStatusCode.ERROR });
  span.end(at);
}
