import type { Attention } from "./attention.ts";
import type { Job } from "./commands.ts";
import type { CommandRecord, Failure } from "./evidence.ts";
import type { Feature } from "./plan.ts";
import type { FeatureStatus, RunStatus } from "./status.ts";

/** One job on the timeline. Times are milliseconds of running time, so that pauses leave no gaps. */
export interface Span {
  kind: Job["kind"];
  features: string[];
  from: number;
  to: number;
  result: "running" | "ok" | "failed" | "stopped";
}

export type FeatureBrief = Pick<FeatureStatus, "id" | "title" | "state" | "passes" | "dependsOn" | "spendUsd">;

export interface Overview extends Omit<RunStatus, "features"> {
  /** Changes whenever anything else does. */
  version: string;
  features: FeatureBrief[];
  attention: Attention[];
  timeline: Span[];
}

export interface Change {
  commit: string;
  hasLanded: boolean;
  diff: string;
  /** The diff is longer than this. */
  isCut: boolean;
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
