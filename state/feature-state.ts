import type { Failure, GatePass, Permit, Proof, Review, Saved, Submission } from "../protocols/journal/evidence.ts";
import type { Feature } from "../protocols/plan/plan.ts";
import type { Warnings } from "../protocols/report/status.ts";
import { paragraphs } from "../protocols/text.ts";

/** What holds for a feature in every phase. */
export interface FeatureRecord {
  readonly spec: Feature;
  readonly addedBy?: "lead" | "human";
  /** Length of the longest chain of features that starts here. */
  readonly chain: number;
  readonly priority: number;

  /** Counts the tasks given to its worker, so that each is delivered once. */
  readonly round: number;
  readonly failedAttempts: number;
  readonly extraAttempts: number;
  readonly conflicts: number;
  /** Times that the lead retried or split it. */
  readonly rescues: number;
  readonly regressions: number;
  readonly spendUsd: number;
  readonly turns: number;
  /** How many its worker has put to the lead. */
  readonly questions: number;

  /** The commit that its worker was last started on, and whether that was a candidate which has left the queue. */
  readonly base?: string;
  readonly baseGone: boolean;
  /** The files of its last conflict, until its repair is in the queue. */
  readonly repairing: readonly string[];
  /** A person has edited its definition, so its worker must be told it again. */
  readonly redefined: boolean;
  readonly advice?: string;

  /** What is known of the latest submission. It outlasts a rejection, since the same change may be handed in again. */
  readonly proof?: Proof;
  readonly review?: Review;
  /** Tests whose change the human approved. */
  readonly approved: readonly string[];
  /** Which of its tests have been seen to fail and pass on the same work. */
  readonly unsteady: "none" | "check" | "all";
  /** The kind of the last failure that sent it back, conflicts aside. */
  readonly failedBefore?: Failure["kind"];
  /** The last thing that the gate found wrong with its work, even if that has been mended. */
  readonly finding?: Failure;

  /** It had landed, and the human asked for changes. Its check has already been seen to fail without it. */
  readonly revision?: { readonly comment: string; readonly proof: Proof };
  /** About the commits that landed before it was reopened: its worker's words, and the warnings. */
  readonly earlier?: { readonly summary: string; readonly warnings?: Warnings };
  /** Its commits that an update found on the user's branch, which are now part of the base. */
  readonly merged: readonly Saved[];
}

/** A worker's commit, and what it said and changed. */
export interface Work {
  readonly saved: Saved;
  readonly submission: Submission;
}

type Phase<Name, Fields> = FeatureRecord & Readonly<{ phase: Name } & Fields>;

export type FeatureState =
  /** Waits for a worker, who is told of `failure`. With `isMidAttempt` one was stopped, and goes on where it was. */
  | Phase<"pending", Partial<Work> & { failure?: Failure; isMidAttempt: boolean }>
  | Phase<"working", Partial<Work> & { failure?: Failure }>
  /** In the queue, or on its way there. */
  | Phase<"submitted", Work & { failure?: undefined }>
  /** Out of the queue with a failure that may be the fault of `behind`, the candidate ahead of it. */
  | Phase<"suspect", Work & { failure: Failure; behind: string }>
  /** Has a failure of its own, on which `decide` is about to act. */
  | Phase<"rejected", Partial<Work> & { failure: Failure }>
  /**
   * Needs a person's yes. Meanwhile it goes through the gate as if it had one, and so does what depends on it.
   * With `isSetAside` it clashes with other held work, and stays out of the queue until a person has decided.
   */
  | Phase<"held", Work & { failure: Failure; isSetAside: boolean }>
  | Phase<"failed", Partial<Work> & { failure: Failure }>
  | Phase<"dropped", Partial<Work> & { failure?: undefined }>
  | Phase<"passed", Work & { failure?: undefined; proof: Proof; landed: { commit: string; pass: GatePass } }>;

export type InPhase<Name extends FeatureState["phase"]> = Extract<FeatureState, { phase: Name }>;

type FieldOf<Union> = Union extends unknown ? keyof Union : never;

/** Names every field. A spread that adds one gives each feature its own shape in V8, which slows every scan in `decide`. */
export const UNSTARTED = {
  phase: "pending",
  isMidAttempt: false,
  chain: 1,
  priority: 0,
  round: 0,
  failedAttempts: 0,
  extraAttempts: 0,
  conflicts: 0,
  rescues: 0,
  regressions: 0,
  spendUsd: 0,
  turns: 0,
  questions: 0,
  baseGone: false,
  repairing: [],
  redefined: false,
  approved: [],
  unsteady: "none",
  merged: [],
  addedBy: undefined,
  base: undefined,
  advice: undefined,
  proof: undefined,
  review: undefined,
  failedBefore: undefined,
  finding: undefined,
  revision: undefined,
  earlier: undefined,
  saved: undefined,
  submission: undefined,
  failure: undefined,
  behind: undefined,
  isSetAside: undefined,
  landed: undefined,
} as const satisfies Record<Exclude<FieldOf<FeatureState>, "spec">, unknown>;

export const hasWork = <T extends Partial<Work>>(feature: T): feature is T & Work =>
  feature.saved !== undefined && feature.submission !== undefined;

/** Its work is with the gate. */
export const isHandedIn = (feature: FeatureState): feature is InPhase<"submitted" | "held"> =>
  feature.phase === "submitted" || feature.phase === "held";

export const isSetAside = (feature: FeatureState): boolean => feature.phase === "held" && feature.isSetAside;

export const isPassed = (feature: FeatureState): feature is InPhase<"passed"> => feature.phase === "passed";

/** What a feature that has landed keeps when it is worked on again, on top of its own commit. */
export const reopened = (feature: FeatureState): FeatureRecord => ({
  ...feature,
  ...{ saved: undefined, submission: undefined, review: undefined, proof: undefined, landed: undefined },
  earlier: { summary: summaryOf(feature), warnings: warningsOf(feature) },
});

export function permitOf({ spec, submission, phase, failure, approved }: FeatureState, commit: string): Permit[] {
  const globs = spec.changesTests ?? [];
  const files = [...approved, ...((phase === "held" && failure.files) || [])];
  return globs.length + files.length > 0 ? [{ commit, edited: submission?.files ?? [], globs, approved: files }] : [];
}

/** Its worker's words about all of its commits. */
export const summaryOf = ({ earlier, submission }: FeatureState): string =>
  paragraphs(earlier?.summary, submission?.summary);

/** About all of a feature's commits, not only its latest. */
export function warningsOf({ earlier, review, submission, approved, finding }: FeatureState): Warnings {
  const { findings = [], flags = [] } = earlier?.warnings ?? {};
  const approval =
    approved.length > 0 && finding?.kind === "changed_tests" ? [`You approved this: ${finding.summary}`] : [];
  return {
    findings: [...new Set([...findings, ...(review?.findings ?? [])])],
    flags: [...new Set([...flags, ...(submission?.flags ?? []), ...approval])],
  };
}

/** Only a worker's own miss uses up an attempt. */
export const costsAttempt = (feature: FeatureState, { kind }: Failure): boolean =>
  feature.turns > 0 && kind !== "conflict" && kind !== "regressed" && kind !== "limit";
