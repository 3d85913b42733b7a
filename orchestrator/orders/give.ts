import { setTimeout as sleep } from "node:timers/promises";
import type { RunStatus } from "../../protocols/report/status.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import orders from "./definitions.ts";
import type { Receipt } from "./sender.ts";
import type { Order, Reply } from "./types.ts";

const RECEIPTS: Record<Receipt["state"], string> = {
  live: "The live run has it.",
  queued: "Another command has the run, and carries this out next. What needs a model then waits for: coppice resume",
  done: "Done.",
  waiting: "Noted. The rest waits until the run is resumed.",
};

const REFUSAL_MS = 3000;

/** How a build ended, if it does so at once, as one that is refused does. Otherwise `goesOn`. */
export const howItBegins = (running: Promise<RunStatus>, goesOn: string): Promise<string> =>
  Promise.race([
    running.then(({ state, reason }) => reason ?? `The run is ${state}.`),
    sleep(REFUSAL_MS, goesOn, { ref: false }),
  ]);

const replyTo = ({ state, run }: Receipt): Reply => ({
  message: RECEIPTS[state],
  needsResume: state === "waiting",
  run,
});

export const targetOf = (order: Order): "feature" | "question" | undefined =>
  order.onFeature ? "feature" : order.onQuestion && "question";

export const takesText = (order: Order): boolean => order.usage.split(" ").length > (targetOf(order) ? 2 : 1);

/** Carries an order out, and puts the result into words. */
export async function giveOrder(order: Order, args: readonly string[], options: ResumeOptions): Promise<Reply> {
  const result = await order.carryOut(...args, options);
  const reply = (await order.reply?.(result, options)) ?? replyTo(result as Receipt);
  return reply.run ? { ...reply, message: `On ${reply.run}: ${reply.message}` } : reply;
}

/** For the page and the chat. Neither can wait for a whole build, so `keep` takes that over and says how it began. */
export async function giveConfirmedOrder(
  { name, target, text, shown = {} }: { name: string; target: string; text: string; shown?: object },
  options: ResumeOptions,
  keep: (running: Promise<RunStatus>) => Promise<string>,
): Promise<Reply> {
  const order = orders.get(name) as Order;
  if (order.kind === "build") return { message: await keep(order.carryOut(options) as Promise<RunStatus>) };
  const args = [...(targetOf(order) ? [target] : []), ...(takesText(order) ? [text] : [])];
  const allowed = Object.entries(shown).filter(([option]) => order.shownOptions?.includes(option));
  return giveOrder(order, args, { ...options, ...Object.fromEntries(allowed) });
}
