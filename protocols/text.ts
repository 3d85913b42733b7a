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
