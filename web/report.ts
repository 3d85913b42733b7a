import { runMarkdown } from "../orchestrator/report/markdown.ts";
import { RunReader } from "../orchestrator/report/reader.ts";
import type { RunChoice } from "../state/runs/read-status.ts";
import { pageDocument } from "./document.ts";

export type ReportFormat = "md" | "json" | "html";

/** The account of a run. JSON and HTML hold the diffs too, and HTML the logs and transcripts. */
export async function report({
  format = "md",
  ...choice
}: RunChoice & { format?: ReportFormat } = {}): Promise<string> {
  const reader = await RunReader.open(choice);
  try {
    if (format === "md") return runMarkdown(await reader.status());
    const account = await reader.account();
    return format === "json"
      ? `${JSON.stringify(account)}\n`
      : pageDocument({ ...account, ...reader.attachments(account.features) });
  } finally {
    await reader.close();
  }
}
