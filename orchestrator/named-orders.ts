import { list, short } from "../protocols/text.ts";
import { add, answer, approve, drop, type Receipt, requestChanges, retry, stop, tell } from "./orders.ts";
import type { ResumeOptions } from "./request.ts";
import { accept } from "./ship/accept.ts";

const RECEIPTS: Record<Receipt["state"], string> = {
  live: "The live run has it.",
  done: "Done.",
  waiting: "Noted. The rest needs a model, so it waits until the run is resumed.",
};

type Give = (target: string, text: string, options: ResumeOptions & { check?: string }) => Promise<Receipt | string>;

const ORDERS = {
  tell,
  answer,
  retry,
  revise: requestChanges,
  add: (_, text, options) => add(text, options),
  approve: (feature, _, options) => approve(feature, options),
  drop: (feature, _, options) => drop(feature, options),
  stop: async (_, __, options) =>
    (await stop(options)).state === "done" ? "The run is paused. Go on with: coppice resume" : { state: "live" },
  async accept(_: string, __: string, options: ResumeOptions): Promise<string> {
    const { into, commit, wasRetested, unfinished } = await accept(options);
    const open = unfinished.length > 0 ? ` Not finished: ${list(unfinished)}.` : "";
    return `${into} holds the result, at ${short(commit)}.${wasRetested ? " The merge passed the tests first." : ""}${open}`;
  },
} satisfies Record<string, Give>;

export type OrderName = keyof typeof ORDERS;
export const ORDER_NAMES = Object.keys(ORDERS) as OrderName[];

/** What a person can do to a run, the same from the page and the command line. */
export async function giveOrder(
  name: OrderName,
  ...args: Parameters<Give>
): Promise<{ message: string; needsResume: boolean }> {
  const receipt = await ORDERS[name](...args);
  if (typeof receipt === "string") return { message: receipt, needsResume: false };
  return { message: RECEIPTS[receipt.state], needsResume: receipt.state === "waiting" };
}
