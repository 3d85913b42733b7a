import type { Shown } from "../../protocols/report/account.ts";
import { list, short } from "../../protocols/text/format.ts";
import { status } from "../../state/runs/read-status.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import { accept } from "../ship/accept.ts";
import { update } from "../ship/update.ts";
import { add, answer, approve, drop, type Receipt, requestChanges, retry, stop, tell } from "./orders.ts";

const RECEIPTS: Record<Receipt["state"], string> = {
  live: "The live run has it.",
  queued: "Another command has the run, and carries this out next. What needs a model then waits for: coppice resume",
  done: "Done.",
  waiting: "Noted. The rest waits until the run is resumed.",
};

interface Reply {
  message: string;
  needsResume: boolean;
  /** The run that got the order, if several were in play. */
  run?: string;
}

type Give = (
  target: string,
  text: string,
  options: ResumeOptions & { check?: string },
  shown: Shown,
) => Promise<Receipt | Reply>;

const ORDERS = {
  tell,
  answer,
  retry,
  revise: requestChanges,
  add: (_, text, options) => add(text, options),
  approve: (feature, _, options, { change }) => approve(feature, { ...options, change }),
  drop: (feature, _, options, { dependants }) => drop(feature, { ...options, dependants }),
  async stop(_, __, options): Promise<Receipt | Reply> {
    const receipt = await stop(options);
    if (receipt.state !== "done") return receipt;
    const { state } = await status({ cwd: options.cwd, run: receipt.run ?? options.run });
    const isOver = state === "finished";
    return {
      message: isOver ? "It has stopped. The run is finished." : "The run is paused.",
      needsResume: !isOver,
      run: receipt.run,
    };
  },
  async accept(_, __, options, shown): Promise<Reply> {
    const { into, commit, wasRetested, unfinished } = await accept({ ...options, tip: shown.tip, into: shown.into });
    const open = unfinished.length > 0 ? ` Not finished: ${list(unfinished)}.` : "";
    const message = `${into} holds the result, at ${short(commit)}.${wasRetested ? " The merge passed the tests first." : ""}${open}`;
    return { message, needsResume: false };
  },
  async update(_, __, options, { into }): Promise<Reply> {
    const { onto, commit, unfinished, state } = await update({ ...options, into });
    const needsResume = state === "waiting";
    const open = unfinished.length > 0 ? ` Not landed: ${list(unfinished)}.` : "";
    const next = needsResume ? "The rest waits until the run is resumed." : "Take it with: coppice accept";
    return { message: `The run stands on ${onto}, at ${short(commit)}.${open} ${next}`, needsResume };
  },
} satisfies Record<string, Give>;

export type OrderName = keyof typeof ORDERS;
export const ORDER_NAMES = Object.keys(ORDERS) as OrderName[];

/** What a person can do to a run, the same from the page, the chat and the command line. */
export async function giveOrder(
  name: OrderName,
  target: string,
  text: string,
  options: Parameters<Give>[2],
  shown: Shown = {},
): Promise<Reply> {
  const given = await ORDERS[name](target, text, options, shown);
  const reply =
    "message" in given ? given : { ...given, message: RECEIPTS[given.state], needsResume: given.state === "waiting" };
  return {
    message: reply.run ? `On ${reply.run}: ${reply.message}` : reply.message,
    needsResume: reply.needsResume,
    run: reply.run,
  };
}
