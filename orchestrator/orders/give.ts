import type { RunStatus } from "../../protocols/report/status.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import orders from "./definitions.ts";
import type { Receipt } from "./sender.ts";
import type { OrderDefinition, Reply } from "./types.ts";

const RECEIPTS: Record<Receipt["state"], string> = {
  live: "The live run has it.",
  queued: "Another command has the run, and carries this out next. What needs a model then waits for: coppice resume",
  done: "Done.",
  waiting: "Noted. The rest waits until the run is resumed.",
};

const replyTo = ({ state, run }: Receipt): Reply => ({
  message: RECEIPTS[state],
  needsResume: state === "waiting",
  run,
});

export const targetOf = ({ offers }: OrderDefinition): "feature" | "question" | undefined =>
  offers.feature ? "feature" : offers.question && "question";

export const takesText = (order: OrderDefinition): boolean => order.usage.split(" ").length > (targetOf(order) ? 2 : 1);

/** Carries an order out, and puts the result into words. */
export async function giveOrder(
  order: OrderDefinition,
  args: readonly string[],
  options: ResumeOptions,
): Promise<Reply> {
  const result = await Reflect.apply(order.carryOut, undefined, [...args, options]);
  const reply = (await order.reply?.(result, options)) ?? replyTo(result);
  return reply.run ? { ...reply, message: `On ${reply.run}: ${reply.message}` } : reply;
}

/** For the page and the chat. Neither can wait for a whole build, so `keep` takes that over and says how it began. */
export async function giveConfirmedOrder(
  { name, target, text, shown = {} }: { name: string; target: string; text: string; shown?: object },
  options: ResumeOptions,
  keep: (running: Promise<RunStatus>) => Promise<string>,
): Promise<Reply> {
  const order = orders.get(name) as OrderDefinition;
  if (order.kind === "build") return { message: await keep(order.carryOut(options) as Promise<RunStatus>) };
  const args = [...(targetOf(order) ? [target] : []), ...(takesText(order) ? [text] : [])];
  const allowed = Object.entries(shown).filter(([option]) => order.shownOptions?.includes(option));
  return giveOrder(order, args, { ...options, ...Object.fromEntries(allowed) });
}
