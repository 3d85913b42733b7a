import type { GatePass, Permit } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import type { FeatureState } from "../../state/feature-state.ts";
import type { Suspicion } from "./flakiness.ts";

/** What earlier runs of the suite have shown. */
export interface KnownResults {
  /** The last commit that passed the gate. */
  tip: string;
  /** The suite before any feature. */
  baseline?: GatePass;
  /** The suite on the tip. */
  reference?: GatePass;
  /** The names of tests that come and go. */
  flaky: readonly string[];
}

/** One feature's part in a commit. */
export type Change = Pick<FeatureState, "spec" | "submission" | "unsteady" | "failedBefore">;

/** How a commit came about, from which follows what it may do to the user's tests. */
export interface Changes {
  /** The commit that has the user's tests as they stood. */
  origin: string;
  /** The changes that are judged now. */
  batch: readonly Change[];
  /** Those that are not on the tip yet, the batch among them, and their leave to change tests. */
  pending: readonly Change[];
  pendingPermits: readonly Permit[];
  landed: readonly Change[];
  landedPermits: readonly Permit[];
}

export interface GateInput {
  commit: string;
  /** The features whose checks must pass. */
  features: readonly Feature[];
  known: KnownResults;
  /** Without these the commit does not follow on the tip, as a merge with the user's branch does not. Its tests are then taken as they are. */
  changes?: Changes;
  /** Tests that have failed again and again in a larger batch, so that one more failure is believed. */
  confirmed?: readonly string[];
}

export function suspicionOf(changes: readonly Change[], step: "check" | "suite"): Suspicion {
  if (changes.some(({ unsteady }) => unsteady === "all" || unsteady === step)) return "seen";
  const isDoubtful = ({ submission, failedBefore }: Change): boolean =>
    Boolean(submission?.erratic) || (step === "check" && failedBefore === "check");
  return changes.some(isDoubtful) ? "possible" : "none";
}
