import { REDACTED, type Secrets } from "../../../host/secrets.ts";
import { originsOf } from "../../../protocols/lines.ts";
import { escapeRegExp } from "../../../protocols/text.ts";
import { ToolError } from "../tool.ts";
import { CUT_MARK, fitsOnePage, shownLines } from "./read-search.ts";

const BOM = "\ufeff";
const MAX_CONTEXT = 2000;
const PLACEHOLDER = new RegExp(escapeRegExp(REDACTED), "g");

/** What comes before each placeholder. The mark stands for the start of the file. */
function leadsIn(text: string): string[] {
  const marked = `(start)${text}`;
  return [...marked.matchAll(PLACEHOLDER)].map(({ index }) => marked.slice(0, index).slice(-MAX_CONTEXT));
}

/** How much of their ends two texts share, if that holds a word. */
function likeness(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a.at(-1 - length) === b.at(-1 - length)) length++;
  return /\w{3}/.test(a.slice(a.length - length)) ? length : 0;
}

/** What each placeholder in `edited` stands for: the secret of `seen` that follows the same text. */
function resolvePlaceholders(seen: string, hidden: readonly string[], edited: string): string[] {
  if (hidden.every((value) => value === REDACTED)) return [];
  const [before, after] = [leadsIn(seen), leadsIn(edited)];
  const values = after.map((lead, place) => {
    const scores = before.map((other) => likeness(lead, other));
    const top = Math.max(1, ...scores);
    if (before.length === after.length && scores[place] === top) return hidden[place];
    const best = new Set(hidden.filter((_, i) => scores[i] === top));
    return best.size === 1 ? [...best].join("") : undefined;
  });
  const timesIn = (all: readonly unknown[], secret: string): number => all.filter((each) => each === secret).length;
  // Where one secret has gone, a placeholder with no match, or on a line like its own, may be meant for it.
  const lineOf = (lead = ""): string => lead.slice(lead.lastIndexOf("\n") + 1).trim();
  const isDoubtful = hidden.some(
    (secret, i) =>
      secret !== REDACTED &&
      timesIn(values, secret) < timesIn(hidden, secret) &&
      after.some((lead, j) => values[j] === undefined || lineOf(lead) === lineOf(before[i])),
  );
  if (!isDoubtful) return values.map((value) => value ?? REDACTED);
  throw new ToolError(
    "hidden_text",
    `${REDACTED} is shown in place of a secret, and it is not clear which of this file's you mean to keep.`,
    "Use edit on the text beside it, or a command such as sed.",
  );
}

const trailingBreaks = (text: string): number => text.length - text.replace(/(?<!\n)\n+$/, "").length;

/**
 * The bytes to write when an agent gives `content` for a file that holds `old`. It has seen `old` as `read` shows it,
 * so what that leaves out is carried over: the BOM, each line's end, whether the last has one, and secrets.
 */
export function rewrite(old: string, content: string, secrets: Secrets, linesRead = Infinity): string {
  const redacted = secrets.redact(old);
  const seen = shownLines(redacted);
  const view = seen.join("\n");
  if (!fitsOnePage(seen) || (CUT_MARK.test(content) && !CUT_MARK.test(old))) {
    throw new ToolError(
      "partly_shown",
      "This file is shown in parts, and write would lose the rest.",
      "Use edit. To replace all of it, remove it first.",
    );
  }
  if (linesRead < seen.length)
    throw new ToolError(
      "partly_shown",
      "You have read only a part of this file, and write would lose the rest.",
      "Use edit, or read all of it first.",
    );
  if (content === "") return "";
  const given = content.replace(/^\ufeff/, "");
  // A file that ends in an empty line is shown with a last line break, which then is not the file's own.
  const isEnded = given.endsWith("\n") && trailingBreaks(given) !== trailingBreaks(view);
  const edited = (isEnded ? given : `${given}\n`).match(/[^\n]*\n/g) ?? [];
  const bare = edited.map((line, i) =>
    isEnded || i < edited.length - 1 ? line.replace(/\r?\n$/, "") : line.slice(0, -1),
  );
  const ends = redacted.match(/\r?\n/g) ?? [];
  const lines = originsOf(seen, bare).map(({ index }, i) => {
    const line = bare[i] ?? "";
    if (i === bare.length - 1 && !redacted.endsWith("\n")) return line;
    return line + (edited[i] === `${line}\r\n` ? "\r\n" : (ends[index] ?? ends.at(-1) ?? "\n"));
  });
  const values = resolvePlaceholders(view, secrets.behindPlaceholders(old), bare.join("\n"));
  const text = lines.join("").replaceAll(REDACTED, () => values.shift() ?? REDACTED);
  return (old.startsWith(BOM) || content.startsWith(BOM) ? BOM : "") + text;
}
