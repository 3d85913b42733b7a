import type { Batch, Job, Outcome } from "../protocols/journal/decisions.ts";
import type { Header } from "../protocols/journal/events.ts";
import type { Failure, GatePass, Permit, Saved } from "../protocols/journal/evidence.ts";
import type { Project } from "../protocols/plan/plan.ts";
import type { Limits, SettingsInput } from "../protocols/settings/settings.ts";
import { list } from "../protocols/text.ts";
import type { FeatureRecord, FeatureState } from "./feature-state.ts";

export interface Candidate {
  readonly feature: string;
  readonly parent: string;
  /** The same as `parent` for a feature that is already satisfied. */
  readonly commit: string;
}

/** A candidate on the result branch. A feature that was reopened has more than one. */
export interface Landing extends Candidate {
  /** Of this commit, or of the last one of its batch. */
  readonly pass: GatePass;
}

export type RunningJob = Job & {
  readonly id: number;
  /** Its agent has been asked to stop before the next model call. */
  readonly isStopping?: boolean;
  readonly machine?: string;
  /** Its worker, on that machine, has made edits since they were last saved. */
  readonly hasUnsavedEdits?: boolean;
};

/** Why the lead should wake. */
export type LeadReason = { kind: "stuck" | "question"; feature: string } | { kind: "answer" | "message" };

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
  /** Moving share of candidates that fail the gate. */
  readonly failureRate: number;
  readonly jobs: readonly RunningJob[];
  /** The features whose checks the last audit saw pass on its commit. */
  readonly audit: { readonly commit?: string; readonly features?: readonly string[]; readonly activeMs: number };
  readonly leadReasons: readonly LeadReason[];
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

export const noSuchFeature = ({ positions }: RunState, id: string): string =>
  `There is no feature "${id}". Known: ${list([...positions.keys()], 30)}.`;

export function featureOf(state: RunState, id: string): FeatureState {
  const feature = findFeature(state, id);
  if (!feature) throw new Error(noSuchFeature(state, id));
  return feature;
}

/** The state with this feature in place of the one that has its id. */
export function withFeature(state: RunState, feature: FeatureState): RunState {
  const position = state.positions.get(feature.spec.id);
  return position === undefined ? state : { ...state, features: state.features.with(position, feature) };
}

/** Changes what holds in every phase. A feature that the plan no longer has is passed over. */
export function changeFeature(state: RunState, id: string, change: Partial<FeatureRecord>): RunState {
  const feature = findFeature(state, id);
  return feature ? withFeature(state, Object.assign({ ...feature }, change)) : state;
}

export function withSaved(state: RunState, id: string, saved: Saved): RunState {
  const feature = findFeature(state, id);
  return feature ? withFeature(state, { ...feature, saved }) : state;
}

/** A feature's commits in the result. */
export const landedChanges = ({ history }: RunState, id: string): Saved[] =>
  history.flatMap(({ feature, parent, commit }) =>
    feature === id && commit !== parent ? [{ base: parent, commit }] : [],
  );

export const queueTip = (state: RunState): string => state.queue.at(-1)?.commit ?? state.tip;

export const wakeLead = (state: RunState, reason: LeadReason): RunState => ({
  ...state,
  leadReasons: [...state.leadReasons, reason],
});

export function projectOf({ project }: Pick<RunState, "project">): Project {
  if (!project) throw new Error("The run has no plan yet.");
  return project;
}
