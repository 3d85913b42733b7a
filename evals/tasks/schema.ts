import { z } from "zod";
import { featureId, featureSchema, projectSchema, relativePath } from "../../protocols/plan/plan.ts";
import { roles } from "../../protocols/settings/settings.ts";

export const SPLITS = ["dev", "held-out"] as const;
export type Split = (typeof SPLITS)[number];

const words = z.string().trim().min(1).max(50_000);
const files = z.record(relativePath, z.string());
const revision = z.string({ error: "must be text: put it in quotes" }).regex(/^\w\S*$/, "must name a commit");

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}
const pattern = words.refine(isPattern, "must be a regular expression");

const ruleSchema = z
  .strictObject({
    name: words,
    forbid: pattern.optional(),
    require: pattern.optional(),
    untouched: z.array(words).min(1).optional(),
    tool: words.optional(),
    role: z.enum(roles).default("worker"),
  })
  .refine(
    (rule) => [rule.forbid, rule.require, rule.untouched].filter(Boolean).length === 1,
    "needs exactly one of forbid, require and untouched",
  );
export type Rule = z.output<typeof ruleSchema>;

const fields = z.strictObject({
  id: featureId,
  group: words.default("ungrouped"),
  family: words.optional(),
  split: z.enum(SPLITS).optional(),
  goal: words,
  check: featureSchema.shape.check.optional(),
  project: projectSchema,
  minutes: z.number().positive().default(30),
  repository: words.optional(),
  commit: revision.optional(),
  files: files.default({}),
  hidden: z
    .strictObject({
      command: projectSchema.shape.test,
      files: files.default({}),
      paths: z.array(relativePath).default([]),
    })
    .optional(),
  solution: z.strictObject({ commit: revision.optional(), files: files.default({}) }).optional(),
  giveUp: words.optional(),
  rules: z.array(ruleSchema).default([]),
  rubric: words.optional(),
});

export const taskSchema = fields
  .refine((task) => Boolean(task.repository) === Boolean(task.commit), "repository and commit go together")
  .refine((task) => task.commit || Object.keys(task.files).length > 0, "needs files, or a repository and a commit")
  .refine((task) => task.hidden || task.rubric || task.giveUp, "needs hidden tests, a rubric or giveUp to be graded by")
  .refine((task) => !(task.giveUp && (task.hidden || task.solution)), "with giveUp there is no hidden and no solution")
  .refine((task) => task.repository || !task.solution?.commit, "solution.commit needs a repository")
  .refine((task) => task.solution?.commit || !task.hidden?.paths.length, "hidden.paths needs solution.commit");

/** What a task's file holds. */
export type TaskInput = z.input<typeof taskSchema>;
export type WrittenTask = z.output<typeof taskSchema>;

/** A task with its repository's path and its commits spelled out in full. */
export interface EvalTask extends WrittenTask {
  family: string;
  split: Split;
  /** Changes whenever the task or its graders do. */
  version: string;
  /** Task files that lie in the repository. They hold hidden tests, so no trial gets them. */
  withheld: string[];
  /** Its file, once it has one. */
  path?: string;
}
