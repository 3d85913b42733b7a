import { AsyncLocalStorage } from "node:async_hooks";
import { mkdirSync, rmSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import pLimit from "p-limit";
import { withDefer } from "../../../host/defer.ts";
import type { Repository } from "../../../host/git/repository.ts";
import type { Confinement } from "../../../host/sandbox/policy.ts";
import { removeWorktrees, workFolder } from "../../../host/worktrees/registry.ts";
import { Sandboxes } from "../../../project/environment/sandboxes.ts";
import { Interrupted } from "../../../protocols/errors.ts";
import { resolveSettings, type SettingsInput, settingsInputSchema } from "../../../protocols/settings/settings.ts";
import { Inboxes } from "../../../state/inbox.ts";
import type { RunState } from "../../../state/run-state.ts";
import { RunFolder } from "../../../state/runs/folder.ts";
import type { Connection } from "../../../workers/models/anthropic.ts";
import type { RunContext } from "../../engine/context.ts";
import { createContext, type Resources, type RunAccess } from "../../engine/create-context.ts";
import { inspectRepository } from "../../lifecycle/inspect-repository.ts";
import type { GitRemote } from "../git-remote.ts";
import { type JobPayload, SHARED_SETTINGS, workersOf } from "../job-payload.ts";
import type { JobChannel } from "./job-channel.ts";
import { JobExecution } from "./job-execution.ts";

/** What a machine's owner has decided. Nothing from the queue changes it. */
export interface Host {
  name: string;
  folder: string;
  settings: SettingsInput;
  confinement: Confinement;
  connection: Connection;
}

export const replicasFolder = (repository: Repository): string => join(workFolder(repository), "sites");

/** Worktrees, models and sandboxes are shared by a replica's jobs, and each use of them reports to the job that made it. */
const executions = new AsyncLocalStorage<JobExecution>();

function current(): JobExecution {
  const execution = executions.getStore();
  if (!execution) throw new Interrupted();
  return execution;
}

function remoteAccess(folder: RunFolder): Omit<RunAccess, "worktrees" | "ending" | "inBackground" | "uses"> {
  const mirror = new Inboxes(folder.inboxes);
  return {
    get state(): RunState {
      return current().state;
    },
    inboxes: {
      read: (agent, from) => mirror.read(agent, from),
      send: async (to, ...drafts) => (await current().channel.report({ send: { to, drafts: [...drafts] } })).sent ?? [],
      markDelivered: async (_, messages) => void (await current().channel.report({ delivered: [...messages] })),
    },
    record: (event) => void current().channel.events.push(event),
    emit: (activity) => void current().channel.activities.push(activity),
    act: async (question) => (await current().channel.report({ question })).objection,
    // The coordinator keeps the time.
    isLate: () => false,
  };
}

/** What a machine keeps for one start of one run, so that its later jobs find warm worktrees. */
export class RunReplica {
  jobs = 0;
  idleSince = performance.now();
  readonly #context: RunContext;
  readonly #path: string;
  readonly #ending = new AbortController();
  readonly #background: Promise<unknown>[] = [];
  /** An attempt that was given up on may still be winding down when the next one at its feature arrives. */
  readonly #workers = new Map<string, ReturnType<typeof pLimit>>();
  #isProven = false;

  private constructor(host: Host, repository: Repository, resources: Pick<Resources, "settings" | "facts">) {
    const { settings, facts } = resources;
    const id = crypto.randomUUID().slice(0, 8);
    const folder = new RunFolder(join(host.folder, "runs", id));
    mkdirSync(folder.inboxes, { recursive: true });
    this.#path = join(replicasFolder(repository), id);
    const sandboxes = new Sandboxes(repository, settings, facts.secrets, host.confinement);
    const access: RunAccess = Object.assign(remoteAccess(folder), {
      machine: host.name,
      worktrees: this.#path,
      ending: this.#ending.signal,
      inBackground: (work: (signal: AbortSignal) => Promise<unknown>) =>
        void this.#background.push(work(this.#ending.signal).catch(() => {})),
      uses: () => ({ models: [settings.models.worker], hasWorkers: true }),
    });
    this.#context = createContext({ ...resources, repository, folder, sandboxes, connection: host.connection }, access);
  }

  static async open(host: Host, repository: Repository, payload: JobPayload): Promise<RunReplica> {
    const shared = settingsInputSchema.pick(SHARED_SETTINGS).parse(payload.settings);
    const settings = resolveSettings(host.settings, shared, { skills: [] });
    const facts = await inspectRepository(repository, payload.state.base, settings, host.connection.apiKey);
    const skills = payload.guidance.skills.map((skill) =>
      isAbsolute(skill.folder) ? { ...skill, folder: "a folder that this machine lacks" } : skill,
    );
    return new RunReplica(host, repository, {
      settings,
      facts: { ...facts, guidance: { ...payload.guidance, skills, hasPast: false } },
    });
  }

  /** Resolves to the reason, if this machine turned out unable to do the job. */
  async serve(remote: GitRemote, channel: JobChannel, payload: JobPayload, id: number): Promise<unknown> {
    const execution = new JobExecution(this.#context, remote, channel, payload, id);
    const [worker] = workersOf(payload.job);
    const inTurn = this.#workers.get(worker ?? "") ?? pLimit(1);
    if (worker) this.#workers.set(worker, inTurn);
    if (await inTurn(() => executions.run(execution, () => withDefer((defer) => execution.run(this.#isProven, defer)))))
      this.#isProven = true;
    return execution.fault;
  }

  async close(): Promise<void> {
    this.#ending.abort(new Interrupted());
    await Promise.all(this.#background);
    await removeWorktrees(this.#context.repository, this.#path);
    rmSync(this.#context.folder.path, { recursive: true, force: true });
  }
}
