import { z } from "zod";
import { defineTool } from "./tool.ts";

export const sendMessage = defineTool({
  name: "send_message",
  description:
    'Sends a short note to a worker (by feature id) or a question to "lead". It does not wait: go on working, and any answer arrives with a later tool result. Only for what the other must know, never for status or thanks. Example: {"to":"f002","content":"I renamed price to cents"}',
  input: z.object({ to: z.string().min(1), content: z.string().trim().min(1).max(4000) }),
});

export const giveUp = defineTool({
  name: "give_up",
  description:
    'Ends your work because the feature cannot be done honestly as described. Not for a first failed test. Example: {"reason":"The check needs a paid API that is not reachable"}',
  input: z.object({ reason: z.string().trim().min(1).max(4000) }),
  repeatable: true,
});

export const runSetup = defineTool({
  name: "run_setup",
  description:
    "Updates lockfiles and runs the project's set-up, with the network. Use it after you edit a dependency manifest such as package.json, and for nothing else. Example: {}",
  input: z.object({}),
  repeatable: true,
});
