import type { Progress } from "../../protocols/journal/events.ts";
import type { RunningCommand } from "../../protocols/report/status.ts";
import { duration, oneLine } from "../../protocols/text.ts";

const FIRST_SECONDS = 15;
const EVERY_SECONDS = 30;

export const runningLine = ({ step, command, seconds, lastLine }: RunningCommand, commandWidth = 60): string =>
  `▸ ${oneLine(step)}, ${duration(seconds)}: ${oneLine(command, commandWidth)} → ${oneLine(lastLine) || "no output yet"}`;

/** For views that cannot redraw: a line now and then about each long command. */
export function createProgressNarrator(): (progress: Progress) => string | undefined {
  const due = new Map<string, number>();
  return (progress) => {
    const { log, seconds, ended } = progress;
    if (ended) due.delete(log);
    if (ended || seconds < (due.get(log) ?? FIRST_SECONDS)) return undefined;
    due.set(log, seconds + EVERY_SECONDS);
    return runningLine(progress);
  };
}
