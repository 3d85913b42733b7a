import { z } from "zod";
import { runToOwn } from "../../../state/runs/choose.ts";
import { commonDirOf } from "../../../state/runs/read-status.ts";
import { defineTool } from "../../../workers/tools/tool.ts";
import { RunReader } from "../../report/reader.ts";
import orders from "../definitions.ts";
import { takesText, targetOf } from "../give.ts";
import type { Offer, Order } from "../types.ts";

const sorted = [...orders].sort(([, a], [, b]) => Number(takesText(b)) - Number(takesText(a)));
const groups = ["feature", "question", undefined].map((target) =>
  sorted.filter(([, each]) => targetOf(each) === target),
);
const [forFeature, forQuestion, forRun] = groups.map((group) =>
  group.map(([name, { hint }]) => (hint ? `${name} (${hint})` : name)).join(", "),
);

/** The chat's tool for every order. */
export const act = defineTool({
  name: "act",
  description: `Acts on the latest run, only as the person wishes. With a feature as target: ${forFeature}. With a question's id: ${forQuestion}. With none: ${forRun}. Example: {"action":"retry","target":"f003","text":"Parse dates as UTC"}`,
  input: z.object({
    action: z.enum(groups.flat().map(([name]) => name)),
    target: z.string().default(""),
    text: z.string().max(4000).default(""),
  }),
});

/** The run that an order would go to, and what the person must be shown before they say yes. */
export async function proposeOrder(
  name: string,
  target: string,
  cwd?: string,
): Promise<Partial<Offer> & { run: string }> {
  const { kind, shownOptions, onFeature, onOverview, inHeader = onOverview } = orders.get(name) as Order;
  const reader = await RunReader.open({ cwd, run: kind && (await runToOwn(commonDirOf(cwd), undefined)).id });
  try {
    const offer = shownOptions && (onFeature?.(await reader.feature(target)) ?? inHeader?.(await reader.overview()));
    return { ...offer, run: reader.folder.id };
  } finally {
    await reader.close();
  }
}
