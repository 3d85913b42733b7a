import type { Job } from "../../protocols/journal/decisions.ts";
import { type FeatureState, type InPhase, isHandedIn, isSetAside } from "../../state/feature-state.ts";
import { onHold } from "../../state/holds.ts";
import { type Candidate, featureOf, findFeature, type RunningJob, type RunState } from "../../state/run-state.ts";

/** With this many candidates waiting, more work would only pile up conflicts. */
const MAX_QUEUE = 128;

const overlaps = (a: readonly string[], b: readonly string[]): boolean =>
  a.some((x) => b.some((y) => x.startsWith(y) || y.startsWith(x)));

/** A dependency counts as soon as its candidate is queued. */
export function hasDependencies(state: RunState, feature: FeatureState, queued: ReadonlySet<string>): boolean {
  return feature.spec.dependsOn.every((id) => queued.has(id) || findFeature(state, id)?.phase === "passed");
}

export const queuedIds = (state: RunState): Set<string> => new Set(state.queue.map(({ feature }) => feature));

/** Whether a feature depends on another, or is likely to edit what that one has edited. */
const buildsOn = (state: RunState, { spec: { dependsOn, touches = [] } }: FeatureState, id: string): boolean =>
  dependsOn.includes(id) || overlaps(touches, findFeature(state, id)?.submission?.files ?? []);

/** Work starts on what has landed, unless it needs a candidate that has not. */
function baseFor(state: RunState, feature: InPhase<"pending">, waiting: ReadonlySet<string>): string {
  if (feature.isMidAttempt && feature.base && !feature.baseGone) return feature.base;
  const isNeeded = ({ feature: id }: Candidate): boolean =>
    (waiting.has(feature.spec.id) || !waiting.has(id)) &&
    (feature.repairing.length > 0 || buildsOn(state, feature, id));
  return state.queue.findLast(isNeeded)?.commit ?? state.tip;
}

/**
 * A repair starts on the queue, on the guess that it lands. That is a poor guess for a candidate on the same files
 * which has failed before, so then the repair waits for its verdict.
 */
function awaitsVerdict(state: RunState, feature: InPhase<"pending">, waiting: ReadonlySet<string>): boolean {
  const files = feature.repairing;
  const isDoubtful = ({ feature: id }: Candidate): boolean => {
    const { failedBefore, submission } = featureOf(state, id);
    return !waiting.has(id) && failedBefore !== undefined && overlaps(files, submission?.files ?? []);
  };
  return files.length > 0 && !feature.isMidAttempt && state.queue.some(isDoubtful);
}

/** A hard feature's first attempt is a race. */
const entrantsFor = ({ limits: { bestOf = 1 } }: RunState, { spec, saved }: FeatureState): number | undefined =>
  bestOf > 1 && spec.difficulty === "hard" && !saved ? bestOf : undefined;

const byUrgency = (a: FeatureState, b: FeatureState): number =>
  b.priority - a.priority || Number(b.base !== undefined) - Number(a.base !== undefined) || b.chain - a.chain;

/** `starting` holds the jobs that are being started beside these. */
export function startAttempts(state: RunState, starting: readonly Job[]): Job[] {
  const busy = new Set(state.jobs.flatMap((job) => (job.kind === "attempt" ? [job.feature] : [])));
  const free = state.limits.workers - busy.size;
  if (free <= 0) return [];
  const waiting = onHold(state);
  if (state.queue.filter(({ feature }) => !waiting.has(feature)).length >= MAX_QUEUE) return [];
  const queued = queuedIds(state);
  const isAboutToQueue = (feature: FeatureState): boolean =>
    feature.phase === "submitted" && !queued.has(feature.spec.id) && hasDependencies(state, feature, queued);
  const active = state.features.filter((feature) => feature.phase === "working" || isAboutToQueue(feature));
  // Stacking takes a moment. What it is about to unblock keeps its turn, and a worker waits for it.
  const stacking = [...state.jobs, ...starting].flatMap((job) => (job.kind === "stack" ? job.features : []));
  const inSight = new Set([...queued, ...stacking]);
  const ready = state.features
    .filter((feature) => feature.phase === "pending")
    .filter((feature) => !busy.has(feature.spec.id))
    .filter((feature) => hasDependencies(state, feature, inSight) && !awaitsVerdict(state, feature, waiting))
    .sort(byUrgency);

  const chosen: InPhase<"pending">[] = [];
  const repairing = active.flatMap((feature) => feature.repairing);
  const touched = active.flatMap(({ spec }) => spec.touches ?? []);
  // Features that touch the same files go last, but do not leave a worker idle.
  for (const keepApart of [true, false]) {
    for (const feature of ready) {
      if (chosen.length === free) break;
      const { touches = [] } = feature.spec;
      // Repairs of one file take turns. Side by side, all but one would conflict again.
      const mustWait = overlaps(feature.repairing, repairing) || (keepApart && overlaps(touches, touched));
      if (mustWait || chosen.includes(feature)) continue;
      chosen.push(feature);
      repairing.push(...feature.repairing);
      touched.push(...touches);
    }
  }
  return chosen
    .filter((feature) => !stacking.some((id) => buildsOn(state, feature, id)))
    .map((feature) => ({
      kind: "attempt",
      feature: feature.spec.id,
      base: baseFor(state, feature, waiting),
      entrants: entrantsFor(state, feature),
    }));
}

/** Attempts that are no longer wanted, or whose dependency was taken back. */
export function strandedAttempts(state: RunState): RunningJob[] {
  const queued = queuedIds(state);
  const isInSight = (id: string): boolean => {
    const feature = featureOf(state, id);
    return queued.has(id) || feature.phase === "passed" || (isHandedIn(feature) && !isSetAside(feature));
  };
  return state.jobs.filter((job) => {
    if (job.kind !== "attempt") return false;
    const feature = findFeature(state, job.feature);
    return (
      feature?.phase !== "working" || state.dropping?.includes(job.feature) || !feature.spec.dependsOn.every(isInSight)
    );
  });
}
