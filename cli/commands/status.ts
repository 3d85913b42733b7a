import { dollars, list, oneLine, tally } from "../../protocols/text.ts";
import { runsInPlay } from "../../state/runs/choose.ts";
import { commonDirOf, type RunChoice, runs, status } from "../../state/runs/read-status.ts";
import { noteShown } from "../shown-changes.ts";
import { printJson, say } from "../view/print.ts";
import { summary } from "../view/summary.ts";

export async function showStatus({ json, run }: RunChoice & { json?: boolean }): Promise<void> {
  const current = await status({ run });
  process.stdout.write(json ? `${JSON.stringify(current)}\n` : summary(current));
  noteShown(current);
  if (!json && run === undefined) await nameRunsInPlay(current.run);
}

/** With several runs in play, a view must say which one it shows. */
export async function nameRunsInPlay(shown: string): Promise<void> {
  const others = (await runsInPlay(commonDirOf(), undefined)).all.map(({ id }) => id).filter((id) => id !== shown);
  if (others.length > 0) say(`This is the run ${shown}. For another, add --run with one of: ${list(others)}`);
}

export async function showRuns({ json }: { json?: boolean }): Promise<void> {
  const all = await runs();
  if (json) return printJson(all);
  for (const { run, state, features, spendUsd, branch, goal } of all) {
    say(`${run}  ${state} · ${tally(features)} · ${dollars(spendUsd)} · ${branch}\n    ${oneLine(goal, 100)}`);
  }
  if (all.length === 0) say('This repository has no runs yet. Start one with: coppice run "<goal>"');
}
