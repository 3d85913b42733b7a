import { z } from "zod";
import { failureSchema, gatePassSchema } from "./evidence.ts";

const id = z.string();
const ids = z.array(id);

/** Work that takes time and touches the world. It ends with one outcome event. */
export const jobSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("plan") }),
  z.object({ kind: z.literal("baseline"), commit: z.string() }),
  /** With `entrants`, that many workers race and one's work is chosen. */
  z.object({ kind: z.literal("attempt"), feature: id, base: z.string(), entrants: z.number().optional() }),
  z.object({ kind: z.literal("prove"), feature: id }),
  z.object({ kind: z.literal("review"), feature: id }),
  z.object({ kind: z.literal("stack"), features: ids, onto: z.string() }),
  /** Puts a batch through the gate. */
  z.object({ kind: z.literal("trial"), features: ids, also: ids, commit: z.string() }),
  /** Makes the result branch, or moves it to what was rebuilt. */
  z.object({ kind: z.literal("branch"), from: z.string().optional(), commit: z.string() }),
  z.object({ kind: z.literal("rebuild"), without: ids }),
  z.object({ kind: z.literal("land"), features: ids, from: z.string(), to: z.string() }),
  /** An early audit is of a commit that has yet to land, so it reopens nothing. */
  z.object({ kind: z.literal("audit"), features: ids, commit: z.string(), early: z.boolean() }),
  z.object({ kind: z.literal("lead"), reasons: z.array(z.string()), closing: z.boolean() }),
]);
export type Job = z.output<typeof jobSchema>;
export type JobOf<Kind extends Job["kind"]> = Extract<Job, { kind: Kind }>;

/** Neighbours in the queue that are tested together, on the last one's commit. */
export const batchSchema = z.object({
  features: ids,
  /** Features ahead whose checks this batch is suspected of breaking. */
  also: ids,
  /** It is part of a batch in which these tests failed, and were seen to fail again. */
  confirmed: ids.optional(),
  passed: gatePassSchema.optional(),
  failure: failureSchema.optional(),
});
export type Batch = z.output<typeof batchSchema>;

export const outcomeSchema = z.object({
  state: z.enum(["finished", "planned", "paused"]),
  reason: z.string().optional(),
});
export type Outcome = z.output<typeof outcomeSchema>;

/** What `decide` may order. Each is written to the journal before it takes effect. */
export const decisionSchemas = [
  z.object({ type: z.literal("start"), job: jobSchema }),
  /** Asks an agent to stop before its next model call. */
  z.object({ type: z.literal("recall"), job: z.number() }),
  /** Replaces the batches from position `from` on. */
  z.object({ type: z.literal("regroup"), from: z.number(), batches: z.array(batchSchema) }),
  /** Takes a candidate out of the queue. With a failure, it is to blame if all that was ahead of it lands. */
  z.object({ type: z.literal("withdraw"), feature: id, failure: failureSchema.optional() }),
  /** Acts on a feature's failure. */
  z.object({
    type: z.literal("send_back"),
    feature: id,
    failure: failureSchema,
    to: z.enum(["pending", "failed", "held"]),
    /** A conflict of work that was built on a candidate which was taken back. It is not counted. */
    excused: z.boolean().optional(),
  }),
  z.object({ type: z.literal("end"), outcome: outcomeSchema }),
] as const;
export type Decision = z.output<(typeof decisionSchemas)[number]>;
