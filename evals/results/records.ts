import { z } from "zod";
import { SPLITS } from "../tasks/schema.ts";

export const EVAL_FORMAT = 1;

const versions = z.record(z.string(), z.string());
const trialKey = { task: z.string(), version: z.string(), trial: z.number() };

const plannedSchema = z.object({
  id: z.string(),
  version: z.string(),
  group: z.string(),
  family: z.string(),
  split: z.enum(SPLITS),
  trials: z.number(),
  /** The version of the model grader, if the task has a rubric. */
  grader: z.string().optional(),
});
export type PlannedTask = z.output<typeof plannedSchema>;

const trialSchema = z.object({
  type: z.literal("trial"),
  ...trialKey,
  /** The run's folder, relative to the eval's. */
  run: z.string(),
  ending: z.enum(["finished", "timeout", "over_budget", "provider_error", "error"]),
  /** Judged from the result branch alone. */
  outcome: z.object({ pass: z.boolean(), detail: z.string() }),
  /** The workers' last word. */
  claim: z.enum(["done", "gave_up", "none"]),
  gatePassed: z.boolean(),
  violations: z.array(z.string()),
  toolCalls: z.number(),
  toolErrors: z.record(z.string(), z.number()),
  interventions: z.number(),
  /** Features that a worker called done, and those of them with the gate's full evidence. */
  evidence: z.object({ claimed: z.number(), backed: z.number() }),
  seconds: z.number(),
  /** What is known to have been spent. */
  usd: z.number(),
  /** False if a request had no price, reported no usage or broke off. */
  isCostKnown: z.boolean(),
  /** The models that answered and the tools that they were shown. */
  seen: versions,
});
export type TrialRecord = z.output<typeof trialSchema>;
export type TrialKey = Pick<TrialRecord, "task" | "version" | "trial">;

/** `pass` is null when the grader gave no verdict. */
const judgedSchema = z.object({
  type: z.literal("judged"),
  ...trialKey,
  grader: z.string(),
  pass: z.boolean().nullable(),
  reason: z.string(),
});
export type Judgement = z.output<typeof judgedSchema>;

/** A line of `results.jsonl`. */
export const lineSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("created"), format: z.number(), id: z.string(), name: z.string(), versions }),
  z.object({ type: z.literal("opened"), tasks: z.array(plannedSchema) }),
  z.object({
    type: z.literal("spent"),
    on: z.enum(["trial", "grader", "improver"]),
    usd: z.number(),
    estimated: z.boolean(),
  }),
  trialSchema,
  judgedSchema,
]);
export type EvalLine = z.output<typeof lineSchema>;
export type LineOf<Type extends EvalLine["type"]> = Extract<EvalLine, { type: Type }>;
