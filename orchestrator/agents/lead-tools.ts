import type { Action } from "../../protocols/journal/events.ts";
import { abandonFeature, addFeatures, askHuman, prioritizeFeature, retryFeature } from "../../workers/roles/lead.ts";
import { commitSource } from "../../workers/tools/files/commit-source.ts";
import { readingTools } from "../../workers/tools/files/read-search.ts";
import { type Tool, ToolError } from "../../workers/tools/tool.ts";
import type { LiveRun, RunStore } from "../engine/context.ts";
import { lessonTools } from "./lesson-tools.ts";
import { mailTool } from "./mail-tool.ts";
export function leadTools(context: LiveRun & RunStore): Tool[] {
  const order = async (action: Action): Promise<string> => {
    const objection = await context.act(action);
    if (objection) throw new ToolError("not_allowed", objection, "Choose another way, or leave it as it is.");
    return "Done.";
  };
  return [
    ...readingTools(commitSource(context.repository, context.state.tip), context.secrets),
    mailTool(context, "lead"),
    ...lessonTools(context),
    retryFeature((input) => order({ type: "retried", by: "lead", ...input })),
    addFeatures((input) => order({ type: "added", by: "lead", ...input })),
    prioritizeFeature((input) => order({ type: "prioritized", by: "lead", ...input })),
    abandonFeature((input) => order({ type: "abandoned", by: "lead", ...input })),
    askHuman(async ({ question }) => {
      const id = `q${context.inboxes.read("human", 0).messages.length + 1}`;
      await context.inboxes.send("human", { request_id: id, from_agent: "lead", kind: "question", content: question });
      return order({ type: "asked", from: "lead", to: "human", id, question });
    }),
  ];
}
