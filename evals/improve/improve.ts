import type { EvalOptions } from "../evaluate.ts";
import { readInputs } from "../options.ts";
import { type Comparison, compareResults } from "../results/comparison.ts";
import { type EvalResult, labelsFor, resultOf } from "../results/read.ts";
import { requireSoundTasks } from "../tasks/check.ts";
import { tasksIn } from "../tasks/load.ts";
import { runTrials } from "../trials/schedule.ts";
import { EvalSession, type LiveEval } from "../trials/session.ts";
import { type ProposedChange, propose } from "./improver.ts";
import { stageChange, storeProposal } from "./proposal.ts";

export type Improvement =
  | { state: "paused" | "nothing"; reason: string }
  /** `folder` is what `approveProposal` takes. `comparison` is on the held-out tasks. */
  | ({ state: "proposed"; folder: string; diff: string; comparison: Comparison } & ProposedChange);

/** Proposes a change from failed development trials, and measures it on held-out tasks. It writes no file of the user's. */
export async function improve(given: Omit<EvalOptions, "split">): Promise<Improvement> {
  const { options, configuration, tasks } = await readInputs({ ...given, split: undefined });
  const [dev, heldOut] = [tasksIn(tasks, "dev"), tasksIn(tasks, "held-out")];
  return EvalSession.use(options, async (session): Promise<Improvement> => {
    const base = await session.open(configuration);
    const labels = labelsFor([base.store], options.cwd, given.labels);
    await requireSoundTasks(base, tasks);

    const { paused, trials } = resultOf(base.store, await runTrials([base], dev), labels, session.paused);
    if (paused) return { state: "paused", reason: paused };
    // No wording mends an outage.
    const failed = trials.filter(({ success, ending }) => !success && ending !== "provider_error");
    if (failed.length === 0)
      return { state: "nothing", reason: "No development trial failed through an agent's fault." };

    const proposed = await session.pauseOnTrouble(() => propose(base, dev, failed));
    if (!proposed) return { state: "paused", reason: session.paused ?? "" };
    const { folder, change } = proposed;
    if (!change || change.text === configuration.texts[change.target])
      return { state: "nothing", reason: "The model proposed no change." };

    const { candidate, diff } = await stageChange(configuration, change, folder);
    const changed = await session.open(candidate);
    const planned = await runTrials([base, changed], heldOut);
    const result = ({ store }: LiveEval): EvalResult => resultOf(store, planned, [], session.paused);
    const varying = change.target === "playbook" ? "playbook" : `prompts.${change.target}`;
    const comparison = compareResults(result(base), result(changed), [varying]);
    if (comparison.paused) return { state: "paused", reason: comparison.paused };
    storeProposal(folder, configuration, change);
    return { state: "proposed", ...change, folder, diff, comparison };
  });
}
