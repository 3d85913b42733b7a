import { pause } from "../../host/clock.ts";
import { Interrupted, Refusal } from "../../protocols/errors.ts";
import { notice } from "../../protocols/journal/events.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { type Limits, limitsSchema, type Settings } from "../../protocols/settings/settings.ts";
import { dollars, short } from "../../protocols/text.ts";
import { Inboxes } from "../../state/inbox.ts";
import type { RunState } from "../../state/run-state.ts";
import { RunFolder } from "../../state/runs/folder.ts";
import { billingNotices, modelsInUse } from "../agents/models.ts";
import { takeLateOrders } from "../orders/unread.ts";
import { type OpenRun, reasonFor, tidy, withRun } from "./open-run.ts";
import type { ResumeOptions, RunOptions } from "./request.ts";
import { unfinishedNotices } from "./unfinished.ts";

const SYNC_MS = 1000;
const HEAD_START_MS = 100;

type Mode = "run" | "plan" | "resume" | "gate";

function nextTimeOfDay(until: string): number {
  const [hours = 0, minutes = 0] = until.split(":").map(Number);
  const date = new Date();
  date.setHours(hours, minutes, 0, 0);
  return date.getTime() > Date.now() ? date.getTime() : date.setDate(date.getDate() + 1);
}

function limitsFor(
  { context: { settings, state }, isolates, coordinator }: OpenRun,
  mode: Mode,
  options: ResumeOptions,
): Limits {
  const { until, suites } = settings;
  // The same command after a crash at 07:05 must not buy another day.
  const isSameNight = until === state.limits.until && (state.outcome?.state ?? "paused") === "paused";
  const holds = isSameNight && !(mode === "resume" && options.until);
  const deadline = holds ? state.limits.deadline : until === undefined ? undefined : nextTimeOfDay(until);
  return limitsSchema.parse({
    ...settings,
    suites: isolates ? suites : 1,
    deadline,
    queued: coordinator && true,
    planOnly: mode === "plan",
    gateOnly: mode === "gate" || undefined,
  });
}

function introduction({ header, base, limits, spendUsd, features }: RunState, settings: Settings): string[] {
  const { models, sandbox } = settings;
  const uses = Object.entries(models);
  const byModel = [...new Set(Object.values(models))].map((model) => {
    const own = uses.flatMap(([use, used]) => (used === model ? [use] : []));
    return own.length === uses.length ? model : `${model} (${own.join(", ")})`;
  });
  const end = limits.deadline ? `until ${new Date(limits.deadline).toLocaleString()}` : `${limits.hours} hours`;
  const spent = spendUsd > 0 ? `, of which ${dollars(spendUsd)} is spent` : "";
  return [
    `Run ${header.id}: from ${header.unborn && base === header.base ? "an empty repository" : short(base)} to the branch ${header.branch}.`,
    `Budget ${dollars(limits.budget)}${spent}; ${end}; ${limits.queued ? "workers on other machines" : `${limits.workers} at work at once`}; ${byModel.join(", ")}.`,
    ...billingNotices(
      settings,
      modelsInUse(
        settings,
        features.map(({ spec }) => spec),
      ),
    ),
    ...(sandbox ? [] : ["There is no sandbox: agents' commands run with your own rights."]),
  ];
}

/** Runs the engine, with the run's files kept current and a person's changes taken in. */
async function drive(
  { engine, context, receiver }: OpenRun,
  signal: AbortSignal | undefined,
): Promise<{ error: unknown } | undefined> {
  const stop = (): void => engine.halt(new Interrupted());
  const sync = (): void => engine.inBackground(() => receiver.sync());
  await receiver.sync();
  if (signal?.aborted) stop();
  signal?.addEventListener("abort", stop);
  const timer = setInterval(sync, SYNC_MS);
  const ended = engine.run();
  const { outcome, limits } = engine.state;
  // The credentials are tried while the first worktree is set up. Loading the SDK holds up all else, so set-up goes first.
  if (!outcome && !limits.planOnly && !limits.gateOnly)
    engine.inBackground((ending) =>
      pause(HEAD_START_MS, ending).then(() => context.agents.models().catch((error) => engine.halt(error))),
    );
  const watching = outcome ? undefined : new Inboxes(context.folder.inboxes).watch("orchestrator", sync);
  try {
    return await ended;
  } finally {
    clearInterval(timer);
    signal?.removeEventListener("abort", stop);
    await (await watching)?.();
  }
}

async function operate(run: OpenRun, mode: Mode, options: ResumeOptions): Promise<RunStatus> {
  const { context, receiver, request, flags, status } = run;
  const { requests, planDigest, outcome } = context.state;
  // Going on with an older run spends money, so it is offered and not assumed.
  const mayMeanAnother = request ? requests === 0 : mode === "resume" && !options.run && outcome?.state === "finished";
  context.record({ type: "opened", limits: limitsFor(run, mode, options), flags });
  receiver.amendAtStart(
    request?.plan && request.digest !== planDigest ? { plan: request.plan, digest: request.digest } : undefined,
  );
  const notices = [
    ...(mode === "gate" ? [] : introduction(context.state, context.settings)),
    ...run.notices,
    ...(mayMeanAnother ? await unfinishedNotices(context.repository, context.folder.id) : []),
  ];
  for (const text of notices) context.record(notice(text));

  await run.coordinator?.begin(run.access, options.signal ?? new AbortController().signal).catch((error) => {
    if (!options.signal?.aborted) throw error;
  });
  const halted = await drive(run, options.signal);
  const reason = halted && context.secrets.redact(reasonFor(halted.error));
  try {
    if (reason) context.record({ type: "end", outcome: { state: "paused", reason } });
    await tidy(run);
  } catch (error) {
    return { ...status(), state: "paused", reason: reason ?? reasonFor(error) };
  }
  if (halted?.error instanceof Refusal && context.state.requests === requests) throw halted.error;
  return status();
}

const hold = (mode: Mode, options: RunOptions & ResumeOptions): Promise<RunStatus> =>
  withRun(
    options,
    { isNamedByRequest: mode === "run" || mode === "plan", isBuilding: mode === "run" || mode === "resume" },
    (run) => operate(run, mode, options),
  );

async function begin(mode: Mode, options: RunOptions & ResumeOptions): Promise<RunStatus> {
  const status = await hold(mode, options);
  const goOn = (): Promise<RunStatus> => hold("gate", { ...options, run: status.run });
  return (await takeLateOrders(new RunFolder(status.folder), goOn, options.signal)) ?? status;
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

/** Goes on with a run as far as it can without a model, so it needs no credentials and spends nothing. */
export const runGateOnly = (options: ResumeOptions = {}): Promise<RunStatus> => begin("gate", options);
