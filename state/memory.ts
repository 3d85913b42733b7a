import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceFile } from "../host/files/fs.ts";
import { readUserText } from "../host/files/user-text.ts";
import { exclusively } from "../host/locks/mutex.ts";
import { oneLine } from "../protocols/text.ts";

/** All of it is in every worker's prompt. */
export const MAX_MEMORY = 4000;
export const MAX_LESSON = 300;
const MAX_FILE_BYTES = 1_000_000;

/** A repository's `MEMORY.md`: a line for each fact or lesson, which a person may edit at any time. */
export class Memory {
  readonly path: string;
  /** Whatever Coppice takes out of the memory goes here. */
  readonly archive: string;

  constructor(commonDir: string) {
    this.path = join(commonDir, "coppice", "MEMORY.md");
    this.archive = join(commonDir, "coppice", "MEMORY-archive.md");
  }

  read(): string {
    return existsSync(this.path) ? readUserText(this.path, MAX_FILE_BYTES).trim() : "";
  }

  /**
   * Adds a lesson and retires others, each named by a piece of its text, in one step.
   * Resolves to the reason if that cannot be done.
   */
  change({
    lesson,
    retire = [],
    source,
  }: {
    lesson?: string;
    retire?: readonly string[];
    source: string;
  }): Promise<string | undefined> {
    mkdirSync(dirname(this.path), { recursive: true });
    return exclusively(this.path, () => {
      const before = this.read();
      const lines = before ? before.split("\n") : [];
      const found = retire.map((piece) => lines.filter((line) => line.includes(piece)));
      const unclear = found.findIndex(({ length }) => length !== 1);
      if (unclear >= 0)
        return `"${retire[unclear]}" is in ${found[unclear]?.length} lines of the memory, and must be in one.`;
      const retired = new Set(found.flat());
      const kept = lines.filter((line) => !retired.has(line));
      const text = lesson && oneLine(lesson, MAX_LESSON);
      if (text && kept.some((line) => line.includes(text))) return "The memory holds that already.";
      const after = [...kept, ...(text ? [`- ${text} (${source})`] : [])].join("\n");
      if (after.length > Math.max(MAX_MEMORY, before.length))
        return `The memory is limited to ${MAX_MEMORY} characters. Retire or merge lessons to make room.`;
      // The archive is written first, so a crash can repeat a line but not lose one.
      for (const line of retired) appendFileSync(this.archive, `${line} [retired: ${source}]\n`);
      replaceFile(this.path, `${after}\n`);
      return undefined;
    });
  }
}
