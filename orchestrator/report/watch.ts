import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { readLines } from "../../host/jsonl.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Entry, RunEvent } from "../../protocols/journal/events.ts";
import type { RunningCommand, RunStatus } from "../../protocols/report/status.ts";
import { replayJournal } from "../../state/journal.ts";
import { reduce } from "../../state/reduce/index.ts";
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
  let { state, end } = replayJournal(folder, (entry) => {
    if (entry.type === "opened") entries.length = 0;
    entries.push(entry);
  });
  const status = (): RunStatus => ({ ...statusOf(state, folder.path), running: [...running.values()] });

  function tell(event: RunEvent): void {
    if (event.type === "running") {
      const { type, at, ended, ...command } = event;
      if (ended) running.delete(command.log);
      else running.set(command.log, command);
    }
    onEvent?.(event, status);
  }

  for (; !signal?.aborted; await sleep(POLL_MS)) {
    // Asked first, so that its last words are read.
    const isLive = await liveOwner(folder);
    for (const line of readLines(folder.journal, end)) {
      const entry: Entry = JSON.parse(line.text);
      [state, end] = [reduce(state, entry), line.end];
      entries.push(entry);
    }
    for (const event of [...activity.read(entries), ...entries.splice(0)].sort((a, b) => a.at - b.at)) tell(event);
    if (isLive) continue;
    if (!existsSync(folder.journal))
      throw new Refusal(state.outcome?.reason ?? `The run ${folder.id} was refused. Its own output says why.`);
    const last = statusOf(state, folder.path);
    return last.state === "running" ? { ...last, state: "interrupted" } : last;
  }
  return { ...status(), state: "running" };
}
