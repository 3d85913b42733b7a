import { z } from "zod";
import { parse, refuseProblems } from "../parse.ts";
import { clip } from "../text.ts";
import { findCycle } from "./graph.ts";

export const MAX_FEATURES = 10_000;
const RESERVED_IDS = ["lead", "human", "orchestrator", "initializer", "scaffold"];

const text = (limit: number): z.ZodString =>
  z
    .string()
    .max(limit)
    .refine((value) => !value.includes("\0"), "must not hold a NUL character");
// A carriage return would become part of a command's last word.
const script = text(50_000).overwrite((value) => value.replaceAll("\r\n", "\n").trim());
const command = script.min(1, "must not be empty");
const globs = z.array(text(500).trim().min(1)).max(200);

export const relativePath = text(500).refine(
  (path) => path.split("/").every((part) => !["", ".", "..", ".git"].includes(part.toLowerCase())),
  "must be a plain path inside the repository, such as test/a.test.js",
);

export const featureId = z
  .string()
  .trim()
  .refine(
    (id) => /^[A-Za-z0-9][\w.-]{0,63}$/.test(id) && !/\.\.|\.$|\.lock$/.test(id),
    'is unfit for a branch name: use up to 64 letters, digits, "-", "_" or single inner dots',
  )
  .refine((id) => !RESERVED_IDS.includes(id.toLowerCase()), "is a name that Coppice uses itself: choose another id");

export const featureSchema = z.strictObject({
  id: featureId.describe("Short and unique, such as f001"),
  title: text(1000).trim().min(1).describe("One imperative line; it becomes the commit subject"),
  description: text(50_000).default("").describe("All that a worker needs: behaviour, names, files, edge cases"),
  dependsOn: z.array(z.string().trim()).max(MAX_FEATURES).default([]),
  check: command.describe("Runs this feature's tests only. Fails before the feature is built, passes after"),
  steps: z.array(text(5000)).max(200).optional().describe("What a reviewer should confirm"),
  kind: z
    .enum(["feature", "refactor", "docs", "test", "chore"])
    .optional()
    .describe("Anything but feature is work that no test can show: its check need not fail first"),
  changesTests: globs.optional().describe("Globs of existing tests whose expectations this feature must change"),
  touches: globs.optional().describe("Files or folders that it will probably edit"),
  tests: z
    .record(relativePath, text(200_000))
    .optional()
    .describe("Acceptance tests, new path to text. No worker can change them"),
  difficulty: z
    .enum(["easy", "hard"])
    .optional()
    .describe("easy: routine, for a cheaper model. hard: a first try will probably fail. Most features are neither"),
  model: text(200).min(1).optional(),
  agent: text(1000).trim().min(1).optional(),
  /** A task file said that it was done, so it may need nothing but its tests. */
  markedDone: z.boolean().optional(),
});

export const projectSchema = z.strictObject({
  test: command.describe("The whole test suite"),
  init: script.default("").describe("Text of init.sh: installs dependencies, safe to run twice, starts no server"),
  build: command.optional().describe("Runs before every check and suite"),
  lint: command.optional(),
  typecheck: command.optional(),
  services: z
    .array(z.strictObject({ name: text(100).min(1), command, ready: command.describe("Exits 0 once it is up") }))
    .max(20)
    .optional()
    .describe("Servers that the tests need, each run in the foreground of its own shell in every sandbox"),
  testFiles: globs.optional().describe("Globs of test files that the usual conventions miss"),
  caches: z.array(relativePath).max(200).optional().describe("Ignored build folders worth keeping, such as target"),
  junit: relativePath
    .optional()
    .describe("The JUnit XML file or folder that the suite writes, if Coppice cannot count its tests"),
  runFiles: command
    .refine((value) => value.includes("{}"), "must hold {} where the files go")
    .optional()
    .describe("Runs only the test files that stand in for {}, if the runner needs more than its usual command"),
  notes: text(8000).optional().describe("What every worker should know: layout, conventions, traps"),
});

export const planSchema = projectSchema.extend({ features: z.array(featureSchema).min(1).max(MAX_FEATURES) });

// `passes` in a file is a claim, so it is read and dropped.
const writtenPlanSchema = planSchema.extend({
  features: z
    .array(featureSchema.extend({ passes: z.boolean().optional() }).transform(({ passes: _, ...feature }) => feature))
    .min(1, "must list at least one feature")
    .max(MAX_FEATURES),
});

export type Feature = z.output<typeof featureSchema>;
export type Project = z.output<typeof projectSchema>;
export type Plan = z.output<typeof planSchema>;
export type PlanInput = z.input<typeof writtenPlanSchema>;

export function graphProblems(features: readonly Feature[]): string[] {
  const problems: string[] = [];
  // Ids name branches and files, and some file systems ignore letter case.
  const seen = new Set<string>();
  for (const { id } of features) {
    if (seen.has(id.toLowerCase())) problems.push(`duplicate id "${id}": give each feature its own`);
    seen.add(id.toLowerCase());
  }
  const ids = new Set(features.map(({ id }) => id));
  for (const { id, dependsOn } of features) {
    for (const unknown of dependsOn.filter((other) => !ids.has(other))) {
      problems.push(`"${id}" has the unknown dependency "${clip(unknown, 80)}": add that feature or correct the id`);
    }
  }
  const cycle = problems.length === 0 && findCycle(features);
  return cycle ? [`dependency cycle ${clip(cycle.join(" -> "), 400)}: remove one of these dependencies`] : problems;
}

/** Other tools' files have `features` too, but neither a suite nor checks. */
export function isPlan(data: unknown): boolean {
  const { test, features } = Object(data);
  return (
    test !== undefined || (Array.isArray(features) && features.some((feature) => Object(feature).check !== undefined))
  );
}

export function parsePlan(data: unknown, what: string): Plan {
  const plan = parse(writtenPlanSchema, data, what);
  const problems = graphProblems(plan.features);
  return problems.length > 0 ? refuseProblems(what, problems) : plan;
}
