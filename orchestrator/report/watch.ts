import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../protocols/errors.ts";
import { type Entry, noteProgress } from "../../protocols/journal/events.ts";
import type { RunningCommand, RunStatus } from "../../protocols/report/status.ts";
import { JournalReader } from "../../state/journal.ts";
import { ActivityLog } from "../../state/runs/activity-log.ts";
import { runToWatch } from "../../state/runs/choose.ts";
import { liveOwner } from "../../state/runs/owner.ts";
import { commonDirOf, type RunChoice } from "../../state/runs/read-status.ts";
import { statusOf } from "../../state/status.ts";
import type { RunOptions } from "../lifecycle/request.ts";

const POLL_MS = 250;

export type WatchOptions = RunChoice & Pick<RunOptions, "signal" | "onEvent">;

/**
 * Gives the events of a run's latest start, as its own process had them, until it ends. The default is the live run.
 * Aborting ends only the watching, and the status then says `running`.
 */
export async function watch({ signal, onEvent, cwd, run }: WatchOptions = {}): Promise<RunStatus> {
  const folder = await runToWatch(commonDirOf(cwd), run);
  const activity = new ActivityLog(folder);
  const running = new Map<string, RunningCommand>();
  const entries: Entry[] = [];
  const journal = new JournalReader(folder, (entry) => entries.push(entry));
  entries.splice(
    0,
    entries.findLastIndex(({ type }) => type === "opened"),
  );
  const status = (): RunStatus => ({ ...statusOf(journal.state, folder.path), running: [...running.values()] });
  for (; !signal?.aborted; await sleep(POLL_MS)) {
    // Asked first, so that its last words are read.
    const isLive = await liveOwner(folder);
    journal.catchUp();
    for (const event of [...activity.read(entries), ...entries.splice(0)].sort((a, b) => a.at - b.at)) {
      if (event.type === "running") noteProgress(running, event);
      onEvent?.(event, status);
    }
    if (isLive) continue;
    if (!existsSync(folder.journal))
      throw new Refusal(journal.state.outcome?.reason ?? `The run ${folder.id} was refused. Its own output says why.`);
    return statusOf(journal.state, folder.path, false);
  }
  return { ...status(), state: "running" };
}
