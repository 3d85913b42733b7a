import { join } from "node:path";
import { digestOf } from "../../host/digest.ts";
import { sizeOf } from "../../host/files/fs.ts";
import type { CommandRunner } from "../../host/sandbox/command-runner.ts";
import { searchPast } from "../../state/memory-search.ts";
import { turnCap } from "../../workers/agent/hooks.ts";
import type { Signals } from "../../workers/models/models.ts";
import { EXPLORER_ROLE, explore } from "../../workers/roles/explorer.ts";
import { showOutput } from "../../workers/tools/bash.ts";
import { fileTools } from "../../workers/tools/files/write-edit.ts";
import { recallTool } from "../../workers/tools/memory.ts";
import { skillTool } from "../../workers/tools/skill.ts";
import { type Tool, ToolError } from "../../workers/tools/tool.ts";
import type { RunStore } from "../engine/context.ts";
import type { Agents } from "./open.ts";

const EXPLORER_TURNS = 25;

interface Place {
  runner: CommandRunner;
  readable: readonly string[];
  /** The agent's own. */
  folder: string;
  feature?: string;
}

/** An agent with a fresh context and only the tools that read, so it can start no other. */
function explorerTool(agents: Agents, signals: Signals, { folder, feature }: Place, tools: readonly Tool[]): Tool {
  return explore(async ({ question }) => {
    // Named after the call, so that a crash goes on with it and the same question later starts afresh.
    const path = join(folder, `explorer-${digestOf(question + callerSize(folder)).slice(0, 8)}.jsonl`);
    const agent = agents.open(signals, { role: "explorer", feature, path, prompt: EXPLORER_ROLE, tools });
    const { transcript } = agent;
    if (transcript.turns.length === 0) transcript.assign(question);
    const ending = await agent.run([
      turnCap(transcript, () => EXPLORER_TURNS - transcript.replies, "It ran out of turns."),
    ]);
    if (ending.kind === "replied") return showOutput(ending.text, folder);
    throw new ToolError("no_answer", "The helper came to no conclusion.", "Ask something narrower, or look yourself.");
  });
}

const callerSize = (folder: string): number => sizeOf(join(folder, "transcript.jsonl"));

/** What a worker or the initializer finds things out with, and edits with. A tool that could find nothing is left out. */
export function codingTools(
  { repository, secrets, folder }: RunStore,
  agents: Agents,
  signals: Signals,
  place: Place,
): Tool[] {
  const { guidance } = agents;
  // An explorer gets its own, because what it reads is not shown to its caller.
  const files = (): Tool[] => fileTools(place.runner, place.readable, secrets);
  const search = recallTool(async ({ words }) => {
    const found = await searchPast(repository, words, folder.id);
    return secrets.redact(found.map(({ source, text }) => `[${source}] ${text}`).join("\n")) || "Nothing was found.";
  });
  return [
    ...files(),
    explorerTool(
      agents,
      signals,
      place,
      files().filter(({ spec }) => ["read", "search"].includes(spec.name)),
    ),
    ...(guidance.skills.length > 0 ? [skillTool(guidance.skills)] : []),
    ...(guidance.hasPast ? [search] : []),
  ];
}
