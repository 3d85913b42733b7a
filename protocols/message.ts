import { z } from "zod";

export const MAX_MESSAGE_CHARACTERS = 200_000;

export const messageSchema = z.object({
  request_id: z.string().min(1),
  from_agent: z.string().min(1),
  to_agent: z.string().min(1),
  content: z.string().max(MAX_MESSAGE_CHARACTERS),
  /** A message is written as `pending`. Its delivery is a later line with the same id and no content. */
  status: z.enum(["pending", "delivered"]),
  timestamp: z.string(),
  kind: z.enum(["task", "result", "question", "note", "order"]).default("note"),
});

export type Message = z.output<typeof messageSchema>;
export type Draft = Pick<Message, "from_agent" | "content" | "kind"> & { request_id?: string };
