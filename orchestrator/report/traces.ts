import { namesIn } from "../../host/files/fs.ts";
import { replayLog } from "../../host/files/jsonl.ts";
import { Refusal } from "../../protocols/errors.ts";
import { count } from "../../protocols/text.ts";
import {
  type Block,
  callsIn,
  type Meter,
  type ToolSpec,
  type TranscriptLine,
  type Turn,
  transcriptLineSchema,
  withLastWord,
  withoutThinking,
} from "../../protocols/transcript.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import { TranscriptHistory } from "../../state/transcript-history.ts";

type Answer = Extract<TranscriptLine, { type: "assistant" | "aside" }>;

export interface TurnRecord extends Partial<Meter> {
  /** Counts from 1 in each conversation. */
  turn: number;
  model: string;
  stop: string;
  isHandOff: boolean;
  tools: string[];
  toolMs: number;
}

/** One request as the model got it, and its reply. */
export interface Exchange {
  model: string;
  system: string[];
  tools: ToolSpec[];
  messages: Turn[];
  reply: Block[];
}

/** Each conversation's name and file: `f001`, `f001/explorer-…`, `reviews/f001-…`, `lead` and so on. */
export function conversationsOf(folder: RunFolder): Map<string, string> {
  const inside = (path: string): string[] =>
    namesIn(folder.file(path))
      .sort()
      .map((name) => `${path}/${name}`);
  const paths = [...inside("agents").flatMap(inside), ...inside("reviews")].filter((path) => path.endsWith(".jsonl"));
  return new Map(paths.map((path) => [path.replace(/^agents\/|(\/transcript)?\.jsonl$/g, ""), folder.file(path)]));
}

/** `visit` sees each line with the history before it. */
function replay(path: string, visit: (line: TranscriptLine, history: TranscriptHistory) => void): void {
  const history = new TranscriptHistory();
  replayLog(
    path,
    (record) => {
      const line = transcriptLineSchema.parse(record);
      visit(line, history);
      history.apply(line);
    },
    "The turns from there on cannot be shown.",
  );
}

const isAnswer = (line: TranscriptLine): line is Answer => line.type === "assistant" || line.type === "aside";

export function readTurns(path: string): TurnRecord[] {
  const turns: TurnRecord[] = [];
  replay(path, (line) => {
    const last = turns.at(-1);
    if (line.type === "user" && last) last.toolMs += line.ms ?? 0;
    if (!isAnswer(line)) return;
    const { model, stop, meter, content, type } = line;
    turns.push({
      turn: turns.length + 1,
      model,
      stop,
      isHandOff: type === "aside",
      ...meter,
      tools: callsIn(content).map(({ name }) => name),
      toolMs: 0,
    });
  });
  return turns;
}

export function readExchange(path: string, turn: number): Exchange {
  let seen = 0;
  let found: Exchange | undefined;
  replay(path, (line, { prefix: { system, tools }, turns }) => {
    if (!isAnswer(line) || ++seen !== turn) return;
    const sent = line.type === "aside" ? withLastWord(turns.slice(0, line.turns), line.text) : turns;
    found = {
      model: line.model,
      system,
      tools,
      messages: structuredClone(line.isFallback ? withoutThinking(sent) : sent),
      reply: line.content,
    };
  });
  if (!found)
    throw new Refusal(`There is no turn ${turn}: the conversation has ${count(seen, "turn")}. List them with --turns.`);
  return found;
}
