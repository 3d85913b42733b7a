import { Interrupted, Refusal } from "../../protocols/errors.ts";
import { short } from "../../protocols/text.ts";
import type { RunState } from "../../state/run-state.ts";
import { branchTip } from "../../state/runs/branches.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import type { GateJob } from "../gate/index.ts";
import { type IdleRun, withIdleRun } from "../lifecycle/open-run.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import { runGateOnly } from "../lifecycle/run.ts";
import { isStopSince, takeLateOrders, unreadActions, unreadMessages } from "../orders/unread.ts";

const LOOK_MS = 200;

export const unfinishedIn = ({ features }: RunState): string[] =>
  features.filter(({ phase }) => phase !== "passed" && phase !== "dropped").map(({ spec }) => spec.id);

/** The tip, once it is sure to be what the gate left on the result branch. */
export async function requireTip({ repository, state }: IdleRun): Promise<string> {
  const { tip, header, dropping, branchAt } = state;
  if (dropping || branchAt !== tip)
    throw new Refusal(`${dropping ? "A drop" : "The run"} is not finished. Finish it with: coppice resume`);
  if ((await branchTip(repository, header.branch)) === tip) return tip;
  throw new Refusal(
    `The branch ${header.branch} is no longer at ${short(tip)}, which is what was tested. Put it back, or use git yourself.`,
  );
}

export async function requireResult(owned: IdleRun): Promise<string> {
  if (!owned.state.history.some(({ commit, parent }) => commit !== parent))
    throw new Refusal("Nothing has landed on top of your commit. See why with: coppice status");
  return requireTip(owned);
}

/** Call just before code leaves the run. After that, a drop that was confirmed could no longer be carried out. */
export function requireNoDropWaiting({ folder, state }: IdleRun): void {
  const drop = unreadActions(folder, state.inboxCursor).find((action) => action.type === "dropped");
  if (drop)
    throw new Refusal(
      `A drop of ${drop.feature} has been ordered, and goes first. Give this command again for what is left.`,
    );
}

/** Owns a run that is not live while `work` lasts. An order to stop ends that, and other orders are carried out after it. */
export async function withResult<T>(
  options: ResumeOptions,
  work: (owned: IdleRun, job: GateJob) => Promise<T>,
): Promise<T> {
  const beganAt = Date.now();
  const stopping = new AbortController();
  const stop = (): void => stopping.abort(new Interrupted());
  let held: RunFolder | undefined;
  let timer: NodeJS.Timeout | undefined;
  if (options.signal?.aborted) stop();
  options.signal?.addEventListener("abort", stop);
  try {
    return await withIdleRun({ ...options, signal: stopping.signal }, (owned, job) => {
      const { folder, state } = owned;
      held = folder;
      timer = setInterval(() => {
        if (unreadMessages(folder, state.inboxCursor).some((message) => isStopSince(message, beganAt))) stop();
      }, LOOK_MS);
      return work(owned, job);
    });
  } catch (error) {
    throw error instanceof Interrupted ? new Refusal("Stopped on request, so nothing has changed.") : error;
  } finally {
    clearInterval(timer);
    options.signal?.removeEventListener("abort", stop);
    const run = held?.id;
    if (held) await takeLateOrders(held, () => runGateOnly({ ...options, run }), options.signal);
  }
}
