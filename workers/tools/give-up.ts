import { z } from "zod";
import { defineTool, words } from "./tool.ts";

export const giveUp = defineTool({
  name: "give_up",
  description:
    'Ends your work because the feature cannot be done honestly as described. Not for a first failed test. Example: {"reason":"The check needs a paid API that is not reachable"}',
  input: z.object({ reason: words }),
  repeatable: true,
});
