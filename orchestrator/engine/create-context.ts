import type { Repository } from "../../host/git/repository.ts";
import type { Sandboxes } from "../../project/environment/sandboxes.ts";
import { type Activity, notice, type Progress } from "../../protocols/journal/events.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { clip } from "../../protocols/text.ts";
import type { RunState } from "../../state/run-state.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import { planOf } from "../../state/runs/plan-files.ts";
import type { Connection } from "../../workers/models/anthropic.ts";
import { Agents } from "../agents/open.ts";
import { Gate } from "../gate/index.ts";
import type { RepositoryFacts } from "../lifecycle/inspect-repository.ts";
import { usersCommands } from "../workspaces/users-commands.ts";
import { Workspaces } from "../workspaces/workspaces.ts";
import type { LiveRun, RunContext } from "./context.ts";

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

/** The run as a machine reaches it: through the engine itself, or through the queue. */
export interface RunAccess extends LiveRun {
  /** The machine's name, if it serves a queue. */
  machine?: string;
  /** The folder for worktrees. */
  worktrees: string;
  /** Aborted when the run ends. */
  ending: AbortSignal;
  emit(activity: Activity): void;
  onProgress?: (progress: Progress) => void;
  /** Work that may fail unnoticed. It is stopped and waited for when the run ends. */
  inBackground(work: (signal: AbortSignal) => Promise<unknown>): void;
  isLate(): boolean;
  /** The models that are asked from here, and whether workers are among those who ask. */
  uses(): { models: string[]; hasWorkers: boolean };
}

export function createContext(resources: Resources, access: RunAccess): RunContext {
  const { repository, folder, settings, facts } = resources;
  const { record, act, inboxes, machine, inBackground, onProgress } = access;
  const { secrets } = facts;
  const workspaces = new Workspaces({
    ...resources,
    worktrees: access.worktrees,
    state: () => access.state,
    inBackground,
    onProgress,
    // A machine's scripts are its owner's, who wrote none of the run's commands.
    usersCommands: async () => {
      const { state } = access;
      return machine ? "" : usersCommands(state.header.source, planOf(state), state.flags, settings);
    },
    onNotice: (text) => record(notice(secrets.redact(text))),
    onCommand: (by, command) => record({ type: "ran", by, command: clip(secrets.redact(command), MAX_LOGGED_COMMAND) }),
  });
  return {
    repository,
    folder,
    secrets,
    settings,
    inboxes,
    record,
    act,
    workspaces,
    agents: new Agents(resources, access),
    gate: new Gate({ repository, folder, settings, secrets, workspaces, machine }, () => access.state),
    get state(): RunState {
      return access.state;
    },
  };
}
