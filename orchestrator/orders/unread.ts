import { unlessUnreadable } from "../../host/files/fs.ts";
import { Refusal } from "../../protocols/errors.ts";
import { type Action, type InboxOrder, orderSchema } from "../../protocols/journal/events.ts";
import type { Message } from "../../protocols/message.ts";
import { Inboxes } from "../../state/inbox.ts";
import { replayJournal } from "../../state/journal.ts";
import type { RunFolder } from "../../state/runs/folder.ts";

export const orderIn = ({ content }: Message): InboxOrder | undefined =>
  unlessUnreadable(() => orderSchema.parse(JSON.parse(content)));

/** An order to stop is meant for the process that had the run when it was sent. */
export const isStopSince = (message: Message, beganAt: number): boolean =>
  orderIn(message)?.type === "stop" && Date.parse(message.timestamp) >= beganAt;

export const unreadMessages = (folder: RunFolder, cursor: number): Message[] =>
  new Inboxes(folder.inboxes).read("orchestrator", cursor).messages;

export const unreadActions = (folder: RunFolder, cursor: number): Action[] =>
  unreadMessages(folder, cursor)
    .map(orderIn)
    .flatMap((order) => (order && order.type !== "stop" ? [order] : []));

/**
 * Whoever lets go of a run calls this. A sender writes and then looks for an owner, and an owner lets go and then
 * looks for orders, so one of the two sees the other. Resolves to the last result of `goOn`, if it was needed.
 */
export async function takeLateOrders<T>(
  folder: RunFolder,
  goOn: () => Promise<T>,
  signal: AbortSignal | undefined,
): Promise<T | undefined> {
  let result: T | undefined;
  if (unreadActions(folder, 0).length === 0) return undefined;
  for (let read = -1; !signal?.aborted; ) {
    const { inboxCursor } = replayJournal(folder).state;
    if (inboxCursor === read || unreadActions(folder, inboxCursor).length === 0) break;
    read = inboxCursor;
    try {
      result = await goOn();
    } catch (error) {
      // Another process has the run by now, and the orders with it.
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return result;
}
