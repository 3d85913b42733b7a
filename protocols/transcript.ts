import type Anthropic from "@anthropic-ai/sdk";
import { z } from "zod";

export const usageSchema = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
});
export type Usage = z.output<typeof usageSchema>;
export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** What one request took. `queuedMs` is spent waiting in Coppice, and `ms` with the provider. */
export const meterSchema = z.object({ usage: usageSchema, usd: z.number(), queuedMs: z.number(), ms: z.number() });
export type Meter = z.output<typeof meterSchema>;

export type Block = Anthropic.ContentBlockParam;
export type ToolCall = Anthropic.ToolUseBlockParam;
export type ToolSpec = Anthropic.Tool;

export interface Turn {
  role: "user" | "assistant";
  content: Block[];
}

const blocks = z.array(z.custom<Block>((block) => typeof (block as Block | null)?.type === "string"));

/** A line of a transcript. Read in order, they give every request exactly as it was sent. */
export const transcriptLineSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("prefix"), system: z.array(z.string()), tools: z.array(z.custom<ToolSpec>()) }),
  z.object({
    type: z.literal("user"),
    content: blocks,
    /** The inbox has been read this far. It is in the same line as the mail, so mail arrives exactly once. */
    cursor: z.number().optional(),
    /** A task, which compaction keeps word for word. */
    pinned: z.boolean().optional(),
    /** How long the tool took, for its result. */
    ms: z.number().optional(),
  }),
  z.object({
    type: z.literal("assistant"),
    content: blocks,
    model: z.string(),
    stop: z.string(),
    /** The size of the conversation with this reply in it. */
    tokens: z.number(),
    meter: meterSchema.optional(),
    /** A fallback model answered, and was sent no thinking. */
    isFallback: z.boolean().optional(),
  }),
  /** A request for a hand-off: the first `turns` turns and then `text`. Neither it nor its reply joins the history. */
  z.object({
    type: z.literal("aside"),
    turns: z.number(),
    text: z.string(),
    content: blocks,
    model: z.string(),
    stop: z.string(),
    meter: meterSchema,
    isFallback: z.boolean().optional(),
  }),
  /** The history becomes the pinned tasks, this text, and the last `keep` turns without their thinking. */
  z.object({ type: z.literal("compacted"), text: z.string(), keep: z.number() }),
  z.object({ type: z.literal("thinking_dropped") }),
  /** The agent's task list as it now stands, which compaction keeps. */
  z.object({ type: z.literal("task_list"), text: z.string() }),
]);
export type TranscriptLine = z.output<typeof transcriptLineSchema>;
export type Prefix = Extract<TranscriptLine, { type: "prefix" }>;
export type Reply = Extract<TranscriptLine, { type: "assistant" }>;

export const textBlock = (text: string): Block => ({ type: "text", text: text.toWellFormed() });

export const textOf = (content: readonly Block[]): string =>
  content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");

export const callsIn = (content: readonly Block[]): ToolCall[] => content.filter((block) => block.type === "tool_use");

export const isThinking = ({ type }: Block): boolean => type === "thinking" || type === "redacted_thinking";

export const estimateTokens = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);

export const withoutThinking = (turns: readonly Turn[]): Turn[] =>
  turns.map(({ role, content }) => ({ role, content: content.filter((block) => !isThinking(block)) }));

/** `turns` with one more thing said at the end of the last. */
export const withLastWord = (turns: readonly Turn[], text: string): Turn[] =>
  turns.with(-1, { role: "user", content: [...(turns.at(-1)?.content ?? []), textBlock(text)] });
