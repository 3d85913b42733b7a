import type { Batch, Decision, Job } from "../../protocols/journal/decisions.ts";
import { isHandedIn, isSetAside } from "../../state/feature-state.ts";
import { onHold } from "../../state/holds.ts";
import { sameMembers } from "../../state/reduce/queue.ts";
import { featureOf, queueTip, type RunState } from "../../state/run-state.ts";
import { hasDependencies, queuedIds } from "./schedule.ts";

const MAX_BATCH = 32;

const commitOf = (state: RunState, { features }: Batch): string =>
  state.queue.find(({ feature }) => feature === features.at(-1))?.commit ?? state.tip;

/** About one bad candidate in every second batch is what bisection repays. */
const batchSize = ({ failureRate }: RunState): number =>
  Math.max(1, Math.min(MAX_BATCH, Math.round(0.5 / failureRate)));

/**
 * The likeliest cause is a candidate that has failed in this way before, or one that edits the failing test.
 * Tests are mostly named after what they test, so next comes the first with a file of such a name.
 */
function likelyCause(state: RunState, { features, failure, confirmed }: Batch): number {
  const members = features.map((id) => featureOf(state, id));
  const tests = (!confirmed && failure?.tests) || [];
  const words = new Set(
    tests
      .join()
      .toLowerCase()
      .split(/[^a-z0-9]+/),
  );
  const isFailing = (path: string): boolean => tests.some((test) => test.startsWith(`${path} > `));
  const isNamed = (path: string): boolean => words.has(path.replace(/^.*\/|\..*$/g, "").toLowerCase() || "/");
  const places = [
    members.findIndex(({ failedBefore }) => failedBefore === failure?.kind),
    ...[isFailing, isNamed].map((fits) => members.findIndex(({ submission }) => submission?.files.some(fits))),
  ];
  return places.find((place) => place >= 0) ?? -1;
}

/**
 * Divides a batch that failed: around a suspect if there is one, or else into halves, and halves of the rest.
 * Its last commit is known to fail, so the last candidate keeps the failure, and takes the blame if the parts ahead
 * of it pass. For a neighbour's check, which may be flaky, it is tried again.
 */
function bisect(state: RunState, batch: Batch): Batch[] {
  const { features, also, failure } = batch;
  const checked = failure?.feature;
  const own = features.indexOf(checked ?? "");
  const suspect = own >= 0 ? own : likelyCause(state, batch);
  const last = features.length - 1;
  const cuts = [0];
  if (suspect >= 0) cuts.push(suspect, suspect + 1);
  else
    for (let rest = features.length; rest > 1; rest = Math.floor(rest / 2))
      cuts.push(features.length - Math.floor(rest / 2));
  return [...new Set(cuts)]
    .filter((from) => from <= last)
    .map((from, i, starts) => ({
      features: features.slice(from, starts[i + 1]),
      also: checked && from > own ? [...new Set([...also, checked])] : also,
      confirmed: failure?.tests,
      failure: from === last && (own < 0 || own === last) ? failure : undefined,
    }));
}

function handleFailure(state: RunState): Decision | undefined {
  const from = state.batches.findIndex(({ failure }) => failure);
  const batch = state.batches[from];
  if (!batch) return undefined;
  const [feature, ...others] = batch.features;
  if (!feature || others.length > 0) return { type: "regroup", from, batches: bisect(state, batch) };
  // A feature whose own check fails is most likely at fault, so those behind need not wait to find out.
  if (batch.failure?.feature === feature || state.batches.slice(0, from).every(({ passed }) => passed)) {
    return { type: "withdraw", feature, failure: batch.failure };
  }
  return from < state.batches.length - 1 ? { type: "regroup", from: from + 1, batches: [] } : undefined;
}

function withdrawStranded(state: RunState): Decision | undefined {
  const ahead = new Set(state.jobs.flatMap((job) => (job.kind === "land" ? job.features : [])));
  for (const { feature } of state.queue) {
    if (!ahead.has(feature) && !hasDependencies(state, featureOf(state, feature), ahead))
      return { type: "withdraw", feature };
    ahead.add(feature);
  }
  return undefined;
}

/** The submissions that can join the queue now, in order. */
function stackable(state: RunState, isWanted: (id: string) => boolean): string[] {
  const queued = queuedIds(state);
  // A submission that changes nothing is worth a gate run only once its check is known to pass.
  const ready = state.features.filter(
    (feature) =>
      isHandedIn(feature) &&
      !queued.has(feature.spec.id) &&
      !isSetAside(feature) &&
      isWanted(feature.spec.id) &&
      (feature.proof || feature.submission?.files.length),
  );
  if (ready.length === 0) return [];
  // Nothing overtakes a conflict repair on the files that it is repairing, or it might never land.
  const reserved = new Set(
    state.features.filter(({ phase }) => phase === "working").flatMap(({ repairing }) => repairing),
  );
  const features: string[] = [];
  for (const feature of ready.sort((a, b) => b.conflicts - a.conflicts || b.chain - a.chain)) {
    if (features.length === MAX_BATCH) break;
    if (!hasDependencies(state, feature, queued) || feature.submission?.files.some((file) => reserved.has(file)))
      continue;
    features.push(feature.spec.id);
    queued.add(feature.spec.id);
  }
  return features;
}

/** Work on hold has the queue only while nothing that can land wants it. */
function makeWay(state: RunState): Decision | undefined {
  const waiting = onHold(state);
  const first = state.queue.find(({ feature }) => waiting.has(feature));
  const canLand = (id: string): boolean => !waiting.has(id);
  const isInTheWay = first && (state.queue.some(({ feature }) => canLand(feature)) || stackable(state, canLand).length);
  return isInTheWay ? { type: "withdraw", feature: first.feature } : undefined;
}

function isMoreComing(state: RunState, except?: ReadonlySet<string>): boolean {
  const queued = queuedIds(state);
  return state.features.some(
    (feature) =>
      ["pending", "working", "submitted"].includes(feature.phase) &&
      !queued.has(feature.spec.id) &&
      !except?.has(feature.spec.id) &&
      hasDependencies(state, feature, queued),
  );
}

/** A new batch is tested on top of those in flight, on the guess that they pass. */
function formBatch(state: RunState): Decision | undefined {
  const { batches, queue, limits } = state;
  const batched = batches.reduce((sum, { features }) => sum + features.length, 0);
  const features = queue.slice(batched, batched + batchSize(state)).map(({ feature }) => feature);
  if (features.length === 0 || batches.some(({ failure }) => failure)) return undefined;
  // Each landing would undo a gate run of work on hold.
  const waiting = onHold(state);
  if (waiting.has(features[0] ?? "") && isMoreComing(state, waiting)) return undefined;
  if (batches.filter(({ passed }) => !passed).length < limits.suites)
    return { type: "regroup", from: batches.length, batches: [{ features, also: [] }] };
  // The run's last candidates do not wait for a free suite: the newest batch starts again with them in it.
  const newest = batches.at(-1);
  if (!newest || newest.passed || newest.features.length + features.length > batchSize(state) || isMoreComing(state))
    return undefined;
  const joined = { features: [...newest.features, ...features], also: newest.also };
  return { type: "regroup", from: batches.length - 1, batches: [joined] };
}

/** The next change to the shape of the queue. */
export const mendQueue = (state: RunState): Decision | undefined =>
  withdrawStranded(state) ?? makeWay(state) ?? handleFailure(state) ?? formBatch(state);

function stack(state: RunState): Job[] {
  if (state.jobs.some(({ kind }) => kind === "stack")) return [];
  const waiting = onHold(state);
  const landing = stackable(state, (id) => !waiting.has(id));
  const isFree = landing.length === 0 && state.queue.every(({ feature }) => waiting.has(feature));
  const features = isFree && waiting.size > 0 ? stackable(state, (id) => waiting.has(id)) : landing;
  return features.length > 0 ? [{ kind: "stack", features, onto: queueTip(state) }] : [];
}

function testBatches(state: RunState): Job[] {
  const running = state.jobs.filter((job) => job.kind === "trial");
  return state.batches
    .filter((batch) => !batch.passed && !batch.failure && !running.some((job) => sameMembers(job, batch)))
    .slice(0, Math.max(0, state.limits.suites - running.length))
    .map((batch) => ({ kind: "trial", features: batch.features, also: batch.also, commit: commitOf(state, batch) }));
}

function land(state: RunState): Job[] {
  const batch = state.batches[0];
  if (!batch?.passed || state.jobs.some(({ kind }) => kind === "land")) return [];
  const waiting = onHold(state);
  const isCleared = batch.features
    .map((id) => featureOf(state, id))
    .every(({ spec, proof, review }) => proof && review?.approve && !waiting.has(spec.id));
  return isCleared ? [{ kind: "land", features: batch.features, from: state.tip, to: batch.passed.commit }] : [];
}

export const advanceQueue = (state: RunState): Job[] => [...land(state), ...stack(state), ...testBatches(state)];
