import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import {
  type Block,
  callsIn,
  estimateTokens,
  type Prefix,
  type Reply,
  type ToolCall,
  type TranscriptLine,
  type Turn,
  textBlock,
  transcriptLineSchema,
  withoutThinking,
} from "../protocols/transcript.ts";
import { cutTornLine, replayLog } from "./jsonl.ts";

const IF_DAMAGED =
  "Delete it and run the same command again: that agent then starts a new conversation, with its edits kept.";

/**
 * An agent's conversation, on disk before it is acted on. A thinking block is signed over all that came
 * before it, so a resumed agent goes on from this record and never from a prompt that is rendered again.
 */
export class Transcript {
  readonly path: string;
  /** A crash had left half a line, which is now gone. */
  readonly wasTorn: boolean;
  prefix: Prefix;
  turns: Turn[] = [];
  lastReply: Reply | undefined;
  cursor = 0;
  /** About how large the next request is. */
  tokens = 0;
  replies = 0;
  /** The first task and the latest. */
  #tasks: Block[][] = [];
  #taskList: Block[] = [];

  constructor(path: string, prefix: Omit<Prefix, "type">) {
    this.path = path;
    this.prefix = { type: "prefix", ...prefix };
    const end = replayLog(path, (record) => this.#apply(transcriptLineSchema.parse(record)), IF_DAMAGED);
    this.wasTorn = cutTornLine(path, end);
    if (end > 0) return;
    mkdirSync(dirname(path), { recursive: true });
    this.append(this.prefix);
  }

  append(line: TranscriptLine): void {
    appendFileSync(this.path, `${JSON.stringify(line)}\n`);
    this.#apply(line);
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

  #apply(line: TranscriptLine): void {
    switch (line.type) {
      case "prefix":
        this.prefix = line;
        this.tokens = estimateTokens(line);
        break;
      case "user": {
        const last = this.turns.at(-1);
        if (last?.role === "user") last.content.push(...line.content);
        else this.turns.push({ role: "user", content: [...line.content] });
        if (line.pinned) this.#tasks = [...this.#tasks.slice(0, 1), line.content];
        this.cursor = line.cursor ?? this.cursor;
        this.tokens += estimateTokens(line.content);
        break;
      }
      case "assistant":
        this.turns.push({ role: "assistant", content: line.content });
        this.lastReply = line;
        this.tokens = line.tokens;
        this.replies++;
        break;
      case "compacted": {
        const kept = withoutThinking(this.turns.slice(this.turns.length - line.keep));
        this.turns = [
          { role: "user", content: [...this.#tasks.flat(), textBlock(line.text), ...this.#taskList] },
          ...kept,
        ];
        this.tokens = estimateTokens([this.prefix, this.turns]);
        if (line.keep === 0) this.lastReply = undefined;
        break;
      }
      case "task_list":
        this.#taskList = [textBlock(line.text)];
        break;
      case "thinking_dropped":
        this.turns = withoutThinking(this.turns);
    }
  }
}
