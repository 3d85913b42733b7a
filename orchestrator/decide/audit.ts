import type { Job } from "../../protocols/journal/decisions.ts";
import { isPassed } from "../../state/feature-state.ts";
import { onHold } from "../../state/holds.ts";
import { queueTip, type RunState } from "../../state/run-state.ts";

const AUDIT_EVERY_MS = 30 * 60_000;
/** Fewer checks than this are not worth a second worktree. */
const MIN_EARLY = 8;

function uncheckedOnTip(state: RunState): string[] {
  const { audit, reference, tip } = state;
  const audited = new Set(audit.commit === tip ? audit.features : []);
  const checked = new Map(
    reference?.commit === tip ? reference.checks.map(({ feature, command }) => [feature, command]) : [],
  );
  return state.features
    .filter(isPassed)
    .flatMap(({ spec: { id, check } }) => (audited.has(id) || checked.get(id) === check ? [] : [id]));
}

/** With no more work to come, the last batch's commit will be the final one, and its audit need not wait for it. */
function earlyAudit(state: RunState, starting: readonly Job[]): Job[] {
  const { queue, batches, jobs } = state;
  const isLastBatch =
    batches.at(-1)?.features.at(-1) === queue.at(-1)?.feature && !batches.some(({ failure }) => failure);
  const isMoreComing = [...jobs, ...starting].some(({ kind }) => kind === "attempt" || kind === "stack");
  const commit = queueTip(state);
  if (commit === state.tip || commit === state.audit.commit || !isLastBatch || isMoreComing) return [];
  if (onHold(state).has(queue.at(-1)?.feature ?? "")) return [];
  const ahead = batches.slice(0, -1).flatMap(({ features }) => features);
  const features = [...state.features.filter(isPassed).map(({ spec }) => spec.id), ...ahead];
  return features.length >= MIN_EARLY ? [{ kind: "audit", features, commit, early: true }] : [];
}

/** Landed features' checks run again now and then, and on the final commit. */
export function audit(state: RunState, starting: readonly Job[], isIdle: boolean): Job[] {
  if (state.jobs.some(({ kind }) => kind === "audit")) return [];
  const isDue = isIdle || state.activeMs - state.audit.activeMs >= AUDIT_EVERY_MS;
  const features = isDue ? uncheckedOnTip(state) : [];
  return features.length > 0
    ? [{ kind: "audit", features, commit: state.tip, early: false }]
    : earlyAudit(state, starting);
}
