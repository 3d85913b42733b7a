import type { RunOptions } from "../../orchestrator/lifecycle/request.ts";
import type { RunEvent } from "../../protocols/journal/events.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { exitStatusOf } from "../exit-status.ts";
import { noteShown } from "../shown-changes.ts";
import { outliveTerminal, untilSignalled } from "../signals.ts";
import { createNarrator, stamped } from "./narrator.ts";
import { printJson, say } from "./print.ts";
import { summary } from "./summary.ts";

export interface View {
  onEvent(event: RunEvent, status: () => RunStatus): void;
  /** Without a status, the run was refused. */
  close(status?: RunStatus): Promise<void>;
}

export type Start = (hooks: Pick<RunOptions, "signal" | "onEvent">) => Promise<RunStatus>;

/** After a log that named each feature as it landed, only the open ones are listed. */
export const printEnding = (status: RunStatus, withPassing: boolean): void =>
  void process.stdout.write(`\n${summary(status, !withPassing)}`);

async function openView(json: boolean | undefined): Promise<View> {
  if (json) return { onEvent: printJson, close: async (status) => status && printJson({ type: "status", ...status }) };
  if (process.stdout.isTTY && process.env.TERM !== "dumb" && !process.env.CI)
    return (await import("./live.ts")).liveView();
  const narrate = createNarrator();
  return {
    onEvent(event: RunEvent): void {
      const line = narrate(event);
      if (line) say(stamped(event, line));
    },
    close: async (status) => status && printEnding(status, false),
  };
}

/** Shows a run as it goes, and sets the exit status by how it ends. */
export async function showRun(json: boolean | undefined, start: Start): Promise<RunStatus> {
  const { onEvent, close } = await openView(json);
  let status: RunStatus | undefined;
  try {
    status = await start({ onEvent });
    noteShown(status);
    process.exitCode = exitStatusOf(status);
    return status;
  } finally {
    await close(status);
  }
}

/** For a run in this process, which Ctrl-C pauses. */
export function showOwnRun(json: boolean | undefined, start: Start): Promise<RunStatus> {
  outliveTerminal();
  return showRun(json, (hooks) => untilSignalled((signal) => start({ ...hooks, signal })));
}
