import { z } from "zod";
import { MAX_LESSON } from "../../state/memory.ts";
import { defineTool } from "./tool.ts";

const piece = z.string().trim().min(1);

export const recallTool = defineTool({
  name: "recall",
  description:
    'Searches lessons and earlier runs\' transcripts. For a problem that may have been met before, not for code. Example: {"words":"ECONNREFUSED redis"}',
  input: z.object({ words: piece }),
  repeatable: true,
});

export const remember = defineTool({
  name: "remember",
  description:
    'Keeps a lesson from what the gate found, for later runs. Only what would spare another worker the same failure. Example: {"feature":"f003","lesson":"Dates in test/fixtures are UTC"}',
  input: z.object({
    feature: z.string().describe("Whose failure it comes from"),
    lesson: piece.max(MAX_LESSON),
    replaces: z.array(piece).max(20).optional().describe("A piece of each lesson that this one merges or corrects"),
  }),
});

export const retire = defineTool({
  name: "retire",
  description:
    'Archives a lesson that this run showed to be wrong. Not one that is merely unused. Example: {"piece":"fixtures are UTC"}',
  input: z.object({ piece }),
});
