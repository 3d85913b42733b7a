import type { Role } from "../../protocols/settings/settings.ts";
import { oneLine } from "../../protocols/text.ts";
import {
  type Block,
  estimateTokens,
  isThinking,
  type Reply,
  type Turn,
  textBlock,
  textOf,
  withLastWord,
} from "../../protocols/transcript.ts";
import type { Transcript } from "../../state/transcript.ts";
import { ModelError } from "../models/faults.ts";
import type { MeteredReply, Models, Signals } from "../models/models.ts";
import type { ModelRequest } from "../models/provider.ts";
import type { Ending } from "./loop.ts";

const COMPACT_AT = 0.45;
/** Shares of the window that stay word for word: beside a summary, and in place of one. */
const KEPT_WITH_SUMMARY = 0.02;
const KEPT_WITHOUT_SUMMARY = 0.2;
const MAX_LAST_EXCHANGE = 0.15;

const SUMMARY_REQUEST = `Your context is about to be replaced by your task and a hand-off that you write now. Call no tool. Write what you need in order to go on:
- decisions made, with reasons, and approaches that failed
- files changed, and how
- test status: commands and their latest results
- messages from others that still matter
- open work, next step first
Keep paths, names, commands and error messages exact.`;

interface Conversation {
  role: Role;
  feature?: string;
  model: string;
  transcript: Transcript;
  models: Models;
  signals: Signals;
}

/** How many of the last turns fit in `tokens`. They start with a reply, so no call is parted from its result. */
function recentTurns(turns: readonly Turn[], tokens: number, lastExchangeTokens: number): number {
  let keep = 0;
  let size = 0;
  while (keep + 2 < turns.length) {
    size += estimateTokens(turns.slice(-keep - 2, turns.length - keep));
    if (size > (keep === 0 ? Math.max(tokens, lastExchangeTokens) : tokens)) break;
    keep += 2;
  }
  return keep;
}

const whereTheRestIs = ({ path }: Transcript): string =>
  `Earlier turns, with their tool results, are in ${path} (JSON lines; use grep).`;

/** Asks about the conversation as it stands, but for `changes`. */
function send(conversation: Conversation, changes: Partial<ModelRequest> = {}): Promise<MeteredReply> {
  const { role, feature, model, transcript, models, signals } = conversation;
  const { path, prefix, turns } = transcript;
  return models.ask({ role, feature, model, conversation: path, prefix, turns, ...changes }, signals);
}

/** The request repeats the agent's own prefix and turns, so nearly all of it is read from the cache. */
async function summarize(conversation: Conversation, turns: readonly Turn[]): Promise<string> {
  try {
    const request = { role: "summarizer", turns: withLastWord(turns, SUMMARY_REQUEST), isLast: true } as const;
    const { usage: _, ...reply } = await send(conversation, request);
    conversation.transcript.append({ type: "aside", turns: turns.length, text: SUMMARY_REQUEST, ...reply });
    return reply.stop === "end_turn" ? textOf(reply.content).trim() : "";
  } catch (error) {
    if (error instanceof ModelError) return "";
    throw error;
  }
}

function handOff(transcript: Transcript, summary: string, keep: number): void {
  const text = `Your hand-off from earlier:\n${summary}\n\n${whereTheRestIs(transcript)}`;
  transcript.append({ type: "compacted", text, keep });
}

function keepRecent(transcript: Transcript, tokens: number): void {
  const text = `Older turns were dropped to make room. Look at the files to see how far you got. ${whereTheRestIs(transcript)}`;
  transcript.append({ type: "compacted", text, keep: recentTurns(transcript.turns, tokens, 0) });
}

async function compactIfFull(conversation: Conversation): Promise<void> {
  const { transcript, models, model } = conversation;
  const window = await models.contextTokens(model);
  // With only a few turns the size is the task's own, and a summary would free nothing.
  if (transcript.tokens < window * COMPACT_AT || transcript.turns.length < 5) return;
  const summary = await summarize(conversation, transcript.turns);
  if (!summary) return keepRecent(transcript, window * KEPT_WITHOUT_SUMMARY);
  const keep = recentTurns(transcript.turns, window * KEPT_WITH_SUMMARY, window * MAX_LAST_EXCHANGE);
  handOff(transcript, summary, keep);
}

/** The API takes back neither an empty text block nor a turn with nothing but thinking. */
function sendable(content: Block[]): Block[] {
  const kept = content.filter((block) => block.type !== "text" || block.text.trim());
  return kept.every(isThinking) ? [...kept, textBlock("(no reply)")] : kept;
}

const hasThinking = ({ turns }: Transcript): boolean => turns.some(({ content }) => content.some(isThinking));

/** Thinking is signed by the model that did it. */
function dropThinkingUnlessBy(transcript: Transcript, model: string): void {
  if (transcript.lastReply?.model !== model && hasThinking(transcript)) transcript.append({ type: "thinking_dropped" });
}

/** Changes a request that the API would not take. False when there is nothing left to change. */
async function repair(conversation: Conversation, { fault }: ModelError): Promise<boolean> {
  const { transcript, models, model, signals } = conversation;
  const { turns } = transcript;
  if (fault === "rejected") await models.pauseIfAllIsRejected(model, signals);
  if (turns.length === 1) return false;
  if (fault === "too_long") keepRecent(transcript, estimateTokens(turns) / 3);
  else if (hasThinking(transcript)) transcript.append({ type: "thinking_dropped" });
  else {
    // All but the last exchange has been accepted before.
    const summary = turns.length > 3 && (await summarize(conversation, turns.slice(0, -2)));
    if (summary) handOff(transcript, `${summary}\n\nOne more step followed, which the API would not take.`, 0);
    else keepRecent(transcript, 0);
  }
  return true;
}

/** Gets the next reply into the transcript, keeping the conversation within the model's window. */
export async function askModel(conversation: Conversation): Promise<Reply | Ending<never>> {
  const { model, transcript, models } = conversation;
  dropThinkingUnlessBy(transcript, models.current(model));
  await compactIfFull(conversation);
  for (;;) {
    try {
      const { usage, ...sent } = await send(conversation);
      if (sent.isFallback) dropThinkingUnlessBy(transcript, sent.model);
      // Some local servers report no usage.
      const reported = usage.input + usage.cacheRead + usage.cacheWrite + usage.output;
      const tokens = reported || transcript.tokens + estimateTokens(sent.content);
      const reply: Reply = { type: "assistant", ...sent, content: sendable(sent.content), tokens };
      transcript.append(reply);
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (await repair(conversation, error)) continue;
      const reason = `The API rejected even the shortest request to ${model}: ${oneLine(error.message, 400)}`;
      return { kind: "stopped", cause: "refused", reason };
    }
  }
}
