import type { ProgramSpec } from "../../project/environment/outside-programs.ts";
import type { Settings } from "../../protocols/settings/settings.ts";

const KNOWN = new Map([
  [
    "claude",
    {
      command: "claude-agent-acp",
      owned: ["~/.claude", "~/.claude.json"],
      from: "@agentclientprotocol/claude-agent-acp",
    },
  ],
  ["codex", { command: "codex-acp", owned: ["~/.codex"], from: "@agentclientprotocol/codex-acp" }],
  ["gemini", { command: "gemini --acp", owned: ["~/.gemini"], from: "@google/gemini-cli" }],
]);

/** A name that is not known is a command line. It gets keys and a log-in only if it is the one that the user gave for the run. */
export function programOf(agent: string, settings: Settings): Required<Omit<ProgramSpec, "env">> & { from?: string } {
  const { command = agent, owned = [], from } = KNOWN.get(agent) ?? {};
  const { agentLogin = [], agentEnv = [] } = settings;
  const isGiven = agent === settings.agent;
  return { command, from, owned: isGiven ? [...owned, ...agentLogin] : owned, passed: isGiven || from ? agentEnv : [] };
}
