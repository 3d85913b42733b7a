import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Interrupted } from "../protocols/errors.ts";
import type { Action, Event, RunEvent } from "../protocols/events.ts";
import type { Project } from "../protocols/plan.ts";
import type { Settings } from "../protocols/settings.ts";
import { clip } from "../protocols/text.ts";
import { Inboxes } from "../state/inbox.ts";
import type { Journal } from "../state/journal.ts";
import type { Repository } from "../state/repository.ts";
import type { RunFolder } from "../state/run-folder.ts";
import { findFeature, type RunState } from "../state/run-state.ts";
import type { McpServers } from "../workers/mcp/servers.ts";
import type { Connection } from "../workers/models/anthropic.ts";
import type { Models } from "../workers/models/models.ts";
import type { ModelRequest } from "../workers/models/provider.ts";
import { loadOptional } from "../workers/optional.ts";
import type { Sandboxes } from "../workers/sandbox/sandboxes.ts";
import { budgetReached, featureCapReached, timeReached } from "./caps.ts";
import { connect, modelsInUse, unpricedModels } from "./connect.ts";
import { projectOf, type RunContext } from "./context.ts";
import { Engine } from "./engine.ts";
import { type Guards, readGuards } from "./gate/guards.ts";
import { perform } from "./jobs/index.ts";
import { objection } from "./powers.ts";
import type { Survey } from "./survey.ts";
import { Workspaces } from "./workspaces.ts";

const MAX_LOGGED_COMMAND = 4000;

export interface Parts {
  repository: Repository;
  folder: RunFolder;
  journal: Journal;
  settings: Settings;
  survey: Survey;
  sandboxes: Sandboxes;
  connection: Connection;
  onEvent: (event: RunEvent) => void;
}

/** Joins a run's parts into the engine, and the context that its jobs see. */
export function wire({ repository, folder, journal, settings, survey, sandboxes, connection, onEvent }: Parts): {
  engine: Engine;
  context: RunContext;
} {
  const engine: Engine = new Engine({
    journal,
    onEntry: onEvent,
    perform: (job, scope) => perform(context, job, scope),
  });
  const record = (event: Event): void => engine.record(event);
  const { secrets, instructions, guidance, submodules, gitlinks } = survey;
  let models: Promise<Models> | undefined;
  let mcp: Promise<McpServers | undefined> | undefined;
  let guards: { project: Project; origin: string; value: Promise<Guards> } | undefined;

  function admit({ role, feature: id = "" }: ModelRequest): void {
    const { state } = engine;
    // Work that was finished within a feature's caps is still reviewed.
    const feature = role === "reviewer" ? undefined : findFeature(state, id);
    const isLate = !journal.hasSlept && timeReached(state, Date.now());
    if (budgetReached(state) || isLate || (feature && featureCapReached(state, feature))) throw new Interrupted();
  }

  async function openModels(): Promise<Models> {
    const { features, requests } = engine.state;
    const wanted = modelsInUse(
      settings,
      features.map(({ spec }) => spec),
    );
    const { launch } = sandboxes;
    const opened = await connect(
      { settings, secrets, record, admit, connection, launch, wanted, hasWorked: requests > 0 },
      engine.ending,
    );
    await context.mcp();
    for (const text of await unpricedModels(settings, wanted)) record({ type: "notice", text });
    return opened;
  }

  async function startMcp(): Promise<McpServers | undefined> {
    if (Object.keys(settings.mcpServers ?? {}).length === 0) return undefined;
    const { McpServers } = await loadOptional(import("../workers/mcp/servers.ts"), "@modelcontextprotocol/sdk");
    const servers = new McpServers(settings.mcpServers ?? {}, sandboxes.launch, secrets);
    engine.inBackground(async (ending) => {
      if (!ending.aborted) await once(ending, "abort");
      await servers.close();
    });
    await servers.start(engine.ending);
    return servers;
  }

  async function act(action: Action): Promise<string | undefined> {
    // A landing takes milliseconds, and must find the queue as it left it.
    while (engine.state.jobs.some(({ kind }) => kind === "land" || kind === "branch") && !engine.ending.aborted)
      await sleep(5);
    if (engine.ending.aborted) throw new Interrupted();
    const problem = objection(engine.state, action);
    if (!problem) record(action);
    return problem;
  }

  const context: RunContext = {
    repository,
    folder,
    settings,
    secrets,
    instructions,
    guidance,
    record,
    act,
    inboxes: new Inboxes(folder.inboxes),
    workspaces: new Workspaces({
      repository,
      sandboxes,
      submodules,
      gitlinks,
      folder: journal.state.header.worktrees,
      limits: settings,
      copied: settings.copy ?? [],
      onCommand: (by, command) =>
        record({ type: "ran", by, command: clip(secrets.redact(command), MAX_LOGGED_COMMAND) }),
    }),
    get state(): RunState {
      return engine.state;
    },
    models(): Promise<Models> {
      models ??= openModels();
      return models;
    },
    mcp(): Promise<McpServers | undefined> {
      mcp ??= startMcp();
      return mcp;
    },
    guards(): Promise<Guards> {
      const [project, { origin }] = [projectOf(context), engine.state];
      if (guards?.project !== project || guards.origin !== origin)
        guards = { project, origin, value: readGuards(repository, origin, project) };
      return guards.value;
    },
    emit: (activity) => onEvent({ ...activity, at: Date.now() }),
    inBackground: (work) => engine.inBackground(work),
    halt: (error) => engine.halt(error),
  };
  return { engine, context };
}
