import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { codeOf, Interrupted, messageOf, Pause, Refusal } from "../protocols/errors.ts";
import type { RunEvent } from "../protocols/events.ts";
import { type Limits, resolveSettings, type Settings, type SettingsInput } from "../protocols/settings.ts";
import { dollars, short } from "../protocols/text.ts";
import { Journal } from "../state/journal.ts";
import { chooseRun } from "../state/read-status.ts";
import { openRepository, type Repository } from "../state/repository.ts";
import type { RunState } from "../state/run-state.ts";
import { type RunStatus, statusOf } from "../state/status.ts";
import { removeWorktrees } from "../state/worktrees/registry.ts";
import { chooseConfinement, Sandboxes } from "../workers/sandbox/sandboxes.ts";
import { type Claim, claim, claimFor } from "./claim.ts";
import type { RunContext } from "./context.ts";
import type { Engine } from "./engine.ts";
import { recover } from "./recover.ts";
import {
  type ResumeOptions,
  type RunOptions,
  readFlags,
  readSettingsFile,
  readSource,
  type Source,
} from "./request.ts";
import { Steering } from "./steering.ts";
import { leftOut, surveyRepository } from "./survey.ts";
import { wire } from "./wiring.ts";

const SYNC_MS = 1000;

interface Start {
  mode: "run" | "plan" | "resume";
  options: RunOptions & ResumeOptions;
  flags: SettingsInput;
  source?: Source;
}

function nextTimeOfDay(until: string): number {
  const [hours = 0, minutes = 0] = until.split(":").map(Number);
  const date = new Date();
  date.setHours(hours, minutes, 0, 0);
  return date.getTime() > Date.now() ? date.getTime() : date.setDate(date.getDate() + 1);
}

function limitsFor(settings: Settings, earlier: Limits, { mode, flags }: Start, isolates: boolean): Limits {
  const { workers, suites, attempts, conflicts, budget, hours, featureBudget, featureTurns, until } = settings;
  // The same command after a crash at 07:05 must not buy another day.
  const holds = until === earlier.until && !earlier.planOnly && !(mode === "resume" && flags.until);
  const deadline = holds ? earlier.deadline : until === undefined ? undefined : nextTimeOfDay(until);
  return {
    workers,
    suites: isolates ? suites : 1,
    attempts,
    conflicts,
    budget,
    hours,
    featureBudget,
    featureTurns,
    until,
    deadline,
    planOnly: mode === "plan",
  };
}

function introduction({ header, limits, spendUsd }: RunState, { models, sandbox }: Settings): string[] {
  const byModel = [...new Set(Object.values(models))].map((model) => {
    const roles = Object.entries(models).flatMap(([role, used]) => (used === model ? [role] : []));
    return roles.length === 4 ? model : `${model} (${roles.join(", ")})`;
  });
  const end = limits.deadline ? `until ${new Date(limits.deadline).toLocaleString()}` : `${limits.hours} hours`;
  const spent = spendUsd > 0 ? `, of which ${dollars(spendUsd)} is spent` : "";
  return [
    `Run ${header.id}: from ${header.unborn ? "an empty repository" : short(header.base)} to the branch ${header.branch}.`,
    `Budget ${dollars(limits.budget)}${spent}; ${end}; ${limits.workers} at work at once; ${byModel.join(", ")}.`,
    ...(sandbox ? [] : ["There is no sandbox: agents' commands run with your own rights."]),
  ];
}

const isSystemError = (error: unknown): boolean => error instanceof Error && "syscall" in error;

function reasonFor(error: unknown): string {
  if (error instanceof Pause || error instanceof Refusal) return error.message;
  if (error instanceof Interrupted) return "Stopped on request. Go on with the same command, or: coppice resume";
  const isFull = ["ENOSPC", "EDQUOT"].includes(String(codeOf(error))) || /No space left/.test(messageOf(error));
  if (isFull) return "The disk is full. Make room, then run the same command again.";
  if (isSystemError(error)) return `${messageOf(error)}\nMend that, then run the same command again.`;
  return `Coppice met an error: ${error instanceof Error ? error.stack : error}\nThe work is kept. Try again with: coppice resume`;
}

/** Runs the engine, with the run's files kept current and a person's changes taken in. */
async function drive(
  engine: Engine,
  context: RunContext,
  steering: Steering,
  signal: AbortSignal | undefined,
): Promise<{ error: unknown } | undefined> {
  const stop = (): void => engine.halt(new Interrupted());
  const sync = (): void => engine.inBackground(() => steering.sync());
  await steering.sync();
  if (signal?.aborted) stop();
  signal?.addEventListener("abort", stop);
  const timer = setInterval(sync, SYNC_MS);
  const ended = engine.run();
  const { outcome, limits } = engine.state;
  // The SDK loads, and the credentials are tried, while the first worktree is set up.
  if (!outcome && !limits.planOnly) engine.inBackground(() => context.models().catch(context.halt));
  const watching = outcome ? undefined : context.inboxes.watch("orchestrator", sync);
  try {
    return await ended;
  } finally {
    clearInterval(timer);
    signal?.removeEventListener("abort", stop);
    await (await watching)?.();
  }
}

async function operate(
  repository: Repository,
  { folder, isNew }: Claim,
  journal: Journal,
  start: Start,
): Promise<RunStatus> {
  const { mode, options, source } = start;
  const { header, flags: earlier, spendUsd: spentBefore } = journal.state;
  const { sandbox, ...lasting } = earlier;
  // Caps given once hold for the run. Doing without a sandbox must be asked for by each `run`.
  const flags = {
    ...lasting,
    ...(mode === "resume" && { sandbox }),
    ...(start.flags.model && { models: undefined }),
    ...start.flags,
  };
  const settings = resolveSettings(readSettingsFile(repository.root), flags);
  const [confinement, survey] = await Promise.all([
    chooseConfinement(settings),
    surveyRepository(repository, header.base, settings, options.connection?.apiKey),
  ]);
  const sandboxes = new Sandboxes(repository, settings, survey.secrets, confinement);
  const status = (): RunStatus => statusOf(journal.state, folder.path);
  const onEvent = (event: RunEvent): void => {
    try {
      Promise.resolve(options.onEvent?.(event, status)).catch(() => {});
    } catch {} // A view must not be able to end the night.
  };
  const { engine, context } = wire({
    repository,
    folder,
    journal,
    settings,
    survey,
    sandboxes,
    connection: options.connection ?? {},
    onEvent,
  });
  const steering = new Steering(context);

  await recover(context);
  context.record({
    type: "opened",
    limits: limitsFor(settings, journal.state.limits, start, sandboxes.isolates),
    flags,
  });
  steering.amendAtStart(
    source?.plan && source.digest !== journal.state.planDigest
      ? { plan: source.plan, digest: source.digest }
      : undefined,
  );
  const torn = journal.wasTorn ? ["The journal's last line was cut short by a crash, and has been dropped."] : [];
  const notices = [
    ...introduction(journal.state, settings),
    ...torn,
    ...(isNew ? await leftOut(repository, survey) : []),
  ];
  for (const text of notices) context.record({ type: "notice", text });

  const halted = await drive(engine, context, steering, options.signal).finally(() => sandboxes.close());
  if (halted?.error instanceof Refusal && journal.state.spendUsd === spentBefore) throw halted.error;
  const reason = halted && survey.secrets.redact(reasonFor(halted.error));
  try {
    if (reason) context.record({ type: "end", outcome: { state: "paused", reason } });
    steering.write();
    if (journal.state.outcome?.state !== "paused") await removeWorktrees(repository, header.worktrees);
  } catch (error) {
    return { ...status(), state: "paused", reason: reason ?? reasonFor(error) };
  }
  return status();
}

async function begin(mode: Start["mode"], options: RunOptions & ResumeOptions): Promise<RunStatus> {
  const flags = readFlags(options);
  const cwd = resolve(options.cwd ?? ".");
  const repository = await openRepository(cwd);
  let claimed: Claim | undefined;
  let journal: Journal | undefined;
  try {
    const source =
      mode === "resume" ? undefined : readSource(options, cwd, flags.test ?? readSettingsFile(repository.root).test);
    claimed = await (source
      ? claimFor(repository, source, options.branch)
      : claim(repository, async () => ({ folder: chooseRun(repository.commonDir, options.run), isNew: false })));
    journal = new Journal(claimed.folder);
    return await operate(repository, claimed, journal, { mode, options, flags, source });
  } catch (error) {
    // A run that was refused before it began leaves nothing behind, so the next try starts from the user's new commit.
    if (error instanceof Refusal && claimed && journal && journal.state.spendUsd === 0 && !journal.state.hasBranch) {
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

/**
 * Plans and builds, or goes on with the run that the same options began.
 * Throws `Refusal` for bad input, before any spend. Every other ending is in the status.
 */
export const run = (options: RunOptions): Promise<RunStatus> => begin("run", options);

/** Stops once the plan is made and its commands are seen to work, so that a person can read and edit it. */
export const plan = (options: RunOptions): Promise<RunStatus> => begin("plan", options);

/** Goes on with a run, under the options that it had and any that are given. */
export const resume = (options: ResumeOptions = {}): Promise<RunStatus> => begin("resume", options);
