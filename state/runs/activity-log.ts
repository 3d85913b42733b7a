import { appendFileSync, rmSync } from "node:fs";
import { unlessUnreadable } from "../../host/files/fs.ts";
import { readLines } from "../../host/files/jsonl.ts";
import type { Entry, RunEvent } from "../../protocols/journal/events.ts";
import type { RunFolder } from "./folder.ts";

/** The events of a live run that its journal does not hold, for those who watch from another process. */
export class ActivityLog {
  readonly #path: string;
  #end = 0;

  constructor(folder: RunFolder) {
    this.#path = folder.file("activity.jsonl");
  }

  /** Takes every event of the run. The file lasts for one start. */
  note(event: RunEvent): void {
    try {
      if (!("seq" in event)) appendFileSync(this.#path, `${JSON.stringify(event)}\n`);
      else if (event.type === "opened" || event.type === "end") rmSync(this.#path, { force: true });
    } catch {} // Only a view is the poorer for it.
  }

  /** What has been noted since the last call. `entries` are those that the journal has gained meanwhile. */
  read(entries: readonly Entry[]): RunEvent[] {
    if (entries.some(({ type }) => type === "opened")) this.#end = 0;
    return [...readLines(this.#path, this.#end)].flatMap(({ text, end }) => {
      this.#end = end;
      return unlessUnreadable(() => JSON.parse(text)) ?? [];
    });
  }
}
