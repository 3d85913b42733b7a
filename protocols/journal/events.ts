import { z } from "zod";
import { featureSchema, planSchema } from "../plan/plan.ts";
import { taskSchema } from "../plan/tasks.ts";
import type { RunningCommand } from "../report/status.ts";
import { limitsSchema, type Role, roles, settingsInputSchema } from "../settings/settings.ts";
import { type Block, meterSchema } from "../transcript.ts";
import { decisionSchemas } from "./decisions.ts";
import { failureSchema, gatePassSchema, proofSchema, reviewSchema, savedSchema, submissionSchema } from "./evidence.ts";

const feature = z.string();
/** The `seq` of the event that started the job. */
const job = z.number();

export const headerSchema = z.object({
  type: z.literal("created"),
  version: z.number(),
  id: z.string(),
  goal: z.string(),
  /** Says whether a later command means this run. */
  source: z.string(),
  /** The spec or task file that the goal came from. */
  file: z.string().optional(),
  /** From another tool's task file. The initializer adds their checks. */
  tasks: z.array(taskSchema).optional(),
  branch: z.string(),
  base: z.string(),
  /** The branch that the user was on, if any. */
  baseBranch: z.string().optional(),
  /** The repository had no commit, so `base` is an empty one made for the run. */
  unborn: z.boolean(),
  /** The folder made for this run's worktrees. */
  worktrees: z.string(),
});
export type Header = z.output<typeof headerSchema>;

/** All the work of a feature that was dropped after it had landed, as one commit. */
const keptSchema = z.object({ feature, saved: savedSchema });
export type Kept = z.output<typeof keptSchema>;

/** How jobs end. One that arrives for a job that is no longer wanted changes nothing. */
const resultSchemas = [
  z.object({ type: z.literal("planned"), job, plan: planSchema, baseline: gatePassSchema }),
  z.object({ type: z.literal("baselined"), job, baseline: gatePassSchema }),
  z.object({ type: z.literal("submitted"), job, saved: savedSchema, submission: submissionSchema }),
  z.object({ type: z.literal("proved"), job, proof: proofSchema }),
  z.object({ type: z.literal("reviewed"), job, review: reviewSchema }),
  z.object({
    type: z.literal("stacked"),
    job,
    candidates: z.array(z.object({ feature, parent: z.string(), commit: z.string(), saved: savedSchema.optional() })),
    /** The feature at which stacking stopped. With `behind`, it conflicts only once that candidate is there. */
    stopped: z.object({ feature, failure: failureSchema, behind: feature.optional() }).optional(),
  }),
  /** The gate passed. Wherever the journal says `trial`, it means such a pass. */
  z.object({ type: z.literal("tried"), job, trial: gatePassSchema }),
  z.object({ type: z.literal("branched"), job }),
  /** `commits` has the new commit of each landing that stays, in order. There is no `trial` if the tip had one before. */
  z.object({
    type: z.literal("rebuilt"),
    job,
    commits: z.array(z.string()),
    trial: gatePassSchema.optional(),
    kept: z.array(keptSchema).optional(),
  }),
  z.object({ type: z.literal("landed"), job }),
  /** The batch was judged against older results than it must be, and is tested again. */
  z.object({ type: z.literal("outdated"), job }),
  z.object({ type: z.literal("audited"), job, broken: z.array(z.object({ feature, failure: failureSchema })) }),
  z.object({ type: z.literal("led"), job, note: z.string() }),
  z.object({ type: z.literal("failed"), job, failure: failureSchema, saved: savedSchema.optional() }),
  z.object({ type: z.literal("interrupted"), job, saved: savedSchema.optional() }),
] as const;
export const resultSchema = z.discriminatedUnion("type", resultSchemas);
export type JobResult = z.output<(typeof resultSchemas)[number]>;

const by = z.enum(["lead", "human"]);

/** What the lead and the human may do. None of it can set `passes`. */
const actionSchemas = [
  /** `digest` identifies the plan file that this came from, if it came from `--plan`. */
  z.object({ type: z.literal("amended"), plan: planSchema, digest: z.string().optional() }),
  z.object({ type: z.literal("added"), by, features: z.array(featureSchema), partsOf: feature.optional() }),
  z.object({ type: z.literal("retried"), by, feature, advice: z.string() }),
  z.object({ type: z.literal("abandoned"), by, feature, reason: z.string() }),
  z.object({ type: z.literal("prioritized"), by, feature }),
  /** `change`, and a drop's `dependants`, tie the order to what the person was shown. */
  z.object({ type: z.literal("approved"), feature, files: z.array(z.string()), change: z.string().optional() }),
  z.object({ type: z.literal("reopened"), feature, comment: z.string() }),
  z.object({ type: z.literal("dropped"), feature, dependants: z.array(feature).optional() }),
  z.object({ type: z.literal("answered"), id: z.string(), answer: z.string() }),
  z.object({ type: z.literal("asked"), from: z.string(), to: by, id: z.string(), question: z.string() }),
] as const;
const actionSchema = z.discriminatedUnion("type", actionSchemas);
export const orderSchema = z.discriminatedUnion("type", [...actionSchemas, z.object({ type: z.literal("stop") })]);
export type InboxOrder = z.output<typeof orderSchema>;
export type Action = z.output<typeof actionSchema>;

const spentSchema = meterSchema.extend({
  type: z.literal("spent"),
  role: z.enum(roles),
  feature: feature.optional(),
  model: z.string(),
  /** The model has no known price. */
  estimated: z.boolean(),
  /** The request broke off, so it is not a turn. */
  broken: z.boolean().optional(),
});
export type Spent = z.output<typeof spentSchema>;

/** The run now stands on another of the user's commits, and what had landed must land again. */
const updatedSchema = z.object({
  type: z.literal("updated"),
  base: z.string(),
  baseBranch: z.string(),
  /** Of `base`, or of the scaffold on top of it. */
  baseline: gatePassSchema,
  /** The features that had landed, in that order. */
  carried: z.array(
    z.object({
      feature,
      /** All of its work that `base` lacks, as one change. */
      saved: savedSchema,
      /** Describes that change, if it was made of several. */
      submission: submissionSchema.optional(),
      /** The files in which those did not fit together. */
      conflicts: z.array(z.string()),
      /** Its commits that `base` holds already. */
      merged: z.array(savedSchema),
    }),
  ),
});
export type Updated = z.output<typeof updatedSchema>;

export const eventSchema = z.discriminatedUnion("type", [
  headerSchema,
  z.object({ type: z.literal("opened"), limits: limitsSchema, flags: settingsInputSchema }),
  ...decisionSchemas,
  ...resultSchemas,
  ...actionSchemas,
  spentSchema,
  /** The gate passed on a commit that had landed in the middle of a batch. */
  z.object({ type: z.literal("verified"), trial: gatePassSchema }),
  z.object({ type: z.literal("pushed"), remote: z.string(), branch: z.string(), commit: z.string() }),
  z.object({ type: z.literal("accepted"), into: z.string(), commit: z.string() }),
  updatedSchema,
  /** What the machines of a queue offer has changed. */
  z.object({ type: z.literal("resized"), workers: z.number(), suites: z.number() }),
  z.object({ type: z.literal("claimed"), job, machine: z.string() }),
  /** How far an attempt on another machine has got. With no `saved`, its transcript is ahead of its saved work. */
  z.object({ type: z.literal("checkpoint"), job, saved: savedSchema.optional() }),
  z.object({ type: z.literal("ran"), by: z.string(), command: z.string() }),
  z.object({ type: z.literal("notice"), text: z.string() }),
  /** How far the orchestrator has acted on its inbox: up to the message `order`, which may have met an `objection`. */
  z.object({
    type: z.literal("read"),
    cursor: z.number(),
    order: z.string().optional(),
    objection: z.string().optional(),
  }),
]);
export type Event = z.output<typeof eventSchema>;

/** An event as the journal holds it. */
export type Entry = Event & {
  /** Counts from 0. */
  seq: number;
  /** Milliseconds since 1970. */
  at: number;
  /** Coppice was not running between the entry before and this one. */
  downtime?: true;
};

/** What an agent is doing. Views consume it; the journal and the model never see it. */
export type Activity = { role: Role; feature?: string } & (
  | { type: "turn_start" }
  | { type: "tool_start"; tool: string; detail: string }
  | { type: "tool_end"; tool: string; isError: boolean; ms: number }
  /** With `traceContent`, `exchange` has what was new in the request, and the reply. */
  | { type: "turn_end"; stopReason: string; text: string; exchange?: [Block[], Block[]] }
);

/** Comes about once a second for a command that takes longer than that, and when it has `ended`. It is not stored. */
export interface Progress extends RunningCommand {
  type: "running";
  ended: boolean;
}

export type RunEvent = Entry | ((Activity | Progress) & { at: number });

/** A line for the user. */
export const notice = (text: string): Event => ({ type: "notice", text });

/** Keeps the commands that are running, by their logs. */
export function noteProgress(running: Map<string, RunningCommand>, progress: Progress): void {
  const { step, command, seconds, lastLine, log } = progress;
  if (progress.ended) running.delete(log);
  else running.set(log, { step, command, seconds, lastLine, log });
}
