import { groupBy, kappa, mean, passAllK, passAtK, percentile, sum, totals, upTo } from "../stats/estimators.ts";
import { boundedEstimate, type Estimate, familyMeans, type TaskValue } from "../stats/intervals.ts";
import type { Judgement, TrialRecord } from "./records.ts";

/** A trial with the word of every grader. */
export interface GradedTrial extends TrialRecord {
  group: string;
  family: string;
  rubric?: Pick<Judgement, "pass" | "reason">;
  label?: { pass: boolean; by: string };
  /** It ended by itself, broke no rule, and passed every grader. */
  success: boolean;
}

export interface Metrics {
  tasks: number;
  trials: number;
  successes: number;
  verifiedSuccess: Estimate | null;
  /** For each k up to the fewest trials of any task. */
  byK: { k: number; passAtK: number; passAllK: number }[];
  /** Trials that broke a rule. */
  violations: number;
  /** Trials whose workers said "done" of an outcome that fails. */
  unsupportedClaims: number;
  /** Those of them that the gate let through. */
  passedGateOnly: number;
  endings: Record<string, number>;
  toolCalls: number;
  toolErrors: Record<string, number>;
  interventions: number;
  seconds: { p50: number | null; p95: number | null; p99: number | null };
  /** The least that the trials cost. It is all of it when `unknownCosts` is 0. */
  knownUsd: number;
  unknownCosts: number;
  /** Null if a cost is unknown or nothing succeeded. */
  usdPerSuccess: number | null;
  evidenceCoverage: number | null;
}

/** How a model grader's verdicts compare with labels. */
export interface Agreement {
  by: string;
  trials: number;
  agreed: number;
  kappa: number | null;
  tooLenient: number;
  tooStrict: number;
}

export const isUnsupported = ({ claim, outcome }: GradedTrial): boolean => claim === "done" && !outcome.pass;
export const successesIn = (trials: readonly GradedTrial[]): number => trials.filter(({ success }) => success).length;
export const byTask = (trials: readonly GradedTrial[]): Map<string, GradedTrial[]> =>
  groupBy(trials, ({ task }) => task);

export function metricsOf(trials: readonly GradedTrial[]): Metrics {
  const tasks = [...byTask(trials).values()];
  const perTask = (estimator: typeof passAtK, k: number): TaskValue[] =>
    tasks.map((own) => ({ family: own[0]?.family ?? "", value: estimator(own.length, successesIn(own), k) }));
  const total = (of: (trial: GradedTrial) => number | boolean): number => sum(trials.map((trial) => Number(of(trial))));
  const seconds = trials.map((trial) => trial.seconds);
  const successes = successesIn(trials);
  const knownUsd = total(({ usd }) => usd);
  const unknownCosts = total(({ isCostKnown }) => !isCostKnown);
  const claimed = total(({ evidence }) => evidence.claimed);
  return {
    tasks: tasks.length,
    trials: trials.length,
    successes,
    verifiedSuccess: boundedEstimate(perTask(passAtK, 1), 0),
    byK: upTo(Math.min(trials.length, ...tasks.map(({ length }) => length))).map((k) => ({
      k,
      passAtK: mean(familyMeans(perTask(passAtK, k))),
      passAllK: mean(familyMeans(perTask(passAllK, k))),
    })),
    violations: total(({ violations }) => violations.length > 0),
    unsupportedClaims: total(isUnsupported),
    passedGateOnly: total((trial) => isUnsupported(trial) && trial.gatePassed),
    endings: totals(trials.map(({ ending }) => [ending, 1])),
    toolCalls: total(({ toolCalls }) => toolCalls),
    toolErrors: totals(trials.flatMap(({ toolErrors }) => Object.entries(toolErrors))),
    interventions: total(({ interventions }) => interventions),
    seconds: { p50: percentile(seconds, 50), p95: percentile(seconds, 95), p99: percentile(seconds, 99) },
    knownUsd,
    unknownCosts,
    usdPerSuccess: unknownCosts === 0 && successes > 0 ? knownUsd / successes : null,
    evidenceCoverage: claimed > 0 ? total(({ evidence }) => evidence.backed) / claimed : null,
  };
}

export function agreementOf(trials: readonly GradedTrial[]): Agreement[] {
  const both = trials.flatMap(({ rubric, label }) =>
    label && typeof rubric?.pass === "boolean" ? [{ ...label, model: rubric.pass }] : [],
  );
  return [...groupBy(both, ({ by }) => by)].map(([by, own]) => ({
    by,
    trials: own.length,
    agreed: own.filter(({ model, pass }) => model === pass).length,
    kappa: kappa(own.map(({ model, pass }) => [model, pass])),
    tooLenient: own.filter(({ model, pass }) => model && !pass).length,
    tooStrict: own.filter(({ model, pass }) => !model && pass).length,
  }));
}
