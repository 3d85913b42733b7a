/** The start of `text`, at most `limit` characters, never ending in half a character. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).toWellFormed()}…`;
}

/** Both ends of `text`, with `gap` in place of the middle. */
export function bothEnds(text: string, limit: number, gap = "[…]"): string {
  if (text.length <= limit) return text;
  const head = Math.floor(limit * 0.4);
  return `${text.slice(0, head)}\n${gap}\n${text.slice(head - limit)}`.toWellFormed();
}

/** Text that a terminal shows and does not obey. */
export const printable = (text: string): string =>
  text.replace(/\r\n/g, "\n").replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");

export const oneLine = (text: string, limit = 200): string => clip(printable(text.replace(/\s+/g, " ").trim()), limit);

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

export function list(items: readonly string[], limit = 8): string {
  const more = items.length > limit ? ` and ${items.length - limit} more` : "";
  return items.slice(0, limit).join(", ") + more;
}

export const short = (commit: string): string => commit.slice(0, 9);

export const dollars = (usd: number): string => `$${usd.toFixed(2)}`;

/** One word for a POSIX shell. */
export const quote = (word: string): string =>
  /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

export const escapeRegExp = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

export const paragraphs = (...parts: readonly (string | false | undefined)[]): string =>
  parts.filter(Boolean).join("\n\n");

/** Dropped features are no longer part of what is counted. */
export function tally(features: readonly { passes: boolean; state: string }[]): string {
  const kept = features.filter(({ state }) => state !== "dropped");
  const dropped = kept.length < features.length ? `, ${features.length - kept.length} dropped` : "";
  return `${kept.filter(({ passes }) => passes).length} of ${count(kept.length, "feature")} pass${dropped}`;
}

export const unfinishedAmong = (features: readonly { id: string; passes: boolean; state: string }[]): string[] =>
  features.flatMap(({ id, passes, state }) => (passes || state === "dropped" ? [] : id));

export function duration(seconds: number): string {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  if (hours > 0) return `${hours} h ${minutes} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

/** Lines whose cells, all but the last, are padded to their column's width. */
export function table(rows: readonly string[][], pad: "padStart" | "padEnd"): string[] {
  const widths = rows[0]?.map((_, i) => rows.reduce((width, row) => Math.max(width, row[i]?.length ?? 0), 0));
  return rows.map((row) => row.map((cell, i) => (i < row.length - 1 ? cell[pad](widths?.[i] ?? 0) : cell)).join("  "));
}
