import type { Limits } from "../protocols/settings/settings.ts";
import { dollars } from "../protocols/text.ts";
import type { FeatureState } from "./feature-state.ts";
import type { RunState } from "./run-state.ts";

// Each function gives the reason to stop, or nothing. All count from the journal, so they hold across restarts.

export function budgetReached({ spendUsd, limits }: RunState): string | undefined {
  if (spendUsd < limits.budget) return undefined;
  return `The budget of ${dollars(limits.budget)} is used up. Go on with a higher one: coppice resume --budget USD`;
}

export function timeReached({ activeMs, at, limits }: RunState, now: number): string | undefined {
  if (now >= (limits.deadline ?? Infinity)) {
    return "The deadline has passed. Go on with a new one: coppice resume --until HH:MM";
  }
  if (activeMs + (now - at) < limits.hours * 3_600_000) return undefined;
  return `The run has had its ${limits.hours} hours. Go on with more: coppice resume --hours N`;
}

export function featureCapReached({ limits }: RunState, { spendUsd, turns }: FeatureState): string | undefined {
  if (spendUsd >= limits.featureBudget) {
    return `It reached the limit of ${dollars(limits.featureBudget)} for one feature (the setting featureBudget).`;
  }
  if (turns < limits.featureTurns) return undefined;
  return `It reached the limit of ${limits.featureTurns} turns for one feature (the setting featureTurns).`;
}

/** How many checks may run without their change at once: enough to keep up with the workers. */
export const proverCount = ({ suites, workers }: Pick<Limits, "suites" | "workers">): number =>
  Math.max(suites, Math.ceil(workers / 8));
