import type { CommandRecord, Failure, Proof } from "../journal/evidence.ts";

/** What a person should look at in code that has landed. */
export interface Warnings {
  /** The reviewer's. */
  findings: string[];
  flags: string[];
}

export interface Evidence extends Warnings {
  /** The commit that the gate ran on: the feature's own, or the last of its batch. */
  commit: string;
  inBatch: boolean;
  before: Proof["before"];
  check?: CommandRecord;
  /** Build, lint, typecheck and suite. */
  steps: CommandRecord[];
  /** The same, with the user's own tests put back. Empty when none differ. */
  asTheyStood: CommandRecord[];
  /** Tests that failed before the run and still do. */
  oldFailures: number;
}

export interface FeatureStatus {
  id: string;
  title: string;
  passes: boolean;
  state: "waiting" | "working" | "testing" | "passed" | "satisfied" | "held" | "failed" | "blocked" | "dropped";
  dependsOn: string[];
  /** It is built, tested and reviewed on top of these held features, and lands when they are approved. */
  landsWith?: string[];
  failedAttempts: number;
  conflicts: number;
  spendUsd: number;
  /** Holds its latest work, landed or not. */
  branch?: string;
  commit?: string;
  /** The worker's words, given only once the feature has landed. */
  summary?: string;
  /** While it is held: its worker's case for the change, which nobody has checked. */
  reason?: string;
  /** While it is held: identifies what a yes would allow. */
  change?: string;
  evidence?: Evidence;
  /** While it is reopened: about what had landed before, and is still in the result. */
  earlier?: Warnings;
  failure?: Omit<Failure, "output">;
}

/** Set-up or a command of the gate, while it runs. */
export interface RunningCommand {
  step: string;
  command: string;
  seconds: number;
  lastLine: string;
  /** An absolute path. */
  log: string;
}

export interface RunStatus {
  run: string;
  goal: string;
  /** `interrupted` means that it was killed. It goes on just as a paused run does. */
  state: "running" | "interrupted" | "planned" | "paused" | "finished";
  reason?: string;
  branch: string;
  /** The user's commit that the result stands on, and the branch that they were on. */
  base: string;
  baseBranch?: string;
  tip: string;
  /** Where the run's plan, logs and transcripts are. */
  folder: string;
  spendUsd: number;
  /** Some of the spend is at the rate for models with no known price. */
  estimated: boolean;
  budgetUsd: number;
  seconds: number;
  flaky: string[];
  /** Tests that failed before the run and still do: the first 200. */
  failing?: string[];
  questions: { id: string; from: string; question: string }[];
  /** Why the last drop changed nothing. */
  failedDrop?: string;
  /** The user's branch that holds the whole result. `status` also finds a merge by hand, and `runs` does not. */
  acceptedInto?: string;
  leadNote?: string;
  /** Only while the run is live. */
  running?: RunningCommand[];
  features: FeatureStatus[];
}
