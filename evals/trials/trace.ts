import { replayLog } from "../../host/files/jsonl.ts";
import { conversationsOf } from "../../orchestrator/report/traces.ts";
import type { Entry } from "../../protocols/journal/events.ts";
import type { Role } from "../../protocols/settings/settings.ts";
import { type Block, type TranscriptLine, transcriptLineSchema } from "../../protocols/transcript.ts";
import { replayJournal } from "../../state/journal.ts";
import type { RunState } from "../../state/run-state.ts";
import type { RunFolder } from "../../state/runs/folder.ts";

interface AgentTrace {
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
  conversations: AgentTrace[];
}

export const blocksOf = ({ lines }: AgentTrace): Block[] =>
  lines.flatMap((line) => (line.type === "user" || line.type === "assistant" ? line.content : []));

function readConversation([name, path]: [string, string]): AgentTrace {
  const lines: TranscriptLine[] = [];
  replayLog(path, (record) => lines.push(transcriptLineSchema.parse(record)));
  return { role: roleOf(name), name, path, lines };
}

function roleOf(name: string): Role {
  if (name === "lead" || name === "initializer") return name;
  return name.startsWith("reviews/") ? "reviewer" : name.includes("/") ? "explorer" : "worker";
}

export function readConversations(folder: RunFolder): AgentTrace[] {
  const all = [...conversationsOf(folder)].map(readConversation);
  // The winner of a race goes on in a copy of its transcript, which must not count twice.
  const firstReply = ({ lines }: AgentTrace): string => JSON.stringify(lines.find(({ type }) => type === "assistant"));
  const isCopied = (entrant: AgentTrace): boolean =>
    /\+\d+$/.test(entrant.name) &&
    all.some((other) => other.name === entrant.name.split("+")[0] && firstReply(other) === firstReply(entrant));
  return all.filter((conversation) => !isCopied(conversation));
}

export function readTrace(folder: RunFolder): Trace {
  const entries: Entry[] = [];
  const { state } = replayJournal(folder, (entry) => entries.push(entry));
  return { state, entries, conversations: readConversations(folder) };
}
