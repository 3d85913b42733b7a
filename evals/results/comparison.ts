import { Refusal } from "../../protocols/errors.ts";
import { count, list } from "../../protocols/text.ts";
import { mean } from "../stats/estimators.ts";
import { exactTest, type Significance, type Tally } from "../stats/exact-test.ts";
import { boundedEstimate, type Estimate, type TaskValue, unboundedEstimate } from "../stats/intervals.ts";
import { byTask, type GradedTrial, isUnsupported, successesIn } from "./metrics.ts";
import type { EvalResult } from "./read.ts";

interface TaskPair {
  task: string;
  a: Tally;
  b: Tally;
}

export interface Comparison extends Significance {
  a: EvalResult;
  b: EvalResult;
  /** With trials missing, the rest is provisional. */
  paused?: string;
  /** B less A, for one trial. */
  differences: Record<"success" | "violations" | "unsupportedClaims" | "usd" | "seconds", Estimate | null>;
  /** The largest drop first. */
  tasks: TaskPair[];
  worse: TaskPair[];
  changes: { what: string; a: string; b: string }[];
  warnings: string[];
}

export const rateOf = ({ successes, trials }: Tally): number => successes / trials;
const gain = ({ a, b }: TaskPair): number => rateOf(b) - rateOf(a);
export const tallyOf = (trials: readonly GradedTrial[]): Tally => ({
  trials: trials.length,
  successes: successesIn(trials),
});

/** A role that only one side had need of tells nothing of that role's version. */
const isObserved = (key: string): boolean => /^(tools\.|grader$)|\.answered$/.test(key);

function versionChanges({ versions: a }: EvalResult, { versions: b }: EvalResult): Comparison["changes"] {
  return Object.keys({ ...a, ...b })
    .filter((key) => a[key] !== b[key] && (!isObserved(key) || (a[key] && b[key])))
    .map((what) => ({ what, a: a[what] ?? "unset", b: b[what] ?? "unset" }));
}

function confounds(changes: Comparison["changes"], varying: readonly string[]): string[] {
  const changed = changes.map(({ what }) => what);
  if (varying.length === 0) {
    const kinds = new Set(changed.map((what) => what.split(".")[0]));
    return kinds.size > 1 ? [`More than one thing differs: ${list(changed)}. Say which you mean with --varying.`] : [];
  }
  const covers = (stated: string, what: string): boolean =>
    `${what}.`.startsWith(`${stated.replace(/^model$/, "models")}.`);
  const unstated = changed.filter((what) => !varying.some((stated) => covers(stated, what)));
  const same = varying.filter((stated) => !changed.some((what) => covers(stated, what)));
  return [
    ...(unstated.length > 0 ? [`More differs than ${list(varying)}: ${list(unstated)}.`] : []),
    ...(same.length > 0 ? [`This is said to vary, and does not: ${list(same)}.`] : []),
  ];
}

/** Pairs two evals task by task. `varying` names what is meant to differ. */
export function compareResults(a: EvalResult, b: EvalResult, varying: readonly string[] = []): Comparison {
  const shared = a.tasks.filter(({ id, version }) =>
    b.tasks.some((task) => task.id === id && task.version === version),
  );
  if (shared.length === 0)
    throw new Refusal(`${a.id} and ${b.id} have no task in common, at the same version. Run both on the same tasks.`);
  const ids = new Set([...a.tasks, ...b.tasks].map(({ id }) => id));
  const leftOut = [...ids].filter((id) => !shared.some((task) => task.id === id));
  const [inA, inB] = [byTask(a.trials), byTask(b.trials)];
  const pairs = shared
    .map(({ id, family }) => ({ id, family, a: inA.get(id) ?? [], b: inB.get(id) ?? [] }))
    .filter((pair) => pair.a.length > 0 && pair.b.length > 0);
  const paired = (of: (trial: GradedTrial) => number | boolean): TaskValue[] =>
    pairs.map(({ family, a, b }) => ({ family, value: mean(b.map(of).map(Number)) - mean(a.map(of).map(Number)) }));
  const rateDifference = (of: (trial: GradedTrial) => boolean): Estimate | null => boundedEstimate(paired(of), -1);
  const tasks = pairs
    .map((pair) => ({ task: pair.id, a: tallyOf(pair.a), b: tallyOf(pair.b) }))
    .sort((x, y) => gain(x) - gain(y));
  const isCostKnown = pairs.every((pair) => [...pair.a, ...pair.b].every((trial) => trial.isCostKnown));
  const changes = versionChanges(a, b);
  const worstCase = tasks.map(({ a, b }) => ({ a: { ...a, successes: a.trials }, b: { ...b, successes: 0 } }));
  const isLabelled = ({ trials }: EvalResult): boolean => trials.some(({ label }) => label);
  const warnings = [
    ...confounds(changes, varying),
    leftOut.length > 0 &&
      `Left out, because they differ or are on one side only: ${count(leftOut.length, "task")} (${list(leftOut)}).`,
    isLabelled(a) !== isLabelled(b) && "Only one side is graded with labels.",
    exactTest(worstCase).verdict !== "regression" && "There are too few trials to find even the worst regression.",
  ];
  return {
    ...exactTest(tasks),
    a,
    b,
    paused: a.paused ?? b.paused,
    differences: {
      success: rateDifference(({ success }) => success),
      violations: rateDifference(({ violations }) => violations.length > 0),
      unsupportedClaims: rateDifference(isUnsupported),
      usd: isCostKnown ? unboundedEstimate(paired(({ usd }) => usd)) : null,
      seconds: unboundedEstimate(paired(({ seconds }) => seconds)),
    },
    tasks,
    worse: tasks.filter((pair) => gain(pair) < 0),
    changes,
    warnings: warnings.filter((warning) => warning !== false),
  };
}
