import { closeSync, openSync, readFileSync, readSync, truncateSync } from "node:fs";
import { Refusal } from "../../protocols/errors.ts";
import { sizeOf, unlessMissing } from "./fs.ts";

const CHUNK_BYTES = 1 << 16;
const NEWLINE = 10;

interface Line {
  text: string;
  /** The offset just past this line. */
  end: number;
}

/** The complete lines from a byte offset on. A last line with no newline is still being written, or is torn. */
export function* readLines(path: string, from = 0): Generator<Line> {
  const file = unlessMissing(() => openSync(path, "r"));
  if (file === undefined) return;
  try {
    const partial: Buffer[] = [];
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let offset = from, size = 1; size > 0; offset += size) {
      size = readSync(file, chunk, 0, CHUNK_BYTES, offset);
      const data = chunk.subarray(0, size);
      let start = 0;
      for (let at = data.indexOf(NEWLINE); at >= 0; at = data.indexOf(NEWLINE, start)) {
        const text = Buffer.concat([...partial.splice(0), data.subarray(start, at)]).toString();
        start = at + 1;
        yield { text, end: offset + start };
      }
      partial.push(Buffer.from(data.subarray(start)));
    }
  } finally {
    closeSync(file);
  }
}

export const START_AFRESH =
  "Restore it from a backup, or move the run's folder away and start a new run with another --branch. Work that was saved is on the coppice-work/ branches.";

function damaged(where: string, error: unknown, remedy: string): Refusal {
  if (error instanceof Refusal) return error;
  const cause = error instanceof Error && error.name !== "ZodError" ? error.message : "it is not a known record";
  return new Refusal(`${where} (${cause}). ${remedy}`);
}

/** Reads a file that holds one record of Coppice's own. `remedy` says what to do if it cannot be read. */
export function readRecord<T>(path: string, parse: (record: unknown) => T, remedy = START_AFRESH): T {
  try {
    return parse(JSON.parse(readFileSync(path, "utf8")));
  } catch (error) {
    throw damaged(`${path} is damaged`, error, remedy);
  }
}

/** Feeds each record of a one-writer log to `take`, and returns where the last whole line ends. */
export function replayLog(path: string, take: (record: unknown) => void, remedy = START_AFRESH): number {
  let end = 0;
  let number = 0;
  for (const line of readLines(path)) {
    number++;
    try {
      take(JSON.parse(line.text));
    } catch (error) {
      throw damaged(`${path} is damaged at line ${number}`, error, remedy);
    }
    end = line.end;
  }
  return end;
}

/** Drops what a crash left after the last whole line, so that the next record starts on a line of its own. */
export function cutTornLine(path: string, end: number): boolean {
  const isTorn = sizeOf(path) > end;
  if (isTorn) truncateSync(path, end);
  return isTorn;
}
