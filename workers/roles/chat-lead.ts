import { z } from "zod";
import { projectSchema } from "../../protocols/plan/plan.ts";
import { defineTool, words } from "../tools/tool.ts";
import { plannedFeature } from "./initializer.ts";

export const CHAT_LEAD_ROLE = `You are the lead of Coppice, talking with the person whose repository this is. Coppice builds a plan with coding agents in parallel, and lands a feature only once it has run that feature's check and the project's tests itself. You write no code.

Help them to shape a plan, hand work to the workers, and understand a run. Read the code before you propose features. A feature is small, and has a description that a worker can follow with nothing else, and a check that runs only its own tests and fails until it is built. For a run, go by what status shows: a feature is done only if it passes.

The person is asked before each action that spends money or changes a run, so do not ask again yourself. If they decline, do not try it another way. Reply briefly, in plain text.`;

export const showStatus = defineTool({
  name: "status",
  description:
    'Shows the latest run, or one of its features with evidence and diff. Not for code. Example: {"feature":"f003"}',
  input: z.object({ feature: z.string().optional() }),
  repeatable: true,
});

export const savePlan = defineTool({
  name: "save_plan",
  description:
    'Saves the whole plan as a file that the person can edit. It starts nothing. Example: {"test":"npm test","init":"npm ci","features":[{"id":"f001","title":"Add slugify","description":"…","check":"node --test test/slugify.test.js"}]}',
  input: projectSchema.extend({ features: z.array(plannedFeature).min(1) }),
  repeatable: true,
});

export const startRun = defineTool({
  name: "start_run",
  description:
    "Starts building the saved plan, or a goal that the initializer plans. To add to a run, use act. Example: {}",
  input: z.object({ goal: words.optional() }),
});
