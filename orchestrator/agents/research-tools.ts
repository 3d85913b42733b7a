import { join } from "node:path";
import { digestOf } from "../../host/digest.ts";
import { sizeOf } from "../../host/files.ts";
import type { Runner } from "../../host/sandbox/runner.ts";
import { searchPast } from "../../state/memory-search.ts";
import { turnCap } from "../../workers/agent/hooks.ts";
import { EXPLORER_ROLE, explore } from "../../workers/roles/explorer.ts";
import { fileTools } from "../../workers/tools/files/index.ts";
import { recallTool } from "../../workers/tools/memory.ts";
import { showOutput } from "../../workers/tools/shell.ts";
import { skillTool } from "../../workers/tools/skills.ts";
import { type Tool, ToolError } from "../../workers/tools/tool.ts";
import type { RunContext, Scope } from "../engine/context.ts";
import { openAgent } from "./open.ts";

const EXPLORER_TURNS = 25;

interface Place {
  runner: Runner;
  readable: readonly string[];
  /** The agent's own. */
  folder: string;
  feature?: string;
}

/** An agent with a fresh context and only the tools that read, so it can start no other. */
function explorerTool(context: RunContext, scope: Scope, { folder, feature }: Place, tools: readonly Tool[]): Tool {
  return explore(async ({ question }) => {
    // Named after the call, so that a crash goes on with it and the same question later starts afresh.
    const path = join(folder, `explorer-${digestOf(question + callerSize(folder)).slice(0, 8)}.jsonl`);
    const agent = openAgent(context, scope, { role: "explorer", feature, path, prompt: EXPLORER_ROLE, tools });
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
export function researchTools(context: RunContext, scope: Scope, place: Place): Tool[] {
  const { repository, secrets, guidance, folder } = context;
  // An explorer gets its own, because what it reads is not shown to its caller.
  const files = (): Tool[] => fileTools(place.runner, place.readable, secrets);
  const search = recallTool(async ({ words }) => {
    const found = await searchPast(repository, words, folder.id);
    return secrets.redact(found.map(({ source, text }) => `[${source}] ${text}`).join("\n")) || "Nothing was found.";
  });
  return [
    ...files(),
    explorerTool(
      context,
      scope,
      place,
      files().filter(({ spec }) => ["read", "search"].includes(spec.name)),
    ),
    ...(guidance.skills.length > 0 ? [skillTool(guidance.skills)] : []),
    ...(guidance.hasPast ? [search] : []),
  ];
}
