import type { Batch, Job, Outcome } from "../protocols/journal/commands.ts";
import type { Header } from "../protocols/journal/events.ts";
import type { Failure, GatePass, Proof, Review, Saved, Submission } from "../protocols/journal/evidence.ts";
import type { Feature, Project } from "../protocols/plan/plan.ts";
import type { Warnings } from "../protocols/report/status.ts";
import type { Limits, SettingsInput } from "../protocols/settings/settings.ts";

export type Phase =
  | "pending"
  | "working"
  /** In the gate's hands, in the queue or on its way there. */
  | "submitted"
  /** Out of the queue with a failure that may be the fault of a candidate ahead. */
  | "suspect"
  /** Has a failure of its own, on which `decide` is about to act. */
  | "rejected"
  /** Needs a person's yes. Meanwhile it goes through the gate as if it had one, and so does what depends on it. */
  | "held"
  | "failed"
  | "dropped"
  | "passed";

export interface FeatureState {
  readonly spec: Feature;
  readonly phase: Phase;
  /** Length of the longest chain of features that starts here. */
  readonly chain: number;
  readonly priority: number;
  /** Counts the tasks given to its worker, so that each is delivered once. */
  readonly round: number;
  readonly failedAttempts: number;
  readonly extraAttempts: number;
  readonly conflicts: number;
  /** The files of its last conflict, until its repair is in the queue. */
  readonly repairing?: readonly string[];
  /** Times that the lead retried or split it. */
  readonly rescues: number;
  readonly regressions: number;
  readonly spendUsd: number;
  readonly turns: number;
  /** How many its worker has put to the lead. */
  readonly questions?: number;
  /** Its worker is on another machine, and has made edits since its work was last saved. */
  readonly unsaved?: boolean;
  /** The commit that its worker was last started on. */
  readonly base?: string;
  /** That commit was a candidate which has since left the queue. */
  readonly baseGone?: boolean;
  /** Its worker was stopped in the middle of an attempt. */
  readonly midAttempt?: boolean;
  /** A person has edited its definition, so its worker must be told it again. */
  readonly redefined?: boolean;
  readonly saved?: Saved;
  readonly submission?: Submission;
  readonly proof?: Proof;
  readonly review?: Review;
  readonly failure?: Failure;
  /** The kind of the failure before that one. */
  readonly failedBefore?: Failure["kind"];
  /** The last thing that the gate found wrong with its work, even if that has been mended. */
  readonly finding?: Failure;
  readonly advice?: string;
  /** It had landed, and the human asked for changes. Its check has already been seen to fail without it. */
  readonly revision?: { readonly comment: string; readonly proof: Proof };
  /** What its worker said of the commits that landed before it was reopened. */
  readonly earlierSummary?: string;
  readonly earlierWarnings?: Warnings;
  /** While suspect: the feature that was just ahead of it. */
  readonly behind?: string;
  /** It may bring in a flaky test, so its tests run several times. */
  readonly watched?: boolean;
  /** The check of this submission failed in a batch, so one pass by itself says little. */
  readonly doubted?: boolean;
  /** Tests whose change, in the current submission, the human approved. */
  readonly approved?: readonly string[];
  /** While held: it clashes with other held work, so it stays out of the queue until a person has decided. */
  readonly setAside?: boolean;
  readonly landed?: { readonly commit: string; readonly trial: GatePass };
  /** Its commits that an update found on the user's branch, which are now part of the base. */
  readonly merged?: readonly Saved[];
  readonly addedBy?: "lead" | "human";
}

export interface Candidate {
  readonly feature: string;
  readonly parent: string;
  /** The same as `parent` for a feature that is already satisfied. */
  readonly commit: string;
}

/** A candidate on the result branch. A feature that was reopened has more than one. */
export interface Landing extends Candidate {
  /** Of this commit, or of the last one of its batch. */
  readonly trial: GatePass;
}

export type RunningJob = Job & { readonly id: number; readonly isStopping?: boolean; readonly machine?: string };

/** Tests that a landed feature had leave to change, and the commit that holds them as they now stand. */
export interface Permit {
  readonly commit: string;
  readonly edited: readonly string[];
  readonly globs: readonly string[];
  readonly approved: readonly string[];
}

export interface RunState {
  readonly header: Header;
  readonly seq: number;
  readonly at: number;
  /** Time spent running, over all starts. */
  readonly activeMs: number;
  readonly limits: Limits;
  readonly flags: SettingsInput;
  readonly project?: Project;
  readonly planDigest?: string;
  readonly features: readonly FeatureState[];
  readonly positions: ReadonlyMap<string, number>;
  /** The user's commit that the run began on or was last updated to, and the branch that they were on. */
  readonly base: string;
  readonly baseBranch?: string;
  /** That commit, or the scaffold on top of it: where "the tests as they stood" come from. */
  readonly origin: string;
  readonly tip: string;
  /** Where the result branch is: at the tip, except just after planning, a drop or an update. */
  readonly branchAt?: string;
  readonly history: readonly Landing[];
  /** Features that the result is about to be rebuilt without. */
  readonly dropping?: readonly string[];
  /** Why the last drop changed nothing. */
  readonly failedDrop?: Failure;
  /** What Coppice last pushed, by `remote branch`. */
  readonly pushed: Readonly<Record<string, string>>;
  readonly accepted?: { readonly into: string; readonly commit: string };
  /** The suite before any feature, under the current commands. */
  readonly baseline?: GatePass;
  /** The suite on the tip. */
  readonly reference?: GatePass;
  readonly permits: readonly Permit[];
  readonly flaky: readonly string[];
  /** Candidates, each on top of the one before, the first on top of the tip. */
  readonly queue: readonly Candidate[];
  /** Divides the start of the queue. */
  readonly batches: readonly Batch[];
  /** Moving share of candidates that fail their trial. */
  readonly failureRate: number;
  readonly jobs: readonly RunningJob[];
  /** The features whose checks the last audit saw pass on its commit. */
  readonly audit: { readonly commit?: string; readonly features?: readonly string[]; readonly activeMs: number };
  /** Why the lead should wake. */
  readonly leadReasons: readonly string[];
  readonly leadWakes: number;
  /** The lead's last words, until something changes. */
  readonly closingNote?: string;
  readonly questions: readonly { readonly id: string; readonly from: string; readonly question: string }[];
  readonly spendUsd: number;
  /** Some models cost nothing, so this is what says whether any has been at work. */
  readonly requests: number;
  readonly estimated: boolean;
  readonly inboxCursor: number;
  readonly outcome?: Outcome;
}

export function findFeature(state: RunState, id: string): FeatureState | undefined {
  return state.features[state.positions.get(id) ?? -1];
}

export function featureOf(state: RunState, id: string): FeatureState {
  const feature = findFeature(state, id);
  if (!feature) throw new Error(`The run has no feature "${id}".`);
  return feature;
}

export function withFeature(state: RunState, id: string, change: Partial<FeatureState>): RunState {
  const position = state.positions.get(id);
  if (position === undefined) return state;
  return { ...state, features: state.features.with(position, { ...featureOf(state, id), ...change }) };
}

/** A feature's commits in the result. */
export const landedChanges = ({ history }: RunState, id: string): Saved[] =>
  history.flatMap(({ feature, parent, commit }) =>
    feature === id && commit !== parent ? [{ base: parent, commit }] : [],
  );

export const queueTip = (state: RunState): string => state.queue.at(-1)?.commit ?? state.tip;

/** Its work is with the gate. */
export const isHandedIn = ({ phase }: FeatureState): boolean => phase === "submitted" || phase === "held";

export function permitOf(feature: FeatureState, commit: string): Permit[] {
  const { spec, submission, phase, failure } = feature;
  const globs = spec.changesTests ?? [];
  const approved = [...(feature.approved ?? []), ...((phase === "held" && failure?.files) || [])];
  return globs.length + approved.length > 0 ? [{ commit, edited: submission?.files ?? [], globs, approved }] : [];
}

/** About all of a feature's commits, not only its latest. */
export function warningsOf({ earlierWarnings, review, submission, approved, finding }: FeatureState): Warnings {
  const approval = approved && finding?.kind === "changed_tests" ? [`You approved this: ${finding.summary}`] : [];
  return {
    findings: [...new Set([...(earlierWarnings?.findings ?? []), ...(review?.findings ?? [])])],
    flags: [...new Set([...(earlierWarnings?.flags ?? []), ...(submission?.flags ?? []), ...approval])],
  };
}

/** Only a worker's own miss uses up an attempt. */
export const costsAttempt = (feature: FeatureState, { kind }: Failure): boolean =>
  feature.turns > 0 && kind !== "conflict" && kind !== "regressed" && kind !== "limit";
