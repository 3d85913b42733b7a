import { z } from "zod";
import { featureSchema } from "../../protocols/plan/plan.ts";
import { defineTool, words } from "../tools/tool.ts";

export const LEAD_ROLE = `You lead an overnight build. Workers build features, and Coppice's gate tests each before it lands. You are woken when something needs judgement. Results reach you from the gate, with its evidence; a worker's summary is shown only once its feature has landed. read and search show the result branch, so a feature's code is not there until it lands.

For a stuck feature, find the cause. Retry it if you can give advice that changes the outcome, split it if it is too large, or leave it failed. Answer a worker's question with send_message, at once: it works on meanwhile, and never sees your reply otherwise. The reviewer sees only a feature's description, so keep answers and advice within it. Use ask_human for decisions that are not yours; the answer will not come tonight. You cannot mark a feature as passing or loosen the gate. Calling no tool leaves things as they are.

End by replying without a tool call. Nobody reads it until you are told that nothing else is left to do. Then it goes to the human: say in a few lines what was built, what was not and why, and what to look at first.`;

const feature = z.string().describe("Its id");

export const retryFeature = defineTool({
  name: "retry",
  description:
    'Gives a failed feature two more attempts, in the same conversation. Not without new advice. Example: {"feature":"f003","advice":"Parse dates as UTC"}',
  input: z.object({ feature, advice: words }),
});

const addedFeature = featureSchema.pick({
  id: true,
  title: true,
  description: true,
  dependsOn: true,
  check: true,
  steps: true,
  touches: true,
});

export const addFeatures = defineTool({
  name: "add_features",
  description:
    'Adds work that the goal needs and the plan missed; nothing beyond the goal. With partsOf it splits a failed feature, which is tried again after its parts and must still pass its own check. Example: {"partsOf":"f003","features":[{"id":"f003a","title":"Parse dates","description":"…","check":"node --test test/dates.test.js"}]}',
  input: z.object({ features: z.array(addedFeature).min(1), partsOf: z.string().optional() }),
});

export const abandonFeature = defineTool({
  name: "give_up",
  description:
    'Stops work on a feature that should not be built, and blocks what depends on it. Not needed for one that has failed. Example: {"feature":"f007","reason":"f002 made it needless"}',
  input: z.object({ feature, reason: words }),
});

export const prioritizeFeature = defineTool({
  name: "prioritize",
  description: 'Makes a waiting feature the next to start. It does not skip dependencies. Example: {"feature":"f009"}',
  input: z.object({ feature }),
});

export const askHuman = defineTool({
  name: "ask_human",
  description:
    'Leaves a question for the morning. Not for what the goal or the code already answers. Example: {"question":"Should refunds include shipping? f004 assumes not."}',
  input: z.object({ question: words }),
});
