import { setTimeout as sleep } from "node:timers/promises";
import { RunReader } from "../../orchestrator/report/reader.ts";
import type { Exchange, TurnRecord } from "../../orchestrator/report/traces.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Entry } from "../../protocols/journal/events.ts";
import { table } from "../../protocols/text.ts";
import type { Block } from "../../protocols/transcript.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { createNarrator, stamped } from "../view/narrator.ts";
import { printJson, say } from "../view/print.ts";
import { nameRunsInPlay } from "./status.ts";

type Flags = RunChoice & { agent?: string; follow?: boolean; turns?: boolean; turn?: number; json?: boolean };

const FOLLOW_MS = 200;
const COLUMNS = ["turn", "model", "in", "cached", "out", "$", "queued ms", "provider ms", "tool ms", ""];

function cellsOf({ turn, model, usage, usd, queuedMs, ms, toolMs, tools, stop, isHandOff }: TurnRecord): string[] {
  const tokens = usage ? [usage.input + usage.cacheWrite, usage.cacheRead, usage.output] : ["?", "?", "?"];
  const outcome = isHandOff ? "hand-off" : tools.join(", ") || stop;
  return [turn, model, ...tokens, usd?.toFixed(4), queuedMs, ms, toolMs, outcome].map((cell) => String(cell ?? "?"));
}

function showBlock(block: Block): string {
  if (block.type === "text") return block.text;
  return block.type === "tool_result"
    ? `[${block.is_error ? "error" : "result"} of ${block.tool_use_id}]\n${block.content}`
    : JSON.stringify(block);
}

const showExchange = ({ model, system, tools, messages, reply }: Exchange): string =>
  [
    ...system.map((text) => `── system\n${text}`),
    `── tools\n${tools.map((tool) => JSON.stringify(tool)).join("\n")}`,
    ...messages.map(({ role, content }) => `── ${role}\n${content.map(showBlock).join("\n")}`),
    `── the reply of ${model}\n${reply.map(showBlock).join("\n")}`,
  ].join("\n");

function showTrace(reader: RunReader, { agent, turn, json }: Flags): void {
  if (turn !== undefined) {
    if (!agent) throw new Refusal("Say whose turn you mean, such as: coppice logs f001 --turn 3");
    const exchange = reader.exchange(agent, turn);
    json ? printJson(exchange) : say(showExchange(exchange));
    return;
  }
  for (const conversation of agent ? [agent] : reader.conversations()) {
    const turns = reader.turns(conversation);
    const lines = table([COLUMNS, ...turns.map(cellsOf)], "padStart").map((line) => line.trimEnd());
    json ? printJson({ conversation, turns }) : say([conversation, ...lines, ""].join("\n"));
  }
}

export async function showLogs(flags: Flags): Promise<void> {
  const { agent, run, follow } = flags;
  const isTrace = flags.turns || flags.json || flags.turn !== undefined;
  const narrate = createNarrator();
  function tell(entry: Entry): void {
    const line =
      entry.type === "end" ? `The run is ${entry.outcome.state}. ${entry.outcome.reason ?? ""}` : narrate(entry);
    if (line) say(stamped(entry, line));
  }
  const reader = await RunReader.open({ run }, isTrace || agent !== undefined ? undefined : tell);
  try {
    if (isTrace) return showTrace(reader, flags);
    if (run === undefined) await nameRunsInPlay(reader.folder.id);
    for (let from = 0; ; await sleep(FOLLOW_MS)) {
      const { isLive } = await reader.refresh();
      const { said, end } = agent === undefined ? { said: [], end: 0 } : reader.transcript(agent, from);
      for (const { by, text } of said) say(`── ${by}\n${text}`);
      from = end;
      if (!follow || !isLive || !process.stdout.writable) return;
    }
  } finally {
    await reader.close();
  }
}
