import { z } from "zod";
import { defineTool, words } from "./tool.ts";

export const sendMessage = defineTool({
  name: "send_message",
  description:
    'Sends a short note to a worker (by feature id) or a question to "lead". It does not wait: go on working, and any answer arrives with a later tool result. Only for what the other must know, never for status or thanks. Example: {"to":"f002","content":"I renamed price to cents"}',
  input: z.object({ to: z.string().min(1), content: words }),
});
