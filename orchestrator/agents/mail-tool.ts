import { notice } from "../../protocols/journal/events.ts";
import { count, list } from "../../protocols/text.ts";
import { findFeature } from "../../state/run-state.ts";
import type { Mailbox } from "../../workers/agent/hooks.ts";
import { sendMessage } from "../../workers/tools/send-message.ts";
import { type Tool, ToolError } from "../../workers/tools/tool.ts";
import type { LiveRun } from "../engine/context.ts";

// Chat costs money and seldom helps, and every question wakes the lead.
const MAX_MESSAGES = 20;
const MAX_QUESTIONS = 3;

export function mailTool(run: LiveRun, from: string): Tool {
  let sent = 0;
  return sendMessage(async ({ to, content }) => {
    const { state, inboxes } = run;
    const recipient = findFeature(state, to);
    if (to === from || (to !== "lead" && !recipient)) {
      const open = state.features
        .filter(({ phase }) => phase !== "passed")
        .sort((a, b) => Number(b.phase === "working") - Number(a.phase === "working"));
      const known = ["lead", ...open.map(({ spec }) => spec.id)].filter((name) => name !== from);
      throw new ToolError("unknown_recipient", `You cannot write to "${to}".`, `Known: ${list(known, 40)}.`);
    }
    if (recipient?.phase === "passed")
      throw new ToolError("finished", `${to} has landed, and reads no more mail.`, "Look at its code instead.");
    const asked = to === "lead" ? (findFeature(state, from)?.questions ?? 0) : 0;
    if (++sent > MAX_MESSAGES || asked >= MAX_QUESTIONS) {
      throw new ToolError(
        "too_many_messages",
        "You have sent all that you may.",
        "Decide for yourself, and say so in your last reply.",
      );
    }
    const [message] = await inboxes.send(to, { from_agent: from, content, kind: to === "lead" ? "question" : "note" });
    if (to === "lead") await run.act({ type: "asked", from, to, id: message?.request_id ?? "", question: content });
    return "Sent.";
  });
}

export const mailboxOf = ({ inboxes, record }: LiveRun, name: string): Mailbox => ({
  name,
  inboxes,
  onDamage: (lines) => record(notice(`${count(lines, "line")} of ${name}'s inbox could not be read.`)),
});

/** The human has been told that the agent will read their message, so it may not finish before it has. */
export const isWrittenTo = ({ inboxes }: LiveRun, name: string, cursor = 0): boolean =>
  inboxes.read(name, cursor).messages.some(({ from_agent }) => from_agent === "human");
