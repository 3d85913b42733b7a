import type { Decision } from "../../protocols/journal/decisions.ts";
import type { Entry, Header, Spent } from "../../protocols/journal/events.ts";
import { costsAttempt, hasWork } from "../feature-state.ts";
import {
  featureOf,
  findFeature,
  type RunningJob,
  type RunState,
  wakeLead,
  withFeature,
  withSaved,
} from "../run-state.ts";
import { act, isAction } from "./actions.ts";
import { leaveGate, withBatches, withdraw } from "./queue.ts";
import { afterJob } from "./results.ts";
import { updated } from "./update.ts";

const NOT_FINDINGS = ["conflict", "gave_up", "limit", "stuck"];

export function initialState(header: Header & { at: number }): RunState {
  const closed = { workers: 0, suites: 0, attempts: 0, conflicts: 0, budget: 0, hours: 0 };
  return {
    header,
    seq: 0,
    at: header.at,
    activeMs: 0,
    limits: { ...closed, featureBudget: 0, featureTurns: 0, planOnly: false },
    flags: {},
    features: [],
    positions: new Map(),
    base: header.base,
    baseBranch: header.baseBranch,
    origin: header.base,
    tip: header.base,
    history: [],
    pushed: {},
    permits: [],
    flaky: [],
    queue: [],
    batches: [],
    failureRate: 0,
    jobs: [],
    audit: { activeMs: 0 },
    leadReasons: [],
    leadWakes: 0,
    questions: [],
    spendUsd: 0,
    requests: 0,
    estimated: false,
    inboxCursor: 0,
  };
}

function start(state: RunState, { job }: Extract<Decision, { type: "start" }>): RunState {
  const next = { ...state, jobs: [...state.jobs, { ...job, id: state.seq }] };
  if (job.kind === "lead" && job.closing) return { ...next, closingNote: "" };
  if (job.kind !== "attempt") return next;
  return withFeature(next, { ...featureOf(state, job.feature), phase: "working", base: job.base, baseGone: false });
}

function sendBack(
  state: RunState,
  { feature: id, to, failure, excused }: Extract<Decision, { type: "send_back" }>,
): RunState {
  const left = leaveGate(state, id);
  const feature = featureOf(left, id);
  const isConflict = failure.kind === "conflict";
  const counted = {
    ...feature,
    failure,
    advice: undefined,
    finding: NOT_FINDINGS.includes(failure.kind)
      ? feature.finding
      : { ...failure, output: failure.output?.slice(0, 600) },
    failedBefore: isConflict ? feature.failedBefore : failure.kind,
    round: feature.round + 1,
    failedAttempts: feature.failedAttempts + Number(costsAttempt(feature, failure)),
    conflicts: feature.conflicts + Number(isConflict && !excused),
    repairing: (isConflict && failure.files) || [],
    regressions: feature.regressions + Number(failure.kind === "regressed"),
  };
  const next = { ...left, closingNote: undefined };
  if (to === "pending") return withFeature(next, { ...counted, phase: "pending", isMidAttempt: false });
  if (to === "held" && hasWork(counted)) return withFeature(next, { ...counted, phase: "held", isSetAside: false });
  return withFeature(wakeLead(next, { kind: "stuck", feature: id }), { ...counted, phase: "failed" });
}

function spend(state: RunState, { feature: id, role, usd, estimated, broken }: Spent): RunState {
  const next = {
    ...state,
    spendUsd: state.spendUsd + usd,
    requests: state.requests + 1,
    estimated: state.estimated || estimated,
  };
  const feature = findFeature(state, id ?? "");
  if (!feature) return next;
  const turns = feature.turns + Number(role === "worker" && !broken);
  return withFeature(next, { ...feature, spendUsd: feature.spendUsd + usd, turns });
}

const withJob = (state: RunState, id: number, change: Partial<Omit<RunningJob, "kind">>): RunState => ({
  ...state,
  jobs: state.jobs.map((job) => (job.id === id ? { ...job, ...change } : job)),
});

/** No job outlives its process. */
function dropJobs(state: RunState): RunState {
  return state.jobs.reduce<RunState>((next, job) => afterJob(next, job, { type: "interrupted", job: job.id }), {
    ...state,
    jobs: [],
  });
}

function apply(state: RunState, event: Entry): RunState {
  switch (event.type) {
    case "created":
    case "ran":
    case "notice":
      return state;
    case "opened":
      return { ...dropJobs(state), limits: event.limits, flags: event.flags, outcome: undefined };
    case "start":
      return start(state, event);
    case "recall":
      return withJob(state, event.job, { isStopping: true });
    case "claimed":
      return withJob(state, event.job, { machine: event.machine });
    case "checkpoint": {
      const job = state.jobs.find(({ id }) => id === event.job);
      const { saved } = event;
      const next = withJob(state, event.job, { hasUnsavedEdits: !saved });
      return job?.kind === "attempt" && saved ? withSaved(next, job.feature, saved) : next;
    }
    case "resized":
      return { ...state, limits: { ...state.limits, workers: event.workers, suites: event.suites } };
    case "regroup":
      return withBatches(state, [...state.batches.slice(0, event.from), ...event.batches]);
    case "withdraw":
      return withdraw(state, event.feature, event.failure);
    case "send_back":
      return sendBack(state, event);
    case "end":
      // A run that finished without the lead's last word does not pay for one later.
      return {
        ...state,
        outcome: event.outcome,
        closingNote: event.outcome.state === "finished" ? (state.closingNote ?? "") : state.closingNote,
      };
    case "verified": {
      const pass = event.trial;
      return {
        ...state,
        history: state.history.map((landing) => (landing.commit === pass.commit ? { ...landing, pass } : landing)),
      };
    }
    case "pushed":
      return { ...state, pushed: { ...state.pushed, [`${event.remote} ${event.branch}`]: event.commit } };
    case "accepted":
      return { ...state, accepted: { into: event.into, commit: event.commit } };
    case "updated":
      return updated(dropJobs(state), event);
    case "spent":
      return spend(state, event);
    case "read":
      return { ...state, inboxCursor: event.cursor };
    default: {
      if (isAction(event)) return act(state, event);
      const job = state.jobs.find(({ id }) => id === event.job);
      return job ? afterJob({ ...state, jobs: state.jobs.filter((other) => other !== job) }, job, event) : state;
    }
  }
}

export function reduce(state: RunState, event: Entry): RunState {
  const activeMs = state.activeMs + (event.downtime ? 0 : Math.max(0, event.at - state.at));
  return apply({ ...state, seq: event.seq, at: event.at, activeMs }, event);
}
