import { closeSync, fstatSync } from "node:fs";
import { isatty } from "node:tty";
import { EXIT } from "./exit-status.ts";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** As it exits Node restores its terminal's modes, and aborts if that has gone. */
function closeDeadTerminal(): void {
  for (const file of [0, 1, 2]) if (fstatSync(file).isCharacterDevice() && !isatty(file)) closeSync(file);
}

/** A terminal that closes or stalls, as when an SSH connection drops, does not end the night. */
export function outliveTerminal(): void {
  if (process.listeners("exit").includes(closeDeadTerminal)) return;
  // Node forgets what `nohup` has set, so there is no telling who asked for this.
  process.on("SIGHUP", () => {}).on("exit", closeDeadTerminal);
  // Node waits for each write to a terminal, so one that has stopped reading would freeze the run.
  if (process.stdout.isTTY) Object(process.stdout)._handle?.setBlocking?.(false);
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
