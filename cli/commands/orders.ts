import { NEEDS_A_MODEL } from "../../orchestrator/decide/index.ts";
import type { ResumeOptions } from "../../orchestrator/lifecycle/request.ts";
import { giveOrder } from "../../orchestrator/orders/give.ts";
import type { Order } from "../../orchestrator/orders/types.ts";
import { openPullRequests, type PullRequestOptions } from "../../orchestrator/ship/pull-requests.ts";
import type { RunEvent } from "../../protocols/journal/events.ts";
import type { Shown } from "../../protocols/report/account.ts";
import { lastShownChange } from "../shown-changes.ts";
import { createNarrator } from "../view/narrator.ts";
import { say } from "../view/print.ts";

/** Some orders run the gate, which takes a while. */
function narrated(): (event: RunEvent) => void {
  const narrate = createNarrator();
  return (event) => {
    // What was ordered is told by the receipt.
    const line = event.type !== "accepted" && event.type !== "asked" && narrate(event);
    if (line) say(line);
    const reason = event.type === "end" && event.outcome.state === "paused" && event.outcome.reason;
    if (reason && reason !== NEEDS_A_MODEL) say(reason);
  };
}

export async function give(order: Order, args: string[], flags: ResumeOptions & Shown): Promise<void> {
  if (order.shownOptions?.includes("change")) flags.change ??= await lastShownChange(args[0] ?? "", flags.run);
  const { message, needsResume, run = flags.run } = await giveOrder(order, args, { ...flags, onEvent: narrated() });
  say(needsResume ? `${message}\nGo on with: coppice resume${run ? ` --run ${run}` : ""}` : message);
}

export async function pullRequests(flags: PullRequestOptions): Promise<void> {
  for (const { action, url, branch } of await openPullRequests({ ...flags, onEvent: narrated() }))
    say(`${action} ${url} (${branch})`);
}
