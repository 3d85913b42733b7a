import type { Role } from "../protocols/settings.ts";
import { count } from "../protocols/text.ts";
import { Transcript } from "../state/transcript.ts";
import { askModel } from "../workers/agent/conversation.ts";
import { type Mailbox, repetitionGuard } from "../workers/agent/hooks.ts";
import { type Ending, type Hook, runAgent } from "../workers/agent/loop.ts";
import { systemPrompt } from "../workers/roles/prompt.ts";
import type { Tool } from "../workers/tools/tool.ts";
import type { RunContext, Scope } from "./context.ts";

export interface AgentSpec<Result> {
  role: Exclude<Role, "summarizer">;
  feature?: string;
  model?: string;
  /** The transcript's file. If it exists, the agent goes on from there. */
  path: string;
  prompt: string;
  /** What the agent is told about this run, after the stable layers. */
  about?: string;
  tools: readonly Tool<Result>[];
}

export interface OpenAgent<Result> {
  transcript: Transcript;
  run(hooks: readonly Hook[]): Promise<Ending<Result>>;
}

/** Wires an agent of any role to the run's models and event stream. */
export function openAgent<Result>(context: RunContext, scope: Scope, spec: AgentSpec<Result>): OpenAgent<Result> {
  const { role, feature, tools, model = context.settings.models[role] } = spec;
  const { prompts, playbook } = context.guidance;
  const system = systemPrompt(prompts[role] ?? spec.prompt, context.instructions, playbook, spec.about);
  const transcript = new Transcript(spec.path, { system, tools: tools.map((tool) => tool.spec) });
  if (transcript.wasTorn)
    context.record({ type: "notice", text: `The last line of ${spec.path} was cut short by a crash, and is dropped.` });
  const heedRecall = (): undefined => void scope.recall.throwIfAborted();
  return {
    transcript,
    run: (hooks) =>
      runAgent({
        transcript,
        tools,
        hooks: [heedRecall, repetitionGuard(transcript), ...hooks],
        ask: async () => askModel({ role, feature, model, transcript, models: await context.models(), signals: scope }),
        emit: (activity) => context.emit({ ...activity, role, feature }),
      }),
  };
}

/** Runs an agent that must end with a tool call, and reminds it when it does not. */
export async function runToFinish<Result>(
  agent: OpenAgent<Result>,
  hooks: readonly Hook[],
  reminder: string,
): Promise<Ending<Result>> {
  let ending = await agent.run(hooks);
  for (let reminders = 0; ending.kind === "replied" && reminders < 2; reminders++) {
    agent.transcript.say(reminder);
    ending = await agent.run(hooks);
  }
  return ending;
}

export const mailboxOf = (context: RunContext, name: string): Mailbox => ({
  name,
  inboxes: context.inboxes,
  onDamage: (lines) =>
    context.record({ type: "notice", text: `${count(lines, "line")} of ${name}'s inbox could not be read.` }),
});
