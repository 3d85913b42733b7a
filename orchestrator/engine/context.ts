import type { Defer } from "../../host/defer.ts";
import type { Repository } from "../../host/git/repository.ts";
import type { Secrets } from "../../host/secrets.ts";
import type { Job } from "../../protocols/journal/decisions.ts";
import type { Action, Event, JobResult } from "../../protocols/journal/events.ts";
import type { Saved } from "../../protocols/journal/evidence.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import type { Inboxes } from "../../state/inbox.ts";
import type { RunState } from "../../state/run-state.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import type { Signals } from "../../workers/models/models.ts";
import type { Agents } from "../agents/open.ts";
import type { Gate } from "../gate/index.ts";
import type { KnownResults } from "../gate/input.ts";
import type { Workspaces } from "../workspaces/workspaces.ts";

/** The run's state, and the ways to add to it. On another machine they lead back to the coordinator. */
export interface LiveRun {
  readonly state: RunState;
  readonly inboxes: Pick<Inboxes, "send" | "read" | "markDelivered">;
  record(event: Event): void;
  /** Records the action, or resolves to the reason why it is not allowed. */
  act(action: Action): Promise<string | undefined>;
}

/** Where a run's commits and files go, and the secrets that must stay out of them. */
export interface RunStore {
  readonly repository: Repository;
  readonly folder: RunFolder;
  readonly secrets: Secrets;
}

/** All that a job may use. What it calls should take only the parts that it needs. */
export interface RunContext extends LiveRun, RunStore {
  readonly settings: Settings;
  readonly workspaces: Workspaces;
  readonly agents: Agents;
  readonly gate: Gate;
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
  defer: Defer;
  /** Pauses the whole run. */
  halt(error: unknown): void;
  /** On another machine a worker calls this before each model call: its work goes to the coordinator, and mail and spend come back. */
  keepUp?(worker: string, save: () => Promise<Checkpoint | undefined>): Promise<void>;
}

type WithoutJob<Result> = Result extends unknown ? Omit<Result, "job"> : never;
export type Finish = WithoutJob<JobResult>;

export type Perform<Kind extends Job["kind"]> = (
  context: RunContext,
  job: Extract<Job, { kind: Kind }>,
  scope: Scope,
) => Promise<Finish>;

/** The results to compare with as they are now, with the tip and the flaky tests as they come to be during a long job. */
export const knownTo = (run: LiveRun): KnownResults => ({
  baseline: run.state.baseline,
  reference: run.state.reference,
  get tip(): string {
    return run.state.tip;
  },
  get flaky(): readonly string[] {
    return run.state.flaky;
  },
});
