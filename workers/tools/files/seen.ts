import { REDACTED } from "../../../host/secrets.ts";
import { ToolError } from "../tool.ts";
import type { Reading } from "./read-search.ts";

/** Lines with nothing but a placeholder say too little to be known again. */
const placeholderLines = (text: string): string[] =>
  text
    .split("\n")
    .filter((line) => line.includes(REDACTED) && /\w/.test(line.replaceAll(REDACTED, "")))
    .map((line) => line.trim());

/** What `read` has kept from one agent, which that agent's writes must not lose. */
export class Seen {
  readonly #linesRead = new Map<string, number>();
  readonly #masked = new Set<string>();

  note(file: string, { text, shown, offset, limit }: Reading): void {
    const before = this.#linesRead.get(file) ?? 0;
    this.#linesRead.set(file, offset > before + 1 ? before : Math.max(before, offset + limit - 1));
    for (const line of placeholderLines(shown)) if (!text.includes(line)) this.#masked.add(line);
  }

  /** How far the agent has read from the top. One that never looked means to replace the file. */
  linesRead(file: string): number {
    return this.#linesRead.get(file) ?? Infinity;
  }

  noteWritten(file: string): void {
    this.#linesRead.set(file, Infinity);
  }

  requireNoCopiedPlaceholder(content: string, old = ""): void {
    if (placeholderLines(content).some((line) => this.#masked.has(line) && !old.includes(line)))
      throw new ToolError(
        "hidden_text",
        `${REDACTED} is shown in place of a secret, and this would copy only the placeholder.`,
        "Copy that line with a command such as cp or sed, or leave it out.",
      );
  }
}
