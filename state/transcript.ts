import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { cutTornLine, replayLog } from "../host/files/jsonl.ts";
import {
  callsIn,
  type Prefix,
  type Reply,
  type ToolCall,
  type TranscriptLine,
  textBlock,
  transcriptLineSchema,
} from "../protocols/transcript.ts";
import { TranscriptHistory } from "./transcript-history.ts";

const IF_DAMAGED =
  "Delete it and run the same command again: that agent then starts a new conversation, with its edits kept.";

/**
 * An agent's conversation, on disk before it is acted on. A thinking block is signed over all that came
 * before it, so a resumed agent goes on from this record and never from a prompt that is rendered again.
 */
export class Transcript extends TranscriptHistory {
  readonly path: string;
  /** A crash had left half a line, which is now gone. */
  readonly wasTorn: boolean;

  constructor(path: string, prefix: Omit<Prefix, "type">) {
    super();
    this.path = path;
    this.prefix = { type: "prefix", ...prefix };
    const end = replayLog(path, (record) => this.apply(transcriptLineSchema.parse(record)), IF_DAMAGED);
    this.wasTorn = cutTornLine(path, end);
    if (end > 0) return;
    mkdirSync(dirname(path), { recursive: true });
    this.append(this.prefix);
  }

  append(line: TranscriptLine): void {
    appendFileSync(this.path, `${JSON.stringify(line)}\n`);
    this.apply(line);
  }

  /** Gives a task, which compaction keeps word for word. */
  assign(text: string): void {
    this.append({ type: "user", content: [textBlock(text)], pinned: true });
  }

  say(text: string): void {
    this.append({ type: "user", content: [textBlock(text)] });
  }

  /** The last reply's calls that have no result yet. */
  openCalls(): ToolCall[] {
    const last = this.turns.at(-1);
    const answered = new Set(
      last?.content.flatMap((block) => (block.type === "tool_result" ? [block.tool_use_id] : [])),
    );
    return callsIn(this.lastReply?.content ?? []).filter(({ id }) => !answered.has(id));
  }

  /** The last reply, if the agent stopped before it had dealt with all of it. */
  openReply(): Reply | undefined {
    return this.turns.at(-1)?.role === "assistant" || this.openCalls().length > 0 ? this.lastReply : undefined;
  }
}
