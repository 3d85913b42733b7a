import { once } from "node:events";
import { Interrupted } from "../protocols/errors.ts";
import type { Progress } from "../protocols/events.ts";
import type { Settings } from "../protocols/settings.ts";
import { clip } from "../protocols/text.ts";
import type { Repository } from "../state/repository.ts";
import type { RunFolder } from "../state/run-folder.ts";
import { findFeature, type RunState } from "../state/run-state.ts";
import type { McpServers } from "../workers/mcp/servers.ts";
import type { Connection } from "../workers/models/anthropic.ts";
import type { Models } from "../workers/models/models.ts";
import type { ModelRequest } from "../workers/models/provider.ts";
import { loadOptional } from "../workers/optional.ts";
import type { Sandboxes } from "../workers/sandbox/sandboxes.ts";
import { budgetReached, featureCapReached } from "./caps.ts";
import { connect, unpricedModels } from "./connect.ts";
import { projectOf, type RunContext } from "./context.ts";
import { type Guards, readGuards } from "./gate/guards.ts";
import type { Survey } from "./survey.ts";
import { usersCommands } from "./users-commands.ts";
import { Workspaces } from "./workspaces.ts";

const MAX_LOGGED_COMMAND = 4000;

/** What a machine has for a run's jobs. */
export interface Kit {
  repository: Repository;
  folder: RunFolder;
  settings: Settings;
  survey: Survey;
  sandboxes: Sandboxes;
  connection: Connection;
}

/** The run as its jobs reach it: the engine itself, or a link to it from another machine. */
export interface Hub
  extends Pick<
    RunContext,
    "state" | "record" | "act" | "emit" | "inboxes" | "inBackground" | "halt" | "keepUp" | "machine"
  > {
  /** The folder for worktrees. */
  worktrees: string;
  ending: AbortSignal;
  isLate(): boolean;
  onProgress?: (progress: Progress) => void;
  /** The models that are asked from here, and whether workers are among those who ask. */
  uses(): { models: string[]; hasWorkers: boolean };
}

export function equip({ repository, folder, settings, survey, sandboxes, connection }: Kit, hub: Hub): RunContext {
  const { secrets, instructions, guidance, submodules, gitlinks } = survey;
  const { record, act, emit, inboxes, inBackground, halt, keepUp, machine, ending } = hub;
  let models: Promise<Models> | undefined;
  let mcp: Promise<McpServers | undefined> | undefined;
  let guards: { key: string; value: Promise<Guards> } | undefined;

  function admit({ role, feature: id = "" }: ModelRequest): void {
    const { state } = hub;
    // Work that was finished within a feature's caps is still reviewed.
    const feature = role === "reviewer" ? undefined : findFeature(state, id);
    if (budgetReached(state) || hub.isLate() || (feature && featureCapReached(state, feature))) throw new Interrupted();
  }

  async function openModels(): Promise<Models> {
    const { models: wanted, hasWorkers } = hub.uses();
    const { launch } = sandboxes;
    const opened = await connect(
      { settings, secrets, record, admit, connection, launch, wanted, hasWorked: hub.state.requests > 0 },
      ending,
    );
    if (hasWorkers) await context.mcp();
    for (const text of await unpricedModels(settings, wanted)) record({ type: "notice", text });
    return opened;
  }

  async function startMcp(): Promise<McpServers | undefined> {
    if (Object.keys(settings.mcpServers ?? {}).length === 0) return undefined;
    const { McpServers } = await loadOptional(import("../workers/mcp/servers.ts"), "@modelcontextprotocol/sdk");
    const servers = new McpServers(settings.mcpServers ?? {}, sandboxes.launch, secrets);
    inBackground(async () => {
      if (!ending.aborted) await once(ending, "abort");
      await servers.close();
    });
    await servers.start(ending);
    return servers;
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
    emit,
    inboxes,
    inBackground,
    halt,
    keepUp,
    machine,
    workspaces: new Workspaces({
      repository,
      sandboxes,
      submodules,
      gitlinks,
      folder: hub.worktrees,
      logs: folder.file("logs"),
      onProgress: hub.onProgress,
      limits: settings,
      copied: settings.copy ?? [],
      state: () => hub.state,
      // A machine's scripts are its owner's, who wrote none of the run's commands.
      usersCommands: async () => (machine ? "" : usersCommands(hub.state, settings)),
      onNotice: (text) => record({ type: "notice", text: secrets.redact(text) }),
      onCommand: (by, command) =>
        record({ type: "ran", by, command: clip(secrets.redact(command), MAX_LOGGED_COMMAND) }),
    }),
    get state(): RunState {
      return hub.state;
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
      const [project, { origin }] = [projectOf(context), hub.state];
      const key = JSON.stringify([project, origin]);
      if (guards?.key !== key) guards = { key, value: readGuards(repository, origin, project) };
      return guards.value;
    },
  };
  return context;
}
