import type { RunEvent } from "../../protocols/journal/events.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { createNarrator, stamped } from "./lines.ts";
import { say } from "./say.ts";
import { summary } from "./summary.ts";

export interface View {
  onEvent(event: RunEvent, status: () => RunStatus): void;
  /** Without a status, the run was refused. */
  close(status?: RunStatus): Promise<void>;
}

const print = (text: string): void => void process.stdout.write(text);

/** After a log that named each feature as it landed, only the open ones are listed. */
export const printEnding = (status: RunStatus, withPassing: boolean): void =>
  print(`\n${summary(status, !withPassing)}`);

const jsonView = (): View => ({
  onEvent: (event) => print(`${JSON.stringify(event)}\n`),
  close: async (status) => status && print(`${JSON.stringify({ type: "status", ...status })}\n`),
});

function plainView(): View {
  const narrate = createNarrator();
  return {
    onEvent(event: RunEvent): void {
      const line = narrate(event);
      if (line) say(stamped(event, line));
    },
    close: async (status) => status && printEnding(status, false),
  };
}

export async function openView(json: boolean | undefined): Promise<View> {
  if (json) return jsonView();
  const isInteractive = process.stdout.isTTY && process.env.TERM !== "dumb" && !process.env.CI;
  return isInteractive ? (await import("./live.ts")).liveView() : plainView();
}
