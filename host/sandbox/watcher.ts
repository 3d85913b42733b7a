import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Progress } from "../../protocols/journal/events.ts";
import { oneLine } from "../../protocols/text.ts";
import { awakeMs } from "../clock.ts";
import type { Secrets } from "../secrets.ts";
import type { OutputCapture } from "./output.ts";

const TICK_MS = 1000;
/** Quicker commands are not worth telling of. */
const QUIET_TICKS = 1;

export interface Watch {
  /** What the command is for, such as "suite". */
  step: string;
  /** An absolute path. The file grows as the command runs, and ends up holding its output. */
  log: string;
  /** Stops a command that for this long prints nothing and uses next to no processor time. Only on Linux. */
  idleMs?: number;
}

interface Watched extends Watch {
  command: string;
  capture: OutputCapture;
  secrets: Secrets;
  onProgress?: (progress: Progress) => void;
}

/** Keeps a running command's log up to date, and tells how far it has got. Returns what to call with its output. */
export function watchCommand({ step, log, command, capture, secrets, onProgress }: Watched): (output: string) => void {
  const began = awakeMs();
  let [ticks, bytes] = [0, 0];
  /** What the log holds, if that is known. */
  let logged: string | undefined;

  /** Appends where it can, for the sake of `tail -f`. */
  function write(text: string): void {
    const before = logged;
    logged = undefined;
    mkdirSync(dirname(log), { recursive: true });
    if (before && text.startsWith(before)) appendFileSync(log, text.slice(before.length));
    else writeFileSync(log, text);
    logged = text;
  }

  function tell(ended: boolean): void {
    if (ticks <= QUIET_TICKS) return;
    const tail = (logged ?? "").trimEnd().slice(-2000);
    const lastLine = oneLine(tail.split(/[\r\n]/).at(-1) ?? "");
    const seconds = Math.round((awakeMs() - began) / 1000);
    onProgress?.({ type: "running", step, command: oneLine(secrets.redact(command)), seconds, lastLine, log, ended });
  }

  const timer = setInterval(() => {
    ticks++;
    try {
      // All of it is redacted each time, since a secret may have come in pieces.
      if (logged === undefined || capture.bytes !== bytes) write(secrets.redactSoFar(capture.text()));
      bytes = capture.bytes;
    } catch {} // A full disk is reported at the end.
    tell(false);
  }, TICK_MS);

  return (output) => {
    clearInterval(timer);
    try {
      write(output);
    } finally {
      tell(true);
    }
  };
}
