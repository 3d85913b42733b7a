import { z } from "zod";
import type { Transcript } from "../../state/transcript.ts";
import { bullets } from "../roles/prompt.ts";
import { defineTool, type Tool } from "./tool.ts";

const item = z.string().trim().min(1).max(500);
const items = z.array(item).max(50).default([]);

// Its shape allows only one item in progress.
const taskList = defineTool({
  name: "task_list",
  description:
    'Replaces your task list, which is kept when your context is cut. Not for short work. Example: {"done":["Parse"],"doing":"Format","next":["Test"]}',
  input: z.object({ done: items, doing: item.optional(), next: items }),
  repeatable: true,
});

export const taskListTool = (transcript: () => Transcript): Tool =>
  taskList(async ({ done, doing, next }) => {
    const lines = [
      ...done.map((text) => `[x] ${text}`),
      ...(doing ? [`[in progress] ${doing}`] : []),
      ...next.map((text) => `[ ] ${text}`),
    ];
    transcript().append({ type: "task_list", text: `Your task list:\n${bullets(lines)}` });
    return "Noted.";
  });
