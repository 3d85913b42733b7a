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

/** Keeps a running command's log up to date, and tells how far it has got. */
export class Watcher {
  readonly #watched: Watched;
  readonly #began = awakeMs();
  readonly #timer: NodeJS.Timeout;
  #ticks = 0;
  #bytes = 0;
  /** What the log holds, if that is known. */
  #logged: string | undefined;

  constructor(watched: Watched) {
    this.#watched = watched;
    this.#timer = setInterval(() => this.#tick(), TICK_MS);
  }

  end(output: string): void {
    clearInterval(this.#timer);
    try {
      this.#write(output);
    } finally {
      this.#tell(true);
    }
  }

  #tick(): void {
    const { capture, secrets } = this.#watched;
    this.#ticks++;
    try {
      // All of it is redacted each time, since a secret may have come in pieces.
      if (this.#logged === undefined || capture.bytes !== this.#bytes) this.#write(secrets.redactSoFar(capture.text()));
      this.#bytes = capture.bytes;
    } catch {} // A full disk is reported at the end.
    this.#tell(false);
  }

  /** Appends where it can, for the sake of `tail -f`. */
  #write(text: string): void {
    const [{ log }, logged] = [this.#watched, this.#logged];
    this.#logged = undefined;
    mkdirSync(dirname(log), { recursive: true });
    if (logged && text.startsWith(logged)) appendFileSync(log, text.slice(logged.length));
    else writeFileSync(log, text);
    this.#logged = text;
  }

  #tell(ended: boolean): void {
    if (this.#ticks <= QUIET_TICKS) return;
    const { step, command, log, secrets, onProgress } = this.#watched;
    const lines = (this.#logged ?? "")
      .trimEnd()
      .slice(-2000)
      .split(/[\r\n]/);
    onProgress?.({
      type: "running",
      step,
      command: oneLine(secrets.redact(command)),
      seconds: Math.round((awakeMs() - this.#began) / 1000),
      lastLine: oneLine(lines.at(-1) ?? ""),
      log,
      ended,
    });
  }
}
