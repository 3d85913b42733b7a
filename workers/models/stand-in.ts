import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Block, callsIn, type ToolSpec, type Turn, type Usage } from "../../protocols/transcript.ts";

export interface Asked {
  role: string;
  feature: string;
  body: { model: string; system: { text: string }[]; tools: ToolSpec[]; messages: Turn[] };
  /** For an answer that is not a reply, such as an error. */
  response: ServerResponse;
}

export interface Answer {
  content: Block[];
  stop?: string;
  usage?: Partial<Usage>;
}

interface StandIn {
  url: string;
  close(): void;
}

type StreamEvent = { type: string; [field: string]: unknown };

function partsOf(block: Block): StreamEvent[] {
  const start = (empty: object): StreamEvent => ({
    type: "content_block_start",
    content_block: { ...block, ...empty },
  });
  const delta = (delta: object): StreamEvent => ({ type: "content_block_delta", delta });
  if (block.type === "text") return [start({ text: "" }), delta({ type: "text_delta", text: block.text })];
  if (block.type !== "tool_use") return [start({})];
  return [start({ input: {} }), delta({ type: "input_json_delta", partial_json: JSON.stringify(block.input) })];
}

/** A reply as the Messages API streams it. */
export function streamOf(model: string, { content, stop, usage = {} }: Answer): string[] {
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = usage;
  const tokens = {
    input_tokens: input,
    output_tokens: output,
    cache_read_input_tokens: cacheRead,
    cache_creation_input_tokens: cacheWrite,
  };
  const id = `msg_${crypto.randomUUID()}`;
  const stop_reason = stop ?? (callsIn(content).length > 0 ? "tool_use" : "end_turn");
  const events = [
    { type: "message_start", message: { id, type: "message", role: "assistant", model, content: [], usage: tokens } },
    ...content.flatMap((block, index) => [
      ...partsOf(block).map((part) => ({ ...part, index })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: tokens },
    { type: "message_stop" },
  ];
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
}

/** A Messages API on loopback whose replies come from `answer`. The demo plays its recording through it. */
export async function serveStandIn(answer: (asked: Asked) => Promise<Answer | undefined>): Promise<StandIn> {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    try {
      const body = (await json(request)) as Asked["body"];
      const header = (name: string): string => String(request.headers[`x-coppice-${name}`] ?? "");
      const reply = await answer({ role: header("role"), feature: header("feature"), body, response });
      if (reply)
        response.writeHead(200, { "content-type": "text/event-stream" }).end(streamOf(body.model, reply).join(""));
    } catch (error) {
      const problem = { type: "invalid_request_error", message: String(error) };
      response.writeHead(400).end(JSON.stringify({ type: "error", error: problem }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close(): void {
      server.close();
      server.closeAllConnections();
    },
  };
}
