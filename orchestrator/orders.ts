import { Refusal } from "../protocols/errors.ts";
import type { Action } from "../protocols/events.ts";
import { Inboxes } from "../state/inbox.ts";
import { replayJournal } from "../state/journal.ts";
import { liveOwner } from "../state/owner.ts";
import { chooseRun, commonDirOf, type RunChoice } from "../state/read-status.ts";
import { findFeature, type RunState } from "../state/run-state.ts";
import { objection } from "./powers.ts";

export interface Receipt {
  /** If not, the order waits in the inbox until the run is resumed. */
  isLive: boolean;
}

async function order({ cwd, run }: RunChoice, make: (state: RunState) => Action): Promise<Receipt> {
  const folder = chooseRun(commonDirOf(cwd), run);
  const { state } = replayJournal(folder);
  const action = make(state);
  const problem = objection(state, action);
  if (problem) throw new Refusal(problem);
  await new Inboxes(folder.inboxes).send("orchestrator", {
    from_agent: "human",
    kind: "order",
    content: JSON.stringify(action),
  });
  return { isLive: (await liveOwner(folder)) !== undefined };
}

/** Says yes to a held feature's change to existing tests. It then goes through the gate again. */
export const approve = (feature: string, choice: RunChoice = {}): Promise<Receipt> =>
  order(choice, (state) => ({ type: "approved", feature, files: findFeature(state, feature)?.failure?.files ?? [] }));

/** Gives a failed or held feature back to its worker, with two more attempts. */
export const retry = (feature: string, advice = "", choice: RunChoice = {}): Promise<Receipt> =>
  order(choice, () => ({ type: "retried", by: "human", feature, advice }));
