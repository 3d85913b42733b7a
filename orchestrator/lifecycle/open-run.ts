import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { unlessUnreadable } from "../../host/files/fs.ts";
import { openRepository, type Repository } from "../../host/git/repository.ts";
import { loadOptional } from "../../host/optional-packages.ts";
import { giveBackWorktrees, removeWorktrees } from "../../host/worktrees/registry.ts";
import { chooseConfinement } from "../../project/environment/confinement.ts";
import { Sandboxes } from "../../project/environment/sandboxes.ts";
import { unsetVariables } from "../../project/environment/variables.ts";
import { projectFile, readProjectFile, readUserFile } from "../../project/settings/files.ts";
import { loadSettings } from "../../project/settings/load.ts";
import { readRunSettings, writeRunSettings } from "../../project/settings/run-settings.ts";
import { codeOf, Interrupted, messageOf, Pause, Refusal } from "../../protocols/errors.ts";
import { notice, type RunEvent } from "../../protocols/journal/events.ts";
import { QUEUE_PACKAGES, readQueueAddress } from "../../protocols/remote.ts";
import type { RunningCommand, RunStatus } from "../../protocols/report/status.ts";
import type { SettingsInput } from "../../protocols/settings/settings.ts";
import { Journal } from "../../state/journal.ts";
import { runToOwn } from "../../state/runs/choose.ts";
import { statusOf } from "../../state/status.ts";
import type { LiveRun, RunContext, RunStore } from "../engine/context.ts";
import type { Engine } from "../engine/engine.ts";
import { type LocalAccess, wire } from "../engine/wiring.ts";
import type { Gate, GateJob } from "../gate/index.ts";
import { OrderReceiver } from "../orders/receiver.ts";
import type { Coordinator } from "../remote/coordinator/coordinator.ts";
import { openListeners } from "../telemetry/index.ts";
import { type Claim, claim, claimFor } from "./claim.ts";
import { inspectRepository, leftOut } from "./inspect-repository.ts";
import { recover } from "./recover.ts";
import { type BuildRequest, type ResumeOptions, type RunOptions, readFlags, readRequest } from "./request.ts";

/** A run that this process owns, recovered from any crash and ready for work. */
export interface OpenRun {
  engine: Engine;
  access: LocalAccess;
  context: RunContext;
  receiver: OrderReceiver;
  coordinator: Coordinator | undefined;
  /** The flags that hold for the run: those given now, over those given before. */
  flags: SettingsInput;
  request: BuildRequest | undefined;
  isolates: boolean;
  /** What the user should know about this start. */
  notices: string[];
  status(): RunStatus;
}

const isSystemError = (error: unknown): boolean => error instanceof Error && "syscall" in error;

/** Why the run cannot go on, and what to do about it. */
export function reasonFor(error: unknown): string {
  if (error instanceof Pause || error instanceof Refusal) return error.message;
  if (error instanceof Interrupted) return "Stopped on request. Go on with the same command, or: coppice resume";
  const isFull = ["ENOSPC", "EDQUOT"].includes(String(codeOf(error))) || /No space left/.test(messageOf(error));
  if (isFull) return "The disk is full. Make room, then run the same command again.";
  if (isSystemError(error)) return `${messageOf(error)}\nMend that, then run the same command again.`;
  return `Coppice met an error: ${error instanceof Error ? error.stack : error}\nThe work is kept. Try again with: coppice resume`;
}

interface Owned extends Claim {
  repository: Repository;
  journal: Journal;
  beganAt: number;
  isBuilding: boolean;
}

async function operate<T>(
  owned: Owned,
  options: ResumeOptions,
  requestWith: ((test: string | undefined) => Promise<BuildRequest>) | undefined,
  work: (run: OpenRun) => Promise<T>,
): Promise<T> {
  const { repository, folder, journal } = owned;
  const { sandbox, ...lasting } = journal.state.flags;
  const given = readFlags(options);
  // Caps given once hold for the run. Doing without a sandbox must be asked for by each `run`.
  const flags = {
    ...lasting,
    ...(!requestWith && { sandbox }),
    ...(given.model && { models: undefined, agent: undefined }),
    ...given,
  };
  // An order or an accept calls no model, and is never held up for want of trust.
  const isIdle = !requestWith && !owned.isBuilding;
  const files = { ...options, ignoreUntrusted: isIdle || options.ignoreUntrusted };
  const loaded = await loadSettings(projectFile(repository.root), flags, files, readRunSettings(folder));
  const { settings } = loaded;
  const request = await requestWith?.(settings.test);
  const url = owned.isBuilding && (options.queue || (settings.remote && process.env.COPPICE_QUEUE_URL));
  const queue = url ? readQueueAddress(url, settings) : undefined;
  const [confinement, facts] = await Promise.all([
    chooseConfinement(settings),
    inspectRepository(repository, journal.state.base, settings, options.connection?.apiKey),
  ]);
  const sandboxes = new Sandboxes(repository, settings, facts.secrets, confinement);
  const running = (): RunningCommand[] => context.workspaces.runners.running;
  const status = (): RunStatus => {
    const now = statusOf(journal.state, folder.path);
    return now.state === "running" ? { ...now, running: running() } : now;
  };
  const tell = (text: string): void => context.record(notice(text));
  const listeners = await openListeners(settings, folder.id, tell);
  const onEvent = (event: RunEvent): void => {
    for (const listener of [options, ...listeners]) {
      try {
        Promise.resolve(listener.onEvent?.(event, status)).catch(() => {});
      } catch {} // A listener must not be able to end the night.
    }
  };
  const resources = { repository, folder, settings, facts, sandboxes, connection: options.connection ?? {} };
  const remote = queue && (await loadOptional(import("../remote/coordinator/coordinator.ts"), QUEUE_PACKAGES));
  const coordinator = queue && (await remote?.Coordinator.open(queue, resources, Object.assign({}, ...loaded.layers)));
  const { engine, access, context } = wire({ ...resources, journal, onEvent, sendAway: coordinator?.send });
  const torn = journal.wasTorn ? ["The journal's last line was cut short by a crash, and has been dropped."] : [];
  const notices = [
    ...torn,
    ...(isIdle ? [] : loaded.notices),
    ...(owned.isNew ? [...(request?.notices ?? []), ...(await leftOut(repository, facts))] : []),
    ...facts.guidance.notices,
    ...unsetVariables(settings),
  ];
  if (request && journal.state.outcome?.state === "finished")
    notices.push("This run has finished before. To build the same thing afresh, give another --branch.");
  try {
    if (isIdle) for (const text of loaded.notices) tell(text);
    else writeRunSettings(folder, loaded.runSettings);
    await recover(context);
    const receiver = new OrderReceiver(resources, access, running, owned.beganAt);
    const { isolates } = sandboxes;
    return await work({ engine, access, context, receiver, coordinator, flags, request, isolates, notices, status });
  } finally {
    await Promise.all([coordinator?.close(), ...listeners.map((listener) => listener.close())]);
  }
}

/** A plan takes its suite from the settings, and those that hold are known only once the plan has led to its run. */
async function findRequest(
  options: RunOptions,
  cwd: string,
  root: string,
  given: string | undefined,
): Promise<{ request: BuildRequest; requestWith(test: string | undefined): Promise<BuildRequest> }> {
  const inFiles = (): string | undefined =>
    options.settingsFiles === false ? undefined : (readProjectFile(projectFile(root)).test ?? readUserFile(root).test);
  const likely = given ?? unlessUnreadable(inFiles);
  const request = await readRequest(options, cwd, likely).catch((error) => {
    // A settings file that cannot be read may be why the plan has no suite.
    inFiles();
    throw error;
  });
  const requestWith = async (test: string | undefined): Promise<BuildRequest> =>
    request.plan && test !== likely ? readRequest(options, cwd, test) : request;
  return { request, requestWith };
}

/** Owns a run while `work` lasts: with `isNamedByRequest` the one that the goal or plan means, made if need be. Only a start that `isBuilding` uses a queue. */
export async function withRun<T>(
  options: RunOptions & ResumeOptions,
  { isNamedByRequest, isBuilding }: { isNamedByRequest: boolean; isBuilding: boolean },
  work: (run: OpenRun) => Promise<T>,
): Promise<T> {
  const { test } = readFlags(options);
  const beganAt = Date.now();
  const cwd = resolve(options.cwd ?? ".");
  const repository = await openRepository(cwd);
  let claimed: Claim | undefined;
  let journal: Journal | undefined;
  try {
    const { request, requestWith } = isNamedByRequest ? await findRequest(options, cwd, repository.root, test) : {};
    claimed = await (request
      ? claimFor(repository, request, options.branch)
      : claim(repository, async () => ({ folder: await runToOwn(repository.commonDir, options.run), isNew: false })));
    journal = new Journal(claimed.folder);
    return await operate({ ...claimed, repository, journal, beganAt, isBuilding }, options, requestWith, work);
  } catch (error) {
    // A run that was refused before it began leaves nothing behind, so the next try starts from the user's new commit.
    if (error instanceof Refusal && claimed && journal && journal.state.requests === 0 && !journal.state.branchAt) {
      await removeWorktrees(repository, journal.state.header.worktrees);
      rmSync(claimed.folder.path, { recursive: true });
    }
    // Trouble with git or the disk at a start is the user's to mend, and nothing has been spent.
    throw error instanceof Pause || isSystemError(error) ? new Refusal(reasonFor(error)) : error;
  } finally {
    journal?.close();
    claimed?.release();
    await repository.git.close();
  }
}

/** Brings the run's files up to date. Unless it is to go on, it gives its worktrees back. */
export async function tidy({ context, receiver }: OpenRun): Promise<void> {
  const { outcome, header } = context.state;
  receiver.write();
  if (outcome && outcome.state !== "paused") await giveBackWorktrees(context.repository, header.worktrees);
}

/** A run that is not live, with the gate at hand and no model. */
export type IdleRun = RunStore & Pick<LiveRun, "state" | "record"> & { gate: Gate };

export function withIdleRun<T>(options: ResumeOptions, work: (run: IdleRun, job: GateJob) => Promise<T>): Promise<T> {
  const { signal = new AbortController().signal } = options;
  return withRun(options, { isNamedByRequest: false, isBuilding: false }, async (run) => {
    try {
      return await work(run.context, { id: run.context.state.seq, abort: signal });
    } finally {
      await tidy(run);
    }
  });
}
