import { appendFileSync, closeSync, fstatSync, fsyncSync, mkdirSync, openSync } from "node:fs";
import { basename, dirname } from "node:path";
import { watchForSuspension } from "../host/clock.ts";
import { replaceFile, unlessUnreadable } from "../host/files/fs.ts";
import { cutTornLine, readLines, replayLog, START_AFRESH } from "../host/files/jsonl.ts";
import { Pause, Refusal } from "../protocols/errors.ts";
import { type Entry, type Event, eventSchema, type Header, headerSchema } from "../protocols/journal/events.ts";
import { initialState, reduce } from "./reduce/index.ts";
import type { RunState } from "./run-state.ts";
import type { RunFolder } from "./runs/folder.ts";

const FORMAT_VERSION = 2;

export function createJournal(
  folder: RunFolder,
  header: Omit<Header, "type" | "version">,
  first: readonly Event[],
): void {
  mkdirSync(folder.inboxes, { recursive: true });
  const events: Event[] = [{ type: "created", version: FORMAT_VERSION, ...header }, ...first];
  const lines = events.map((event, seq) => `${JSON.stringify({ seq, at: Date.now(), ...event })}\n`);
  replaceFile(folder.journal, lines.join(""));
}

/** Undefined when the first line is damaged. Opening the run then says so. */
export const readHeader = ({ journal }: RunFolder): Header | undefined =>
  unlessUnreadable(() => {
    const [first] = readLines(journal);
    return headerSchema.parse(JSON.parse(first?.text ?? ""));
  });

export function replayJournal(
  { journal }: RunFolder,
  onEntry?: (entry: Entry, state: RunState) => void,
): { state: RunState; end: number } {
  let state: RunState | undefined;
  const end = replayLog(journal, (record) => {
    const entry = record as Entry;
    if (entry.type === "created" && entry.version > FORMAT_VERSION) {
      throw new Refusal(`${journal} has format ${entry.version}, from a newer Coppice. Upgrade Coppice to open it.`);
    }
    eventSchema.parse(entry);
    if (entry.seq !== (state ? state.seq + 1 : 0)) throw new Error("a line is missing or repeated");
    if (state) state = reduce(state, entry);
    else if (entry.type === "created") state = initialState(entry);
    if (state) onEntry?.(entry, state);
  });
  if (!state) throw new Refusal(`${journal} is damaged: it has no first line. ${START_AFRESH}`);
  return { state, end };
}

/** Follows a journal that another process may be writing. `onEntry` gets every entry, with the state after it. */
export class JournalReader {
  state: RunState;
  #end: number;

  constructor(
    readonly folder: RunFolder,
    readonly onEntry?: (entry: Entry, state: RunState) => void,
  ) {
    ({ state: this.state, end: this.#end } = replayJournal(folder, onEntry));
  }

  catchUp(): void {
    for (const { text, end } of readLines(this.folder.journal, this.#end)) {
      const entry: Entry = JSON.parse(text);
      [this.state, this.#end] = [reduce(this.state, entry), end];
      this.onEntry?.(entry, this.state);
    }
  }
}

/** The run's one source of truth. Only the run's owner opens it. */
export class Journal {
  /** A crash had left half a line, which is now gone. */
  readonly wasTorn: boolean;
  readonly #file: number;
  readonly #path: string;
  #bytes: number;
  #state: RunState;
  #writeError: unknown;
  #wasSuspended = (): boolean => true;

  constructor(folder: RunFolder) {
    const { state, end } = replayJournal(folder);
    const { id, worktrees } = state.header;
    // That folder will be removed, so it must look like one that Coppice made.
    if (basename(worktrees) !== id || !/^[0-9a-f]{10}$/.test(basename(dirname(worktrees))))
      throw new Refusal(`${folder.journal} is damaged: Coppice did not make the folder ${worktrees}. ${START_AFRESH}`);
    this.#state = state;
    this.#path = folder.journal;
    this.#bytes = end;
    this.wasTorn = cutTornLine(folder.journal, end);
    this.#file = openSync(folder.journal, "a");
  }

  get state(): RunState {
    return this.#state;
  }

  /** Coppice has not been running all the time since the last entry. */
  get hasSlept(): boolean {
    return this.#wasSuspended();
  }

  append(event: Event): Entry {
    // After a failed write the file may end in half a line, which must stay the last.
    if (this.#writeError) throw this.#writeError;
    const entry: Entry = {
      seq: this.#state.seq + 1,
      at: Date.now(),
      ...(this.hasSlept && { downtime: true }),
      ...event,
    };
    const next = reduce(this.#state, entry);
    try {
      this.#write(`${JSON.stringify(entry)}\n`);
      // After a power cut, the branch must not be ahead of the journal.
      if (event.type === "start" && ["land", "branch"].includes(event.job.kind)) fsyncSync(this.#file);
    } catch (error) {
      this.#writeError = error;
      throw error;
    }
    this.#state = next;
    this.#wasSuspended = watchForSuspension();
    return entry;
  }

  close(): void {
    this.#writeError ??= new Error("The journal is closed.");
    closeSync(this.#file);
  }

  /** Where the run's lock does not reach, as between two machines, the writer that is behind gives way. */
  #write(line: string): void {
    const { size, nlink } = fstatSync(this.#file);
    if (size !== this.#bytes || nlink === 0)
      throw new Pause(
        `Something else has changed ${this.#path}, so this process writes no more to it. Once no other Coppice is at work on the run: coppice resume`,
      );
    appendFileSync(this.#file, line);
    this.#bytes += Buffer.byteLength(line);
  }
}
