import { z } from "zod";
import { defineTool, words } from "../tools/tool.ts";

export const EXPLORER_ROLE =
  "You answer one question about a repository for another agent, who sees only your last reply. You can read and search, and change nothing. Then reply without a tool call: the conclusion in a few lines, with paths, line numbers and exact names. Say what you did not find.";

export const explore = defineTool({
  name: "explore",
  description:
    'A helper reads the code and returns only its answer. For questions that span many files, not for one lookup. Example: {"question":"Where are prices rounded?"}',
  input: z.object({ question: words }),
  repeatable: true,
});
