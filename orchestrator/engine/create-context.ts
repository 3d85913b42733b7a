import { once } from "node:events";
import type { Repository } from "../../host/git/repository.ts";
import { loadOptional } from "../../host/optional-packages.ts";
import type { Sandboxes } from "../../project/environment/sandboxes.ts";
import { Interrupted } from "../../protocols/errors.ts";
import type { Progress } from "../../protocols/journal/events.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { clip } from "../../protocols/text/format.ts";
import { findFeature, type RunState } from "../../state/run-state.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import type { McpServers } from "../../workers/mcp/servers.ts";
import type { Connection } from "../../workers/models/anthropic.ts";
import type { Models } from "../../workers/models/models.ts";
import type { ModelRequest } from "../../workers/models/provider.ts";
import { connect, unpricedModels } from "../agents/models.ts";
import { budgetReached, featureCapReached } from "../decide/caps.ts";
import { type Guards, readGuards } from "../gate/guards.ts";
import type { RepositoryFacts } from "../lifecycle/inspect-repository.ts";
import { usersCommands } from "../workspaces/users-commands.ts";
import { Workspaces } from "../workspaces/workspaces.ts";
import { projectOf, type RunContext } from "./context.ts";

const MAX_LOGGED_COMMAND = 4000;

/** What a machine has for a run's jobs. */
export interface Resources {
  repository: Repository;
  folder: RunFolder;
  settings: Settings;
  facts: RepositoryFacts;
  sandboxes: Sandboxes;
  connection: Connection;
}

/** The run as its jobs reach it: the engine itself, or a link to it from another machine. */
export interface RunAccess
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

export function createContext(
  { repository, folder, settings, facts, sandboxes, connection }: Resources,
  access: RunAccess,
): RunContext {
  const { secrets, instructions, guidance, submodules, gitlinks } = facts;
  const { record, act, emit, inboxes, inBackground, halt, keepUp, machine, ending } = access;
  let models: Promise<Models> | undefined;
  let mcp: Promise<McpServers | undefined> | undefined;
  let guards: { key: string; value: Promise<Guards> } | undefined;

  function admit({ role, feature: id = "" }: ModelRequest): void {
    const { state } = access;
    // Work that was finished within a feature's caps is still reviewed.
    const feature = role === "reviewer" ? undefined : findFeature(state, id);
    if (budgetReached(state) || access.isLate() || (feature && featureCapReached(state, feature)))
      throw new Interrupted();
  }

  async function openModels(): Promise<Models> {
    const { models: wanted, hasWorkers } = access.uses();
    const { launch } = sandboxes;
    const opened = await connect(
      { settings, secrets, record, admit, connection, launch, wanted, hasWorked: access.state.requests > 0 },
      ending,
    );
    if (hasWorkers) await context.mcp();
    for (const text of await unpricedModels(settings, wanted)) record({ type: "notice", text });
    return opened;
  }

  async function startMcp(): Promise<McpServers | undefined> {
    if (Object.keys(settings.mcpServers ?? {}).length === 0) return undefined;
    const { McpServers } = await loadOptional(import("../../workers/mcp/servers.ts"), "@modelcontextprotocol/sdk");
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
      folder: access.worktrees,
      logs: folder.file("logs"),
      onProgress: access.onProgress,
      limits: settings,
      copied: settings.copy ?? [],
      state: () => access.state,
      // A machine's scripts are its owner's, who wrote none of the run's commands.
      usersCommands: async () => (machine ? "" : usersCommands(access.state, settings)),
      onNotice: (text) => record({ type: "notice", text: secrets.redact(text) }),
      onCommand: (by, command) =>
        record({ type: "ran", by, command: clip(secrets.redact(command), MAX_LOGGED_COMMAND) }),
    }),
    get state(): RunState {
      return access.state;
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
      const [project, { origin }] = [projectOf(context), access.state];
      const key = JSON.stringify([project, origin]);
      if (guards?.key !== key) guards = { key, value: readGuards(repository, origin, project) };
      return guards.value;
    },
  };
  return context;
}
