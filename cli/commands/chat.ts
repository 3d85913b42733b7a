import { type ChatOptions, chat } from "../../orchestrator/orders/chat/index.ts";
import { Pause } from "../../protocols/errors.ts";
import type { RunEvent } from "../../protocols/journal/events.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { dollars, printable } from "../../protocols/text.ts";
import { EXIT } from "../exit-status.ts";
import { untilSignalled } from "../signals.ts";
import { openInput } from "../view/input.ts";
import { createNarrator } from "../view/narrator.ts";
import { say } from "../view/print.ts";
import { summary } from "../view/summary.ts";

/** The rest of a run's news is there for the asking. */
const NEWS = ["notice", "landed", "send_back", "asked"];

type Flags = Omit<ChatOptions, "confirm">;

export const converse = (flags: Flags): Promise<void> => untilSignalled((signal) => talk(flags, signal));

async function talk(flags: Flags, signal: AbortSignal): Promise<void> {
  const terminal = openInput(signal);
  const narrate = createNarrator();
  let isLive = false;
  let isPaused = false;
  function onEvent(event: RunEvent, status: () => RunStatus): void {
    const line = narrate(event);
    if (event.type === "opened" || event.type === "end") isLive = event.type === "opened";
    if (event.type === "end") isPaused = event.outcome.state === "paused";
    if (event.type === "end") say(summary(status(), true));
    else if (line && NEWS.includes(event.type)) say(`  ${line}`);
  }
  async function confirm(question: string): Promise<boolean> {
    process.stdout.write(printable(question));
    return /^y(es)?$/i.test((await terminal.answer("Go ahead? [y/N] "))?.trim() ?? "");
  }

  const options = { ...flags, signal, confirm, onEvent };
  const conversation = await chat({ ...options, onNotice: (text) => say(`  ${text}`) }).catch((error) => {
    terminal.close();
    throw error;
  });
  try {
    say("Tell the lead what you want built, or ask about a run. Ctrl-D ends the conversation.");
    for (let line = await terminal.message("> "); line !== undefined; line = await terminal.message("> ")) {
      if (line.trim()) say(`${await conversation.say(line)}\n`);
    }
  } catch (error) {
    if (!(error instanceof Pause) && !signal.aborted) throw error;
    if (error instanceof Pause) say(error.message);
    process.exitCode = EXIT.paused;
  } finally {
    terminal.close();
    const goesOn = isLive && !signal.aborted ? " The run goes on; Ctrl-C pauses it." : "";
    say(`\nThe conversation cost ${dollars(conversation.spendUsd)}.${goesOn}`);
    await conversation.close();
    if (isPaused) process.exitCode = EXIT.paused;
  }
}
