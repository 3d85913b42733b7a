import type { Repository } from "../../host/git/repository.ts";
import type { Secrets } from "../../host/secrets.ts";
import type { Job } from "../../protocols/journal/commands.ts";
import type { Action, Activity, Event, JobResult } from "../../protocols/journal/events.ts";
import type { Saved } from "../../protocols/journal/evidence.ts";
import type { Project } from "../../protocols/plan/plan.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import type { Inboxes } from "../../state/inbox.ts";
import type { RunState } from "../../state/run-state.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import type { McpServers } from "../../workers/mcp/servers.ts";
import type { Models, Signals } from "../../workers/models/models.ts";
import type { Guidance } from "../agents/guidance.ts";
import type { Guards } from "../gate/guards.ts";
import type { Workspaces } from "../workspaces/workspaces.ts";

/** What a job may use. */
export interface RunContext {
  readonly repository: Repository;
  readonly folder: RunFolder;
  readonly settings: Settings;
  readonly secrets: Secrets;
  readonly inboxes: Pick<Inboxes, "send" | "read" | "markDelivered">;
  readonly workspaces: Workspaces;
  /** The project's AGENTS.md or CLAUDE.md. */
  readonly instructions: string | undefined;
  readonly guidance: Guidance;
  readonly state: RunState;
  /** Resolves once the API has been seen to work. */
  models(): Promise<Models>;
  /** Resolves once the servers of the settings, if there are any, have listed their tools. */
  mcp(): Promise<McpServers | undefined>;
  guards(): Promise<Guards>;
  record(event: Event): void;
  emit(activity: Activity): void;
  /** Records the action, or resolves to the reason why it is not allowed. */
  act(action: Action): Promise<string | undefined>;
  /** Work that may fail unnoticed. It is stopped and waited for when the run ends. */
  inBackground(work: (signal: AbortSignal) => Promise<unknown>): void;
  /** Pauses the whole run. */
  halt(error: unknown): void;
  /** Its name, on a machine that serves a queue. */
  readonly machine?: string;
  /** There a worker calls this before each model call: its work goes to the coordinator, and mail and spend come back. */
  keepUp?(worker: string, save: () => Promise<Checkpoint | undefined>): Promise<void>;
}

export interface Checkpoint {
  saved: Saved;
  /** The same for the same edits. */
  digest: string;
}

/** One job's lifetime. */
export interface Scope extends Signals {
  readonly id: number;
  /** Runs once the job's result is in the journal. */
  defer(release: () => void): void;
}

type WithoutJob<Result> = Result extends unknown ? Omit<Result, "job"> : never;
export type Finish = WithoutJob<JobResult>;

export type Perform<Kind extends Job["kind"]> = (
  context: RunContext,
  job: Extract<Job, { kind: Kind }>,
  scope: Scope,
) => Promise<Finish>;

export function projectOf({ state }: RunContext): Project {
  if (!state.project) throw new Error("The run has no plan yet.");
  return state.project;
}
