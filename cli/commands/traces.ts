import { RunReader } from "../../orchestrator/report/reader.ts";
import type { Exchange, TurnRecord } from "../../orchestrator/report/traces.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Block } from "../../protocols/transcript.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { say } from "../view/say.ts";

const COLUMNS = ["turn", "model", "in", "cached", "out", "$", "queued ms", "provider ms", "tool ms", ""];

function cellsOf({ turn, model, usage, usd, queuedMs, ms, toolMs, tools, stop, isHandOff }: TurnRecord): string[] {
  const tokens = usage ? [usage.input + usage.cacheWrite, usage.cacheRead, usage.output] : ["?", "?", "?"];
  return [
    turn,
    model,
    ...tokens,
    usd?.toFixed(4),
    queuedMs,
    ms,
    toolMs,
    isHandOff ? "hand-off" : tools.join(", ") || stop,
  ].map((cell) => String(cell ?? "?"));
}

function table(turns: readonly TurnRecord[]): string {
  const rows = [COLUMNS, ...turns.map(cellsOf)];
  const widths = COLUMNS.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return rows
    .map((row) =>
      row
        .map((cell, column) => (column === row.length - 1 ? cell : cell.padStart(widths[column] ?? 0)))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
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

export async function showTrace(
  agent: string | undefined,
  { run, turn, json }: RunChoice & { turn?: number; json?: boolean },
): Promise<void> {
  const reader = await RunReader.open({ run });
  const print = (value: object, text: () => string): void =>
    json ? void process.stdout.write(`${JSON.stringify(value)}\n`) : say(text());
  try {
    if (turn !== undefined) {
      if (!agent) throw new Refusal("Say whose turn you mean, such as: coppice logs f001 --turn 3");
      const exchange = reader.exchange(agent, turn);
      return print(exchange, () => showExchange(exchange));
    }
    for (const conversation of agent ? [agent] : reader.conversations()) {
      const turns = reader.turns(conversation);
      print({ conversation, turns }, () => `${conversation}\n${table(turns)}\n`);
    }
  } finally {
    await reader.close();
  }
}
