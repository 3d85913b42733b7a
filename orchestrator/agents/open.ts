import { once } from "node:events";
import { loadOptional } from "../../host/optional-packages.ts";
import { Interrupted } from "../../protocols/errors.ts";
import { notice } from "../../protocols/journal/events.ts";
import type { Role } from "../../protocols/settings/settings.ts";
import type { Block } from "../../protocols/transcript.ts";
import { budgetReached, featureCapReached } from "../../state/caps.ts";
import { findFeature } from "../../state/run-state.ts";
import { Transcript } from "../../state/transcript.ts";
import { askModel } from "../../workers/agent/conversation.ts";
import { repetitionGuard } from "../../workers/agent/hooks.ts";
import { type Ending, type Hook, runAgent } from "../../workers/agent/loop.ts";
import type { McpServers } from "../../workers/mcp/servers.ts";
import type { Models, Signals } from "../../workers/models/models.ts";
import type { ModelRequest } from "../../workers/models/provider.ts";
import { systemPrompt } from "../../workers/roles/prompt.ts";
import type { Tool } from "../../workers/tools/tool.ts";
import type { Resources, RunAccess } from "../engine/create-context.ts";
import type { Guidance } from "./guidance.ts";
import { connect, unpricedModels } from "./models.ts";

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

/** Opens a run's agents, and connects to their models and MCP servers when one first needs them. */
export class Agents {
  readonly guidance: Guidance;
  readonly #resources: Resources;
  readonly #run: RunAccess;
  #models: Promise<Models> | undefined;
  #mcp: Promise<McpServers | undefined> | undefined;

  constructor(resources: Resources, run: RunAccess) {
    this.guidance = resources.facts.guidance;
    this.#resources = resources;
    this.#run = run;
  }

  /** Resolves once the API has been seen to work. */
  models(): Promise<Models> {
    this.#models ??= this.#connect();
    return this.#models;
  }

  /** Resolves once the servers of the settings, if there are any, have listed their tools. */
  mcp(): Promise<McpServers | undefined> {
    this.#mcp ??= this.#startMcp();
    return this.#mcp;
  }

  /** Wires an agent of any role to the run's models and event stream. */
  open<Result>(signals: Signals, spec: AgentSpec<Result>): OpenAgent<Result> {
    const { settings, facts } = this.#resources;
    const { record, emit } = this.#run;
    const { role, feature, tools, model = settings.models[role] } = spec;
    const { prompts, playbook } = this.guidance;
    const system = systemPrompt(
      (!spec.isOwnPrompt && prompts[role]) || spec.prompt,
      facts.instructions,
      playbook,
      spec.about,
    );
    const transcript = new Transcript(spec.path, { system, tools: tools.map((tool) => tool.spec) });
    if (transcript.wasTorn) record(notice(`The last line of ${spec.path} was cut short by a crash, and is dropped.`));
    const heedStop = (): undefined => void signals.stop.throwIfAborted();
    let models: Models | undefined;
    function exchange(): { exchange: [Block[], Block[]] } | undefined {
      const [asked = [], replied = []] = transcript.turns.slice(-2).map(({ content }) => content);
      return settings.traceContent ? { exchange: [asked, replied] } : undefined;
    }
    return {
      transcript,
      run: (hooks, goesOn) =>
        runAgent({
          transcript,
          tools,
          hooks: [heedStop, repetitionGuard(transcript), ...hooks],
          ask: async () => {
            models ??= await this.models();
            emit({ type: "turn_start", role, feature });
            return askModel({ role, feature, model, transcript, models, signals });
          },
          goesOn,
          emit: (activity) => emit({ ...activity, role, feature, ...(activity.type === "turn_end" && exchange()) }),
        }).finally(() => models?.end(spec.path)),
    };
  }

  async #connect(): Promise<Models> {
    const { settings, facts, sandboxes, connection } = this.#resources;
    const run = this.#run;
    const { record } = run;
    function admit({ role, feature: id = "" }: ModelRequest): void {
      const { state } = run;
      // Work that was finished within a feature's caps is still reviewed.
      const feature = role === "reviewer" ? undefined : findFeature(state, id);
      if (budgetReached(state) || run.isLate() || (feature && featureCapReached(state, feature)))
        throw new Interrupted();
    }
    const { models: wanted, hasWorkers } = run.uses();
    const options = { settings, secrets: facts.secrets, record, admit, connection, launch: sandboxes.launch, wanted };
    const models = await connect({ ...options, hasWorked: run.state.requests > 0 }, run.ending);
    if (hasWorkers) await this.mcp();
    for (const text of await unpricedModels(settings, wanted)) record(notice(text));
    return models;
  }

  async #startMcp(): Promise<McpServers | undefined> {
    const { settings, facts, sandboxes } = this.#resources;
    const { ending, inBackground } = this.#run;
    if (Object.keys(settings.mcpServers ?? {}).length === 0) return undefined;
    const { McpServers } = await loadOptional(import("../../workers/mcp/servers.ts"), "@modelcontextprotocol/sdk");
    const servers = new McpServers(settings.mcpServers ?? {}, sandboxes.launch, facts.secrets);
    inBackground(async () => {
      if (!ending.aborted) await once(ending, "abort");
      await servers.close();
    });
    await servers.start(ending);
    return servers;
  }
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
