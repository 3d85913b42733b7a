import type { Role } from "../../protocols/settings/settings.ts";
import { count } from "../../protocols/text/format.ts";
import type { Block } from "../../protocols/transcript.ts";
import { Transcript } from "../../state/transcript.ts";
import { askModel } from "../../workers/agent/conversation.ts";
import { type Mailbox, repetitionGuard } from "../../workers/agent/hooks.ts";
import { type Ending, type Hook, runAgent } from "../../workers/agent/loop.ts";
import type { Models } from "../../workers/models/models.ts";
import { systemPrompt } from "../../workers/roles/prompt.ts";
import type { Tool } from "../../workers/tools/tool.ts";
import type { RunContext, Scope } from "../engine/context.ts";

const MAX_REMINDERS = 2;

export interface AgentSpec<Result> {
  role: Exclude<Role, "summarizer">;
  feature?: string;
  model?: string;
  /** The transcript's file. If it exists, the agent goes on from there. */
  path: string;
  prompt: string;
  /** Its task is not the role's usual one, so the user's prompt for the role does not apply. */
  isOwnPrompt?: boolean;
  /** What the agent is told about this run, after the stable layers. */
  about?: string;
  tools: readonly Tool<Result>[];
}

export interface OpenAgent<Result> {
  transcript: Transcript;
  run(hooks: readonly Hook[], goesOn?: () => Promise<boolean>): Promise<Ending<Result>>;
}

/** Wires an agent of any role to the run's models and event stream. */
export function openAgent<Result>(context: RunContext, scope: Scope, spec: AgentSpec<Result>): OpenAgent<Result> {
  const { role, feature, tools, model = context.settings.models[role] } = spec;
  const { prompts, playbook } = context.guidance;
  const system = systemPrompt(
    (!spec.isOwnPrompt && prompts[role]) || spec.prompt,
    context.instructions,
    playbook,
    spec.about,
  );
  const transcript = new Transcript(spec.path, { system, tools: tools.map((tool) => tool.spec) });
  if (transcript.wasTorn)
    context.record({ type: "notice", text: `The last line of ${spec.path} was cut short by a crash, and is dropped.` });
  const heedStop = (): undefined => void scope.stop.throwIfAborted();
  let models: Models | undefined;
  async function ask(): ReturnType<typeof askModel> {
    models ??= await context.models();
    context.emit({ type: "turn_start", role, feature });
    return askModel({ role, feature, model, transcript, models, signals: scope });
  }
  function exchange(): { exchange: [Block[], Block[]] } | undefined {
    const [asked = [], replied = []] = transcript.turns.slice(-2).map(({ content }) => content);
    return context.settings.traceContent ? { exchange: [asked, replied] } : undefined;
  }
  return {
    transcript,
    run: (hooks, goesOn) =>
      runAgent({
        transcript,
        tools,
        hooks: [heedStop, repetitionGuard(transcript), ...hooks],
        ask,
        goesOn,
        emit: (activity) =>
          context.emit({ ...activity, role, feature, ...(activity.type === "turn_end" && exchange()) }),
      }).finally(() => models?.end(spec.path)),
  };
}

/** Runs an agent that must end with a tool call, and reminds it when it does not. */
export function runToFinish<Result>(
  agent: OpenAgent<Result>,
  hooks: readonly Hook[],
  reminder: string,
): Promise<Ending<Result>> {
  let reminders = 0;
  return agent.run(hooks, async () => {
    if (++reminders <= MAX_REMINDERS) agent.transcript.say(reminder);
    return reminders <= MAX_REMINDERS;
  });
}

export const mailboxOf = (context: RunContext, name: string): Mailbox => ({
  name,
  inboxes: context.inboxes,
  onDamage: (lines) =>
    context.record({ type: "notice", text: `${count(lines, "line")} of ${name}'s inbox could not be read.` }),
});

/** The human has been told that the agent will read their message, so it may not finish before it has. */
export const isWrittenTo = ({ inboxes }: RunContext, name: string, cursor = 0): boolean =>
  inboxes.read(name, cursor).messages.some(({ from_agent }) => from_agent === "human");
