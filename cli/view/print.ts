import { printable } from "../../protocols/text.ts";

/** Prints a line that may hold anyone's text. */
export const say = (text: string): void => void process.stdout.write(`${printable(text)}\n`);

export const printJson = (value: object): void => void process.stdout.write(`${JSON.stringify(value)}\n`);

/** Lines whose cells, all but the last, are padded to their column's width. */
export function table(rows: readonly string[][], pad: "padStart" | "padEnd"): string[] {
  const widths = rows[0]?.map((_, i) => rows.reduce((width, row) => Math.max(width, row[i]?.length ?? 0), 0));
  return rows.map((row) => row.map((cell, i) => (i < row.length - 1 ? cell[pad](widths?.[i] ?? 0) : cell)).join("  "));
}
