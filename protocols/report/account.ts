import type { Job } from "../journal/decisions.ts";
import type { CommandRecord, Failure } from "../journal/evidence.ts";
import type { Feature } from "../plan/plan.ts";
import type { Attention } from "./attention.ts";
import type { FeatureStatus, RunStatus } from "./status.ts";

/** One job on the timeline. Times are milliseconds of running time, so that pauses leave no gaps. */
export interface Span {
  kind: Job["kind"];
  features: string[];
  from: number;
  to: number;
  result: "running" | "ok" | "failed" | "stopped";
}

export type FeatureSummary = Pick<
  FeatureStatus,
  "id" | "title" | "state" | "passes" | "dependsOn" | "spendUsd" | "change"
>;

export interface Overview extends Omit<RunStatus, "features"> {
  /** Changes whenever anything else does. */
  version: string;
  /** The branch that the user's checkout is on. */
  checkedOut?: string;
  /** That branch is not at the run's base. */
  hasMoved: boolean;
  features: FeatureSummary[];
  attention: Attention[];
  timeline: Span[];
}

/** What a person was shown when they gave an order. If it is no longer so, the order is refused. */
export interface Shown {
  /** For `approve`: the `change` of the held feature's status. */
  change?: string;
  /** For `drop`: the features that may go with it. */
  dependants?: string[];
  /** For `accept`: the result's commit. */
  tip?: string;
  /** For `accept` and `update`: the branch that the checkout is on. */
  into?: string;
}

/** An order as the page offers it: a button, and the dialog that it opens. */
export interface Button {
  name: string;
  place: "inHeader" | "onOverview" | "onFeature" | "onQuestion";
  target?: string;
  label: string;
  /** What will happen, shown before it does. */
  explanation: string;
  /** As it was when the dialog opened. */
  shown?: Record<string, string | string[] | undefined>;
  /** The label of a text that goes with it. */
  field?: string;
  isTextOptional: boolean;
  tone?: "primary" | "danger";
  shortcut?: string;
}

/** The server adds the buttons. A report can change nothing, so it has none. */
export type WithButtons<T> = T & { buttons?: Button[] };

export interface Change {
  commit: string;
  hasLanded: boolean;
  diff: string;
  /** The diff is longer than this. */
  isCut: boolean;
  /** Why git cannot show it. */
  problem?: string;
}

export interface FeatureDetail extends FeatureStatus {
  spec: Feature;
  turns: number;
  /** The check's run without the change. */
  before?: CommandRecord;
  /** Each time that it was sent back, and why. */
  setbacks: Failure[];
  changes: Change[];
  /** What a drop would take with it. */
  dependants: string[];
}

export interface Said {
  by: "system" | "task" | "agent" | "call" | "result" | "error" | "compaction";
  text: string;
}

/** Everything that the page can show, for a report that stands alone. */
export interface Account {
  overview: Overview;
  features: FeatureDetail[];
  /** By feature and by path. A large run has only some of them. */
  transcripts?: Record<string, Said[]>;
  logs?: Record<string, string>;
}
