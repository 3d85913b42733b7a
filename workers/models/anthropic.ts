import Anthropic from "@anthropic-ai/sdk";
import { messageOf } from "../../protocols/errors.ts";
import type { Block, Turn, Usage } from "../../protocols/transcript.ts";
import { faultOfStatus, ModelError, type ModelFault, retryAfterMs } from "./faults.ts";
import { headersOf, patientFetchOptions } from "./http.ts";
import type { ModelFacts, ModelReply, ModelRequest, Provider, SendOptions } from "./provider.ts";

const SILENCE_MS = 120_000;
const CACHED = { cache_control: { type: "ephemeral" } } as const;

export interface Connection {
  apiKey?: string;
  baseURL?: string;
}

const usageOf = (usage: Anthropic.Usage): Usage => ({
  input: usage.input_tokens ?? 0,
  output: usage.output_tokens ?? 0,
  cacheRead: usage.cache_read_input_tokens ?? 0,
  cacheWrite: usage.cache_creation_input_tokens ?? 0,
});

/** The newest user turn is written to the cache. The one before is where the last request's entry is found. */
function withBreakpoints({ turns, isLast }: ModelRequest): Turn[] {
  const marked = isLast ? [turns.length - 3] : [turns.length - 3, turns.length - 1];
  return turns.map(({ role, content }, i) => ({
    role,
    content: marked.includes(i) ? content.with(-1, { ...content.at(-1), ...CACHED } as Block) : content,
  }));
}

function faultOf(error: unknown): ModelFault {
  if (error instanceof Anthropic.APIConnectionError || !(error instanceof Anthropic.APIError)) return "unreachable";
  const { status, type, errorCode, message } = error;
  if (errorCode === "enforced_spend_limit_reached") return "spend_limit";
  // An error in mid-stream has no status.
  const likelyStatus = type === "rate_limit_error" ? 429 : type === "invalid_request_error" ? 400 : 500;
  return faultOfStatus(status ?? likelyStatus, message);
}

function toModelError(error: unknown, baseURL: string): ModelError {
  if (error instanceof Anthropic.CredentialsError) return new ModelError("credentials", "no credentials were found");
  const fault = faultOf(error);
  const headers = error instanceof Anthropic.APIError ? error.headers : undefined;
  const where = fault === "unreachable" && URL.canParse(baseURL) ? ` (${new URL(baseURL).origin})` : "";
  return new ModelError(fault, messageOf(error) + where, retryAfterMs(headers));
}

export function anthropicProvider(connection: Connection): Provider {
  const client = new Anthropic({
    ...connection,
    ...patientFetchOptions(SILENCE_MS),
    maxRetries: 0,
    streamIdleTimeout: null,
    openTelemetry: false,
  });
  return {
    remedies: {
      credentials: "Set ANTHROPIC_API_KEY to a working key",
      spend_limit: "Raise the spend limit or add credit",
      unknown_model: "Check the model's id (--model) and ANTHROPIC_BASE_URL",
      unusable: "Check the network and ANTHROPIC_BASE_URL",
    },

    async send(request: ModelRequest, { maxOutputTokens, signal, onStart }: SendOptions): Promise<ModelReply> {
      const { model, prefix } = request;
      const system = prefix.system.map((text, i) => ({
        type: "text" as const,
        text,
        ...(i === prefix.system.length - 1 && CACHED),
      }));
      const messages = withBreakpoints(request);
      const body = { model, max_tokens: maxOutputTokens, system, tools: prefix.tools, messages };
      let contentType = "";
      try {
        const stream = client.messages.stream(body, { headers: headersOf(request), signal });
        const message = await stream
          .on("connect", () => {
            contentType = stream.response?.headers.get("content-type") ?? "";
          })
          .on("streamEvent", (event) => event.type === "message_start" && onStart(usageOf(event.message.usage)))
          .finalMessage();
        const content: Block[] = JSON.parse(JSON.stringify(message.content));
        return { content, stop: message.stop_reason ?? "end_turn", usage: usageOf(message.usage) };
      } catch (error) {
        signal.throwIfAborted();
        if (contentType.includes("html")) throw new ModelError("unusable", "the server answered with a web page");
        throw toModelError(error, client.baseURL);
      }
    },

    async describe(model: string, signal: AbortSignal): Promise<ModelFacts> {
      try {
        const info = await client.models.retrieve(model, {}, { signal, maxRetries: 1 });
        return { contextTokens: info.max_input_tokens ?? undefined, maxOutputTokens: info.max_tokens ?? undefined };
      } catch (error) {
        signal.throwIfAborted();
        // Many gateways have no Models API, and say so in many ways.
        if (error instanceof Anthropic.APIError && error.status !== undefined && error.status !== 401) return {};
        if (error instanceof SyntaxError) return {};
        throw toModelError(error, client.baseURL);
      }
    },
  };
}
