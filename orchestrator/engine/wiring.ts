import { setTimeout as sleep } from "node:timers/promises";
import { Interrupted } from "../../protocols/errors.ts";
import type { Job } from "../../protocols/journal/decisions.ts";
import type { Action, RunEvent } from "../../protocols/journal/events.ts";
import { timeReached } from "../../state/caps.ts";
import { Inboxes } from "../../state/inbox.ts";
import type { Journal } from "../../state/journal.ts";
import { objection } from "../../state/reduce/actions.ts";
import type { RunState } from "../../state/run-state.ts";
import { ActivityLog } from "../../state/runs/activity-log.ts";
import { modelsInUse } from "../agents/models.ts";
import { perform } from "../jobs/index.ts";
import type { Finish, RunContext, Scope } from "./context.ts";
import { createContext, type Resources, type RunAccess } from "./create-context.ts";
import { Engine } from "./engine.ts";

/** The run as the process that owns it reaches it. */
export type LocalAccess = RunAccess & Pick<Scope, "halt">;

export interface Parts extends Resources {
  journal: Journal;
  onEvent: (event: RunEvent) => void;
  /** Takes the jobs that go to other machines. */
  sendAway?: (job: Job, scope: Scope) => Promise<Finish> | undefined;
}

/** Joins a run's parts into the engine, and the context that its jobs see. */
export function wire({ journal, onEvent: consume, sendAway, ...resources }: Parts): {
  engine: Engine;
  access: LocalAccess;
  context: RunContext;
} {
  const activityLog = new ActivityLog(resources.folder);
  function onEvent(event: RunEvent): void {
    activityLog.note(event);
    consume(event);
  }
  const engine: Engine = new Engine({
    journal,
    onEntry: onEvent,
    perform: (job, scope) => sendAway?.(job, scope) ?? perform(context, job, scope),
  });

  async function act(action: Action): Promise<string | undefined> {
    // A landing takes milliseconds, and must find the queue as it left it.
    while (engine.state.jobs.some(({ kind }) => kind === "land" || kind === "branch") && !engine.ending.aborted)
      await sleep(5);
    if (engine.ending.aborted) throw new Interrupted();
    const problem = objection(engine.state, action);
    if (!problem) engine.record(action);
    return problem;
  }

  function uses(): { models: string[]; hasWorkers: boolean } {
    const { features, limits } = engine.state;
    const { initializer, reviewer, lead } = resources.settings.models;
    const models = limits.queued
      ? [...new Set([initializer, reviewer, lead])]
      : modelsInUse(
          resources.settings,
          features.map(({ spec }) => spec),
        );
    return { models, hasWorkers: !limits.queued };
  }

  const access: LocalAccess = {
    get state(): RunState {
      return engine.state;
    },
    worktrees: journal.state.header.worktrees,
    inboxes: new Inboxes(resources.folder.inboxes),
    ending: engine.ending,
    act,
    uses,
    isLate: () => !journal.hasSlept && timeReached(engine.state, Date.now()) !== undefined,
    record: (event) => engine.record(event),
    emit: (activity) => onEvent({ ...activity, at: Date.now() }),
    onProgress: (progress) => onEvent({ ...progress, at: Date.now() }),
    inBackground: (work) => engine.inBackground(work),
    halt: (error) => engine.halt(error),
  };
  const context = createContext(resources, access);
  return { engine, access, context };
}
