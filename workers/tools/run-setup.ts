import { z } from "zod";
import { defineTool } from "./tool.ts";

export const runSetup = defineTool({
  name: "run_setup",
  description:
    "Updates lockfiles and runs the project's set-up, with the network. Use it after you edit a dependency manifest such as package.json, and for nothing else. Example: {}",
  input: z.object({}),
  repeatable: true,
});
