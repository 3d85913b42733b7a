import { z } from "zod";

const names = z.array(z.string());

/** One command that the gate ran. */
export const commandRecordSchema = z.object({
  step: z.enum(["setup", "build", "lint", "typecheck", "check", "suite"]),
  command: z.string(),
  commit: z.string(),
  exitCode: z.number(),
  ms: z.number(),
  /** Null when no known runner reported, so that the exit status alone decided. */
  tests: z.object({ runners: names, passed: z.number(), failed: z.number(), skipped: z.number() }).nullable(),
  /** Relative to the run's folder. */
  log: z.string(),
  /** Where it ran, if that was not with the orchestrator. */
  machine: z.string().optional(),
});
export type CommandRecord = z.output<typeof commandRecordSchema>;

export const failureSchema = z.object({
  kind: z.enum([
    "conflict",
    "no_change",
    "hygiene",
    "setup",
    "build",
    "lint",
    "typecheck",
    "check",
    "vacuous",
    "suite",
    "changed_tests",
    "flaky",
    "review",
    "regressed",
    "stuck",
    "gave_up",
    "limit",
  ]),
  summary: z.string(),
  output: z.string().optional(),
  log: z.string().optional(),
  /** The feature whose check failed. */
  feature: z.string().optional(),
  /** The tests that failed in every run of the suite. */
  tests: names.optional(),
  /** The files in conflict, or the tests whose change needs a person's yes. */
  files: names.optional(),
});
export type Failure = z.output<typeof failureSchema>;

/** A worker's edits, saved as one commit on top of the commit that it started from. */
export const savedSchema = z.object({
  base: z.string(),
  commit: z.string(),
  /** How the commit differs from what the worker left, in words for that worker. */
  problems: z.array(z.string()).optional(),
});
export type Saved = z.output<typeof savedSchema>;

export const submissionSchema = z.object({
  /** The worker's own words. They are a claim until the feature lands. */
  summary: z.string(),
  files: names,
  /** Existing tests that it modifies or removes. */
  editedTests: names,
  /** Identifies the changed files, as they were and as they are. */
  digest: z.string(),
  /** It adds chance, clocks or threads, so one green run says less. */
  erratic: z.boolean(),
  /** Its tests patch shared objects, write files or end the process, so they may hide other tests' failures. */
  intrusive: z.boolean().optional(),
  /** What the reviewer and the human should look at. */
  flags: names,
});
export type Submission = z.output<typeof submissionSchema>;

/** How the check behaved without the change, strongest first. */
export const proofSchema = z.object({
  before: z.enum(["failed_assertion", "failed", "failed_to_load", "ran_no_test", "exempt", "already_satisfied"]),
  record: commandRecordSchema.optional(),
});
export type Proof = z.output<typeof proofSchema>;

export const reviewSchema = z.object({ digest: z.string(), approve: z.boolean(), findings: names });
export type Review = z.output<typeof reviewSchema>;

/** What passed on one commit. */
export const gatePassSchema = z.object({
  commit: z.string(),
  checks: z.array(commandRecordSchema.extend({ feature: z.string() })),
  /** Build, lint, typecheck and suite. */
  steps: z.array(commandRecordSchema),
  /** The same with the user's own tests put back, when any differ. */
  asTheyStood: z.array(commandRecordSchema),
  flaky: names,
  /** Tests that failed before the run and still do. */
  oldFailures: z.number(),
  /** The first of their names. */
  failing: names.optional(),
  /** Of a baseline: the ignored paths that the project's own commands make. */
  outputs: names.optional(),
  /** Settings, and tests that only follow a move, which later work is measured against as they are in this commit. */
  adopted: names.optional(),
  /** The file that holds results per test, relative to the run's folder. */
  results: z.string(),
  /** The results that it was compared with. */
  reference: z.string().optional(),
});
export type GatePass = z.output<typeof gatePassSchema>;

/** Leave to change some of the user's tests, and the commit that holds them as they now stand. */
export interface Permit {
  readonly commit: string;
  readonly edited: readonly string[];
  readonly globs: readonly string[];
  readonly approved: readonly string[];
}
