import { dollars, oneLine, tally } from "../../protocols/text.ts";
import { type RunChoice, runs, status } from "../../state/read-status.ts";
import { say } from "../view/say.ts";
import { summary } from "../view/summary.ts";

export async function showStatus({ json, run }: RunChoice & { json?: boolean }): Promise<void> {
  const current = await status({ run });
  process.stdout.write(json ? `${JSON.stringify(current)}\n` : summary(current));
}

export async function showRuns({ json }: { json?: boolean }): Promise<void> {
  const all = await runs();
  if (json) return void process.stdout.write(`${JSON.stringify(all)}\n`);
  for (const { run, state, features, spendUsd, branch, goal } of all) {
    say(`${run}  ${state} · ${tally(features)} · ${dollars(spendUsd)} · ${branch}\n    ${oneLine(goal, 100)}`);
  }
  if (all.length === 0) say('This repository has no runs yet. Start one with: coppice run "<goal>"');
}
