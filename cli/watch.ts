import type { RunOptions } from "../orchestrator/lifecycle/request.ts";
import type { RunStatus } from "../protocols/report/status.ts";
import { EXIT } from "./exit.ts";
import { noteShown } from "./shown.ts";
import { outliveTerminal } from "./terminal.ts";
import { openView } from "./view/view.ts";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

export function exitStatusOf({ state, features }: RunStatus): number {
  if (state === "planned") return EXIT.allPass;
  if (state !== "finished") return EXIT.paused;
  return features.every(({ passes, state }) => passes || state === "dropped") ? EXIT.allPass : EXIT.someDoNot;
}

/** The first Ctrl-C aborts the signal, so that work is saved. The second exits at once, which is safe too. */
export async function untilSignalled<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  outliveTerminal();
  const stopping = new AbortController();
  const stop = (): void => (stopping.signal.aborted ? process.exit(EXIT.paused) : stopping.abort());
  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    return await work(stopping.signal);
  } finally {
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}

/** Shows a run as it goes. */
export async function watch(
  json: boolean | undefined,
  start: (hooks: Pick<RunOptions, "signal" | "onEvent">) => Promise<RunStatus>,
): Promise<RunStatus> {
  outliveTerminal();
  const view = await openView(json);
  let status: RunStatus | undefined;
  try {
    status = await untilSignalled((signal) => start({ signal, onEvent: view.onEvent }));
    noteShown(status);
    process.exitCode = exitStatusOf(status);
    return status;
  } finally {
    await view.close(status);
  }
}
