// To add a tool, define it in this folder, or beside its role's prompt in workers/roles/, and add it to a list:
//   orchestrator/agents/worker-tools.ts  the worker's
//   orchestrator/jobs/plan.ts            the initializer's
//   orchestrator/agents/coding-tools.ts  those that both of them have, and the explorer's
//   orchestrator/agents/lead-tools.ts    the lead's; in a chat, orchestrator/orders/chat/tools.ts
//   orchestrator/jobs/review.ts          the reviewer's

import { z } from "zod";
import { messageOf } from "../../protocols/errors.ts";
import { parse } from "../../protocols/parse.ts";
import type { ToolSpec } from "../../protocols/transcript.ts";

/** For an input in plain language, such as a reason or a question. */
export const words = z.string().trim().min(1).max(4000);

/** An error that the model can act on. */
export class ToolError extends Error {
  constructor(code: string, problem: string, suggestion: string) {
    super(`${code}: ${problem}\n${suggestion}`);
  }
}

/** A tool's answer: text for the model, or the value that the agent ends with. */
type ToolOutput<Result> = string | { finish: Result };

export interface Tool<Result = never> {
  spec: ToolSpec;
  /** Running it twice does no harm, so after a crash it is run again rather than answered as interrupted. */
  repeatable: boolean;
  run(input: unknown): Promise<ToolOutput<Result>>;
}

interface ToolDefinition<Schema extends z.ZodType> {
  name: string;
  description: string;
  input: Schema;
  repeatable?: boolean;
}

/** Bounds are enforced, but not worth their tokens in every request. */
function dropBounds({ jsonSchema }: { jsonSchema: Record<string, unknown> }): void {
  for (const key of ["minLength", "maxLength", "maxItems", "minimum", "maximum", "propertyNames", "default"])
    delete jsonSchema[key];
  if (typeof jsonSchema.additionalProperties !== "object") delete jsonSchema.additionalProperties;
}

/** No shell or path can carry one. */
const holdsNul = (value: unknown): boolean =>
  typeof value === "string" ? value.includes("\0") : Object.values(value ?? {}).some(holdsNul);

/** One schema gives the type, the validation and what the model is shown. Bind the result to an agent's I/O. */
export function defineTool<Schema extends z.ZodType>(
  definition: ToolDefinition<Schema>,
): <Result = never>(run: (input: z.output<Schema>) => Promise<ToolOutput<Result>>) => Tool<Result> {
  const { name, description, input, repeatable = false } = definition;
  const { $schema: _, ...schema } = z.toJSONSchema(input, { io: "input", override: dropBounds });
  const spec = { name, description, input_schema: schema as ToolSpec["input_schema"] };
  const read = (raw: unknown): z.output<Schema> => {
    if (holdsNul(raw)) throw new ToolError("bad_input", "The input holds a NUL character.", "Write it as an escape.");
    try {
      return parse(input, raw, "The input");
    } catch (error) {
      throw new ToolError("bad_input", messageOf(error), `Call ${name} again.`);
    }
  };
  return (run) => ({ spec, repeatable, run: async (raw) => run(read(raw)) });
}
