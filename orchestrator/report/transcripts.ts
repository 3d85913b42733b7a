import { readLines } from "../../host/files/jsonl.ts";
import type { Said } from "../../protocols/report/account.ts";
import { type Block, type TranscriptLine, transcriptLineSchema } from "../../protocols/transcript.ts";

function inputText(input: unknown): string {
  const entries = Object.entries(input ?? {});
  const show = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
  return entries.length === 1
    ? ` ${show(entries[0]?.[1])}`
    : entries.map(([key, value]) => `\n${key}: ${show(value)}`).join("");
}

function blockSays(block: Block, speaker: "task" | "agent"): Said[] {
  if (block.type === "text") return [{ by: speaker, text: block.text }];
  if (block.type === "tool_use") return [{ by: "call", text: block.name + inputText(block.input) }];
  return block.type === "tool_result" ? [{ by: block.is_error ? "error" : "result", text: String(block.content) }] : [];
}

function lineSays(line: TranscriptLine): Said[] {
  if (line.type === "prefix") return [{ by: "system", text: line.system.join("\n\n") }];
  if (line.type === "compacted") return [{ by: "compaction", text: line.text }];
  if (line.type === "thinking_dropped" || line.type === "task_list" || line.type === "aside") return [];
  return line.content.flatMap((block) => blockSays(block, line.type === "user" ? "task" : "agent"));
}

/** A transcript from a byte offset on, for a person to read. `end` is where to go on from. */
export function readSaid(path: string, from = 0): { said: Said[]; end: number } {
  const said: Said[] = [];
  let end = from;
  for (const line of readLines(path, from)) {
    end = line.end;
    try {
      said.push(...lineSays(transcriptLineSchema.parse(JSON.parse(line.text))));
    } catch {
      said.push({ by: "error", text: "This line of the transcript is damaged." });
    }
  }
  return { said, end };
}
