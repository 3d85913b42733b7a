import { digestOf } from "../../host/digest.ts";
import type { Message } from "../../protocols/message.ts";
import { callsIn, textBlock } from "../../protocols/transcript.ts";
import type { Inboxes } from "../../state/inbox.ts";
import type { Transcript } from "../../state/transcript.ts";
import { asData } from "../roles/prompt.ts";
import { answer, type Hook } from "./loop.ts";

/** Of a long night's results, the lead is shown the latest. */
const MAX_RESULTS = 60;
const WRAP_UP_TURNS = 5;
const REPEATS_BEFORE_WARNING = 4;
const REPEATS_BEFORE_STOP = 8;
/** Timings, clocks, long serial numbers and saved outputs' names differ even when nothing else does. */
const UNSTEADY = /output-\w{8}|\d+([.:]\d+)+|\d+ ?[mµn]?s\b|\d{4,}/g;

export interface Mailbox {
  name: string;
  inboxes: Pick<Inboxes, "read" | "markDelivered">;
  onDamage: (lines: number) => void;
}

/** Only the run's owner can write to an inbox, so mail from the human is not mere data. */
function showMessage({ from_agent, content }: Message): string {
  if (from_agent === "orchestrator") return content;
  if (from_agent === "human") return `The person who started this run says: ${content}`;
  return asData("message", content, `from="${from_agent.replace(/[^\w.-]/g, "")}"`);
}

/** Closes the last exchange, so that something new can be said. */
export function settle(transcript: Transcript, text = "Noted."): void {
  for (const call of transcript.openCalls()) answer(transcript, call, text);
}

/** Moves unread mail into the transcript. With `onlyForTask`, only if a new task is among it. */
export async function deliverMail(
  transcript: Transcript,
  { name, inboxes, onDamage }: Mailbox,
  onlyForTask = false,
): Promise<undefined> {
  const { messages, cursor, damaged } = inboxes.read(name, transcript.cursor);
  const tasks = messages.filter(({ kind }) => kind === "task");
  const results = messages.filter(({ kind }) => kind === "result").slice(-MAX_RESULTS);
  const others = messages.filter(({ kind }) => kind !== "task" && kind !== "result");
  if (onlyForTask ? tasks.length === 0 : messages.length === 0) return;
  if (damaged > 0) onDamage(damaged);
  settle(transcript);
  const content = [...tasks, ...results, ...others].map((message) => textBlock(showMessage(message)));
  transcript.append({ type: "user", content, cursor, pinned: tasks.length > 0 || undefined });
  await inboxes.markDelivered(name, messages);
}

/** Warns the agent shortly before its last turn, and stops it after. */
export function turnCap(transcript: Transcript, turnsLeft: () => number, reason: string): Hook {
  let hasWarned = false;
  return () => {
    const left = turnsLeft();
    if (left <= 0) return { kind: "stopped", cause: "limit", reason };
    if (left > WRAP_UP_TURNS || hasWarned) return undefined;
    hasWarned = true;
    transcript.say(`You have ${left} turns left, this one included. Wrap up now.`);
    return undefined;
  };
}

/** Stops an agent whose calls and results, turn after turn, are all ones that it has had before. */
export function repetitionGuard(transcript: Transcript): Hook {
  const seen = new Set<string>();
  let repeats = 0;
  return () => {
    const calls = callsIn(transcript.lastReply?.content ?? []).map(({ name, input }) => [name, input]);
    const results = transcript.turns
      .at(-1)
      ?.content.flatMap((block) => (block.type === "tool_result" ? [block.content] : []));
    const steady = JSON.stringify(results ?? []).replace(UNSTEADY, "0");
    const key = digestOf(JSON.stringify(calls) + steady);
    repeats = seen.has(key) ? repeats + 1 : 0;
    seen.add(key);
    if (repeats === REPEATS_BEFORE_WARNING)
      transcript.say("You are repeating calls and getting the same results. Try another way, or give up.");
    const reason = `It repeated earlier calls ${repeats} times in a row, with the same results.`;
    return repeats < REPEATS_BEFORE_STOP ? undefined : { kind: "stopped", cause: "stuck", reason };
  };
}
