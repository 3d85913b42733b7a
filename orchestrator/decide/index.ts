import type { Decision, Job } from "../../protocols/journal/decisions.ts";
import { budgetReached, timeReached } from "../../state/caps.ts";
import type { LeadReason, RunningJob, RunState } from "../../state/run-state.ts";
import { audit } from "./audit.ts";
import { advanceQueue, mendQueue } from "./queue.ts";
import { startAttempts, strandedAttempts } from "./schedule.ts";
import { routeFailure, startProofsAndReviews } from "./submissions.ts";

export const NEEDS_A_MODEL = "What is left needs a model. Go on with: coppice resume";

const start = (job: Job): Decision => ({ type: "start", job });
const isRunning = (state: RunState, kind: Job["kind"]): boolean => state.jobs.some((job) => job.kind === kind);
const spends = ({ kind }: Job): boolean => ["plan", "attempt", "review", "lead"].includes(kind);
const stop = (job: RunningJob): Decision => ({ type: "recall", job: job.id });

function inWords(reason: LeadReason): string {
  if ("feature" in reason) return `${reason.feature} ${reason.kind === "stuck" ? "is stuck" : "has a question"}`;
  return reason.kind === "answer" ? "the human has answered" : "the human has written";
}

function leadJob(state: RunState, isIdle: boolean): Job[] {
  const closing = isIdle && state.closingNote === undefined;
  if (isRunning(state, "lead") || !(closing || state.leadReasons.length > 0)) return [];
  return [{ kind: "lead", reasons: state.leadReasons.map(inWords), closing }];
}

function wantedJobs(state: RunState): Job[] {
  if (!state.project) return isRunning(state, "plan") ? [] : [{ kind: "plan" }];
  if (!state.baseline) return state.jobs.length > 0 ? [] : [{ kind: "baseline", commit: state.tip }];
  if (state.branchAt !== state.tip)
    return isRunning(state, "branch") ? [] : [{ kind: "branch", from: state.branchAt, commit: state.tip }];
  if (state.limits.planOnly) return [];
  if (state.dropping) {
    const without = [...state.dropping];
    // The workers of those features stop first, so that their last edits are kept with the rest.
    const mustWait = state.jobs.some(
      (job) => job.kind === "rebuild" || (job.kind === "attempt" && without.includes(job.feature)),
    );
    return mustWait ? [] : [{ kind: "rebuild", without }];
  }
  const queueing = advanceQueue(state);
  const building = [...queueing, ...startProofsAndReviews(state), ...startAttempts(state, queueing)];
  const isIdle = building.length === 0 && state.jobs.every(({ kind }) => kind === "audit" || kind === "lead");
  return [...building, ...audit(state, building, isIdle), ...leadJob(state, isIdle)];
}

/**
 * What to do next. Apply the decisions with `reduce` and ask again, until there are none.
 * Those that reshape the queue come one at a time, because each changes what the others would mean.
 */
export function decide(state: RunState, now: number): Decision[] {
  if (state.outcome) return [];
  const outOfTime = !state.limits.gateOnly && timeReached(state, now);
  const outOfMoney = state.limits.gateOnly ? NEEDS_A_MODEL : budgetReached(state);

  const correction = state.baseline && !state.limits.planOnly && (routeFailure(state) ?? mendQueue(state));
  if (correction) return [correction];

  const wanted = wantedJobs(state);
  if (outOfTime && (wanted.length > 0 || state.jobs.length > 0)) {
    return [{ type: "end", outcome: { state: "paused", reason: outOfTime } }];
  }
  // Past the budget the gate still runs, so that what is paid for can land.
  const toStop = outOfMoney ? state.jobs.filter(spends) : strandedAttempts(state);
  const decisions = [
    ...toStop.filter((job) => !job.isStopping).map(stop),
    ...wanted.filter((job) => !(outOfMoney && spends(job))).map(start),
  ];
  if (decisions.length > 0 || state.jobs.length > 0) return decisions;

  const isOnlyLastWordLeft = wanted.every((job) => job.kind === "lead" && job.reasons.length === 0);
  if (!isOnlyLastWordLeft) return [{ type: "end", outcome: { state: "paused", reason: outOfMoney } }];
  return [{ type: "end", outcome: { state: state.limits.planOnly ? "planned" : "finished" } }];
}
