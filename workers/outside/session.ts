import { EventEmitter, on } from "node:events";
import { dirname, join } from "node:path";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { Program } from "../../project/environment/outside-programs.ts";
import { type Block, type ToolSpec, textBlock } from "../../protocols/transcript.ts";
import { SERVER_NAME, serveTools } from "./tool-server.ts";

const OWN_TOOL = new RegExp(`^(Tool: )?(mcp[_.]+)?${SERVER_NAME}[_./]+\\w+|^\\w+ \\(${SERVER_NAME} MCP Server\\)`);

/** Claude Code can be told to bring no tools of its own. Other agents are refused each time that they ask to use one. */
const CLAUDE_OPTIONS = {
  tools: [],
  allowedTools: [`mcp__${SERVER_NAME}`],
  strictMcpConfig: true,
  persistSession: false,
};

/** Agents attach the file that a prompt names after "@". That could be their log-in, and prompts quote untrusted text. */
function withoutMentions(text: string): string {
  const safe = text.replace(/(?<![\w"'`(/])@(?=[~/"]|\S{0,1000}?\.\.)/g, "＠");
  return safe === text ? text : `${safe}\n\n[Above, ＠ stands for the ordinary at sign.]`;
}

type Step = { call: Block; answer: (result: CallToolResult) => void } | { stop: acp.StopReason } | { error: unknown };

function permission({ toolCall, options }: acp.RequestPermissionRequest): acp.RequestPermissionResponse {
  const wanted = OWN_TOOL.test(toolCall.title ?? "") && toolCall.kind !== "execute" ? "allow_once" : "reject_once";
  const option = options.find(({ kind }) => kind === wanted);
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

/** One conversation with an ACP agent, taken a step at a time: up to its next tool call, or the end of its turn. */
export class Session {
  /** As the agent last reported them, if it does. */
  tokens: number | undefined;
  usd: number | undefined;
  readonly #program: Program;
  readonly #connection: acp.ClientConnection;
  readonly #events = new EventEmitter();
  readonly #steps = on(this.#events, "step");
  #answer: ((result: CallToolResult) => void) | undefined;
  #closeTools = (): void => {};
  #id = "";
  #text = "";

  constructor(program: Program) {
    this.#program = program;
    this.#connection = acp
      .client({ name: "coppice" })
      .onRequest(acp.methods.client.session.requestPermission, ({ params }) => permission(params))
      .onNotification(acp.methods.client.session.update, ({ params }) => this.#note(params.update))
      .connect(
        acp.ndJsonStream(Writable.toWeb(program.stdin), Readable.toWeb(program.stdout) as ReadableStream<Uint8Array>),
      );
  }

  async open(tools: readonly ToolSpec[]): Promise<void> {
    const { agent } = this.#connection;
    const { cwd } = this.#program;
    const { setting, close } = await serveTools(join(dirname(cwd), "tools.sock"), tools, (name, input) => {
      const call: Block = { type: "tool_use", id: `toolu_${crypto.randomUUID().slice(0, 8)}`, name, input };
      return new Promise((answer) => this.#push({ call, answer }));
    });
    this.#closeTools = close;
    await agent.request(acp.methods.agent.initialize, {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientCapabilities: {},
    });
    const request: acp.NewSessionRequest = {
      cwd,
      mcpServers: [setting],
      _meta: { claudeCode: { options: CLAUDE_OPTIONS } },
    };
    this.#id = (await agent.request(acp.methods.agent.session.new, request)).sessionId;
  }

  /** `text` answers the open tool call, or else begins a turn. */
  async step(text: string, isError: boolean): Promise<{ content: Block[]; stop: string }> {
    if (this.#answer) this.#answer({ content: [{ type: "text", text }], isError });
    else {
      const turn: acp.PromptRequest = { sessionId: this.#id, prompt: [{ type: "text", text: withoutMentions(text) }] };
      this.#connection.agent.request(acp.methods.agent.session.prompt, turn).then(
        ({ stopReason }) => this.#push({ stop: stopReason }),
        (error) => this.#push({ error }),
      );
    }
    const [step]: [Step] = (await this.#steps.next()).value;
    if ("error" in step) throw step.error;
    const said = textBlock(this.#text);
    this.#text = "";
    this.#answer = "call" in step ? step.answer : undefined;
    return "call" in step ? { content: [said, step.call], stop: "tool_use" } : { content: [said], stop: step.stop };
  }

  /** Resolves to what the program last complained of. */
  async close(): Promise<string> {
    this.#connection.close();
    this.#closeTools();
    await this.#program.close();
    return this.#program.exited;
  }

  #push(step: Step): void {
    this.#events.emit("step", step);
  }

  #note(update: acp.SessionUpdate): void {
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text")
      this.#text += update.content.text;
    if (update.sessionUpdate !== "usage_update") return;
    this.tokens = update.used;
    if (update.cost?.currency === "USD") this.usd = update.cost.amount;
  }
}
