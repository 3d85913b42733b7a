import { awakeMs } from "../../host/clock.ts";
import type { Activity } from "../../protocols/journal/events.ts";
import { oneLine } from "../../protocols/text.ts";
import { callsIn, type Reply, type ToolCall, textOf } from "../../protocols/transcript.ts";
import type { Transcript } from "../../state/transcript.ts";
import { type Tool, ToolError } from "../tools/tool.ts";

export type Ending<Result> =
  /** It replied without a tool call. */
  | { kind: "replied"; text: string }
  /** It called a tool that ends the work. */
  | { kind: "finished"; result: Result }
  | { kind: "stopped"; cause: "limit" | "stuck" | "refused"; reason: string };

/** Runs before each model call. It may add to the transcript, or end the agent. */
export type Hook = () => Promise<Ending<never> | undefined> | Ending<never> | undefined;

type Emitted = Activity extends infer Each ? (Each extends Activity ? Omit<Each, "role" | "feature"> : never) : never;

interface Agent<Result> {
  transcript: Transcript;
  tools: readonly Tool<Result>[];
  hooks: readonly Hook[];
  /** Asks the model, and adds its reply to the transcript. */
  ask: () => Promise<Reply | Ending<never>>;
  emit: (activity: Emitted) => void;
  /** Asked when it replies without a tool call. True if something has been added for it to answer. */
  goesOn?: () => Promise<boolean>;
}

const CUT_OFF = "Your reply was cut off, and none of its tool calls ran. Go on in smaller steps.";
/** Stop reasons after which the reply is incomplete, and what the model is told. */
const INCOMPLETE: Record<string, string> = {
  max_tokens: CUT_OFF,
  model_context_window_exceeded: CUT_OFF,
  schema_enforcement_failed: "Your tool input did not match its schema, and none of your calls ran. Try again.",
  pause_turn: "Go on.",
};
const INTERRUPTED =
  "interrupted: Coppice was stopped during this call, which may or may not have taken effect.\nCheck before you repeat it.";

export function answer(transcript: Transcript, { id }: ToolCall, text: string, isError = false, ms?: number): void {
  const result = { type: "tool_result", tool_use_id: id, content: text.toWellFormed() } as const;
  transcript.append({ type: "user", content: [isError ? { ...result, is_error: true } : result], ms });
}

async function perform<Result>(
  agent: Agent<Result>,
  call: ToolCall,
  wasCutShort: boolean,
): Promise<Ending<Result> | undefined> {
  const { transcript, tools, emit } = agent;
  const tool = tools.find(({ spec }) => spec.name === call.name);
  if (wasCutShort && !tool?.repeatable) return void answer(transcript, call, INTERRUPTED, true);
  const began = awakeMs();
  const elapsed = (): number => Math.round(awakeMs() - began);
  const [first] = Object.values(call.input ?? {});
  emit({ type: "tool_start", tool: call.name, detail: typeof first === "string" ? oneLine(first) : "" });
  let isError = false;
  try {
    if (!tool) {
      const known = tools.map(({ spec }) => spec.name).join(", ");
      throw new ToolError("unknown_tool", `There is no tool ${call.name}.`, `Use one of: ${known}.`);
    }
    const output = await tool.run(call.input);
    // The call stays open, so that a crash before its result is recorded leads here again.
    if (typeof output !== "string") return { kind: "finished", result: output.finish };
    answer(transcript, call, output, false, elapsed());
  } catch (error) {
    isError = true;
    if (!(error instanceof ToolError)) throw error;
    answer(transcript, call, error.message, true, elapsed());
  } finally {
    emit({ type: "tool_end", tool: call.name, isError, ms: elapsed() });
  }
  return undefined;
}

async function act<Result>(
  agent: Agent<Result>,
  reply: Reply,
  isResumed: boolean,
): Promise<Ending<Result> | undefined> {
  const { transcript } = agent;
  if (reply.stop === "refusal") return { kind: "stopped", cause: "refused", reason: "The model refused to go on." };
  const advice = INCOMPLETE[reply.stop];
  const hasCalls = callsIn(reply.content).length > 0;
  if (!hasCalls && advice) return void transcript.say(advice);
  if (!hasCalls) return (await agent.goesOn?.()) ? undefined : { kind: "replied", text: textOf(reply.content) };
  for (const [i, call] of transcript.openCalls().entries()) {
    // Calls run in turn, so after a crash only the first open one can have started.
    const ending = advice
      ? void answer(transcript, call, advice, true)
      : await perform(agent, call, isResumed && i === 0);
    if (ending) return ending;
  }
  return undefined;
}

/** The loop that every role shares. It starts wherever the transcript stopped. */
export async function runAgent<Result>(agent: Agent<Result>): Promise<Ending<Result>> {
  const open = agent.transcript.openReply();
  let ending = open && (await act(agent, open, true));
  while (!ending) {
    for (const hook of agent.hooks) ending ??= await hook();
    const reply = ending ?? (await agent.ask());
    if ("kind" in reply) return reply;
    agent.emit({ type: "turn_end", stopReason: reply.stop, text: textOf(reply.content) });
    ending = await act(agent, reply, false);
  }
  return ending;
}
