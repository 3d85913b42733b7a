import type { z } from "zod";
import { Refusal } from "./errors.ts";
import { clip } from "./text.ts";

const MAX_PROBLEMS = 8;

function describeIssue(issue: z.core.$ZodIssue): string {
  const place = issue.path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
  const isScalar = issue.input !== undefined && typeof issue.input !== "object";
  const got = isScalar ? ` (got ${clip(JSON.stringify(issue.input), 80)})` : "";
  const isMissing = issue.code === "invalid_type" && issue.input === undefined;
  const hint = issue.code === "unrecognized_keys" ? ". Check its spelling and letter case, or remove it" : "";
  return `${place.replace(/^\./, "") || "top level"}: ${isMissing ? "is missing" : issue.message}${got}${hint}`;
}

export function refuseProblems(what: string, problems: readonly string[]): never {
  const more = problems.length > MAX_PROBLEMS ? [`and ${problems.length - MAX_PROBLEMS} more`] : [];
  const lines = [...problems.slice(0, MAX_PROBLEMS), ...more].map((problem) => `  - ${problem}`);
  throw new Refusal(`${what} is not valid. Correct this and try again:\n${lines.join("\n")}`);
}

/** Outside data becomes a real type here, or a refusal that says where it is wrong. */
export function parse<Schema extends z.ZodType>(schema: Schema, data: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(data, { reportInput: true });
  return result.success ? result.data : refuseProblems(what, result.error.issues.map(describeIssue));
}
