import {
  type Block,
  estimateTokens,
  type Prefix,
  type Reply,
  type TranscriptLine,
  type Turn,
  textBlock,
  withoutThinking,
} from "../protocols/transcript.ts";

/** What a transcript's lines add up to: the next request. */
export class TranscriptHistory {
  prefix: Prefix = { type: "prefix", system: [], tools: [] };
  turns: Turn[] = [];
  lastReply: Reply | undefined;
  cursor = 0;
  /** About how large the next request is. */
  tokens = 0;
  replies = 0;
  /** The first task and the latest. */
  #tasks: Block[][] = [];
  #taskList: Block[] = [];

  apply(line: TranscriptLine): void {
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
