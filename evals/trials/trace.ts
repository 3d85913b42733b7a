import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Entry } from "../../protocols/events.ts";
import type { Role } from "../../protocols/settings.ts";
import { type Block, type TranscriptLine, transcriptLineSchema } from "../../protocols/transcript.ts";
import { unlessMissing } from "../../state/files.ts";
import { replayJournal } from "../../state/journal.ts";
import { replayLog } from "../../state/jsonl.ts";
import type { RunFolder } from "../../state/run-folder.ts";
import type { RunState } from "../../state/run-state.ts";

export interface Conversation {
  role: Role;
  /** A worker's is its feature's id. */
  name: string;
  path: string;
  /** All that was said, whether or not it was later compacted away. */
  lines: TranscriptLine[];
}

/** All that a run left behind. */
export interface Trace {
  state: RunState;
  entries: Entry[];
  conversations: Conversation[];
}

export const blocksOf = ({ lines }: Conversation): Block[] =>
  lines.flatMap((line) => ("content" in line ? line.content : []));

function readConversation(role: Role, name: string, path: string): Conversation {
  const lines: TranscriptLine[] = [];
  replayLog(path, (record) => lines.push(transcriptLineSchema.parse(record)));
  return { role, name, path, lines };
}

export function readConversations(folder: RunFolder): Conversation[] {
  const namesIn = (part: string): string[] => unlessMissing(() => readdirSync(folder.file(part)).sort()) ?? [];
  const roleOf = (name: string): Role => (name === "lead" || name === "initializer" ? name : "worker");
  return [
    ...namesIn("agents").map((name) =>
      readConversation(roleOf(name), name, join(folder.agent(name), "transcript.jsonl")),
    ),
    ...namesIn("reviews").map((name) => readConversation("reviewer", name, folder.file("reviews", name))),
  ];
}

export function readTrace(folder: RunFolder): Trace {
  const entries: Entry[] = [];
  const { state } = replayJournal(folder, (entry) => entries.push(entry));
  return { state, entries, conversations: readConversations(folder) };
}
