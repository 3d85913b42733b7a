import OpenAI from "openai";
import type { ChatCompletionChunk, ChatCompletionMessageParam } from "openai/resources/chat/completions";
import { messageOf } from "../../protocols/errors.ts";
import { type Block, callsIn, NO_USAGE, type Turn, textBlock, textOf, type Usage } from "../../protocols/transcript.ts";
import { faultOfStatus, ModelError, retryAfterMs } from "./faults.ts";
import { headersOf, patientFetchOptions } from "./http.ts";
import type { ModelFacts, ModelReply, ModelRequest, Provider, SendOptions } from "./provider.ts";

/** A local server can take minutes to read a long prompt. */
const SILENCE_MS = 600_000;
const STOPS: Record<string, string> = { length: "max_tokens", content_filter: "refusal" };

export interface Server {
  baseUrl: string;
  keyVariable?: string;
}

function messagesOf({ role, content }: Turn): ChatCompletionMessageParam[] {
  const text = textOf(content);
  if (role === "user") {
    const results = content.flatMap((block): ChatCompletionMessageParam[] =>
      block.type === "tool_result"
        ? [{ role: "tool", tool_call_id: block.tool_use_id, content: String(block.content) }]
        : [],
    );
    return text ? [...results, { role, content: text }] : results;
  }
  const calls = callsIn(content).map(({ id, name, input }) => ({
    id,
    type: "function" as const,
    function: { name, arguments: JSON.stringify(input) },
  }));
  return [{ role, content: text, ...(calls.length > 0 && { tool_calls: calls }) }];
}

function parseInput(text: string): object | undefined {
  try {
    const input = JSON.parse(text || "{}");
    return input?.constructor === Object ? input : undefined;
  } catch {
    return undefined;
  }
}

function usageOf({ prompt_tokens, completion_tokens, prompt_tokens_details }: OpenAI.CompletionUsage): Usage {
  const cacheRead = prompt_tokens_details?.cached_tokens ?? 0;
  return { input: prompt_tokens - cacheRead, output: completion_tokens, cacheRead, cacheWrite: 0 };
}

async function collect(chunks: AsyncIterable<ChatCompletionChunk>): Promise<ModelReply> {
  const calls: { index?: number; id?: string; name: string; json: string }[] = [];
  let text = "";
  let finish: string | undefined;
  let usage = NO_USAGE;
  for await (const chunk of chunks) {
    const [choice] = chunk.choices ?? [];
    text += choice?.delta?.content ?? "";
    finish = choice?.finish_reason ?? finish;
    if (chunk.usage) usage = usageOf(chunk.usage);
    for (const { index, id, function: part } of choice?.delta?.tool_calls ?? []) {
      // Some servers give every call the same index.
      const open = calls.findLast((call) => call.index === index && (!id || call.id === id));
      if (open) open.json += part?.arguments ?? "";
      else calls.push({ index, id, name: part?.name ?? "", json: part?.arguments ?? "" });
    }
  }
  if (!finish) throw new Error("The stream ended before the reply did.");
  const parsed = calls.map(({ name, json }) => ({ name, input: parseInput(json) }));
  // Servers give ids of many shapes, or the same one each turn. These suit every provider that may take over.
  const newId = (): string => crypto.randomUUID().replaceAll("-", "").slice(0, 9);
  const uses = parsed.map(({ name, input = {} }): Block => ({ type: "tool_use", id: newId(), name, input }));
  const usual = uses.length > 0 ? "tool_use" : "end_turn";
  const stop = STOPS[finish] ?? (parsed.every(({ input }) => input) ? usual : "schema_enforcement_failed");
  return { content: [textBlock(text), ...uses], stop, usage };
}

/** Any server that speaks Chat Completions. It gets the key that its settings name, and no other. */
export function openAiProvider({ baseUrl, keyVariable }: Server): Provider {
  const apiKey = keyVariable ? process.env[keyVariable] : "none";
  const client = new OpenAI({
    baseURL: baseUrl,
    apiKey: apiKey || "none",
    organization: null,
    project: null,
    maxRetries: 0,
    ...patientFetchOptions(SILENCE_MS),
  });
  const { origin } = new URL(baseUrl);

  function toModelError(error: unknown): ModelError {
    if (!(error instanceof OpenAI.APIError) || error instanceof OpenAI.APIConnectionError)
      return new ModelError("unreachable", `${messageOf(error)} (${origin})`);
    const { status = 500, code, message, headers } = error;
    const fault = code === "insufficient_quota" ? "spend_limit" : faultOfStatus(status, message);
    return new ModelError(fault, message, retryAfterMs(headers));
  }

  return {
    remedies: {
      credentials: keyVariable
        ? `Set ${keyVariable} to a working key`
        : "Name the key's variable as the provider's keyVariable",
      spend_limit: "Raise the spend limit or add credit",
      unknown_model: `Check the model's id, and that ${baseUrl} is the whole address: it mostly ends in /v1`,
      unusable: `Check that the server at ${origin} is running`,
    },

    async send(request: ModelRequest, { signal, onStart }: SendOptions): Promise<ModelReply> {
      const { model, prefix, turns } = request;
      const tools = prefix.tools.map(({ name, description, input_schema: parameters }) => ({
        type: "function" as const,
        function: { name, description, parameters },
      }));
      const messages: ChatCompletionMessageParam[] = [
        { role: "system", content: prefix.system.join("\n\n") },
        ...turns.flatMap(messagesOf),
      ];
      // No limit on the reply is sent: servers disagree on its name, and reject one above their own.
      const body = { model, messages, ...(tools.length > 0 && { tools }) };
      try {
        const chunks = await client.chat.completions.create(
          { ...body, stream: true, stream_options: { include_usage: true } },
          // The SDK leaves its listener on the signal that it is given.
          { signal: AbortSignal.any([signal]), headers: headersOf(request) },
        );
        onStart(NO_USAGE);
        return await collect(chunks);
      } catch (error) {
        signal.throwIfAborted();
        throw toModelError(error);
      }
    },

    async describe(model: string, signal: AbortSignal): Promise<ModelFacts> {
      if (!apiKey) throw new ModelError("credentials", `${keyVariable} is not set`);
      try {
        const { data } = await client.models.list({ signal });
        // As vLLM, OpenRouter and llama.cpp name it.
        const { max_model_len, context_length, meta } = Object(data.find(({ id }) => id === model));
        return { contextTokens: max_model_len ?? context_length ?? meta?.n_ctx };
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof OpenAI.APIError && (error.status === undefined || error.status === 401))
          throw toModelError(error);
        return {};
      }
    },
  };
}
