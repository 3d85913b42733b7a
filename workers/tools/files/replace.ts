import { REDACTED } from "../../../host/secrets.ts";
import { originsOf } from "../../../protocols/lines.ts";
import { list } from "../../../protocols/text.ts";
import { ToolError } from "../tool.ts";

export const MAX_OLD_CHARACTERS = 20_000;

/** What a comparison leaves out of a text, and the characters that it takes for others. */
interface Lens {
  skipped: RegExp;
  plain: (text: string) => string;
}

const EXACT: Lens = { skipped: /\r(?=\n)/g, plain: (text) => text };

/** Forgives trailing spaces and typographic punctuation, which models rarely copy exactly. */
const LOOSE: Lens = {
  skipped: /(?<![ \t])[ \t]+\r?(?=\n)|\r(?=\n)/g,
  plain: (text) => text.replace(/[‘’]/g, "'").replace(/[“”]/g, '"').replace(/[‐–—]/g, "-").replaceAll("\u00a0", " "),
};

type Span = [start: number, end: number];

/** Every place in `content` that looks like `old`, overlapping ones included. */
function find(content: string, old: string, { skipped, plain }: Lens): Span[] {
  const [haystack = "", needle = ""] = [content, old].map((text) => plain(text.replace(skipped, "")));
  const gaps = [...content.matchAll(skipped)];
  // Positions only grow, so each end of a span walks the gaps once. A gap belongs to the line end after it.
  const walker = (): ((position: number) => number) => {
    let [next, shift] = [0, 0];
    return (position) => {
      for (let gap = gaps[next]; gap && gap.index < position + shift; gap = gaps[++next]) shift += gap[0].length;
      return position + shift;
    };
  };
  const [start, end] = [walker(), walker()];
  const spans: Span[] = [];
  for (let at = haystack.indexOf(needle); at >= 0; at = haystack.indexOf(needle, at + 1))
    spans.push([start(at), end(at + needle.length)]);
  return spans;
}

const toLf = (text: string): string => text.replaceAll("\r\n", "\n");
const lineAt = (content: string, index: number): number => content.slice(0, index).split("\n").length;

/** `line`, with the punctuation that `real` has wherever the agent only copied that, at its start and its end. */
function withPunctuationOf(real: string, seen: string, line: string): string {
  const limit = Math.min(seen.length, line.length);
  const copies = (at: number): boolean => seen.at(at) === line.at(at) && LOOSE.plain(real.at(at) ?? "") === line.at(at);
  let [head, tail] = [0, 0];
  while (head < limit && copies(head)) head++;
  while (head + tail < limit && copies(-1 - tail)) tail++;
  return real.slice(0, head) + line.slice(head, line.length - tail) + real.slice(real.length - tail);
}

/** What takes the place of `span`, which the agent gave as `old`. What `replacement` repeats of that keeps its bytes. */
function carryInto(span: string, old: string, replacement: string, usualEnd: string): string {
  const [seen = [], edited = []] = [old, replacement].map((text) => toLf(text).split("\n"));
  const real = span.split(/\r?\n/);
  const ends = span.match(/\r?\n/g) ?? [];
  const lines = originsOf(seen, edited).map(({ index, isKept }, i) => {
    const [was = "", end = ends.at(-1) ?? usualEnd] = [real[index], ends[index]];
    const line = isKept ? was : withPunctuationOf(was.replace(/[ \t]+$/, ""), seen[index] ?? "", edited[i] ?? "");
    return i < edited.length - 1 ? line + end : line;
  });
  return lines.join("");
}

/** The end of the line that `index` is in, or of the one before if that has none. */
function lineEndAt(content: string, index: number): string {
  const next = content.indexOf("\n", index);
  return content[(next < 0 ? content.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n";
}

function noMatch(content: string, old: string): ToolError {
  if (old.includes(REDACTED))
    return new ToolError("no_match", `${REDACTED} is shown in place of a secret.`, "Edit the text beside it.");
  const anchor = old
    .split("\n")
    .map((line) => line.trim())
    .find((line) => line && content.split(line, 3).length === 2);
  const near = anchor ? ` near line ${lineAt(content, content.indexOf(anchor))}` : "";
  return new ToolError(
    "no_match",
    "old is not in the file.",
    `Read the file again${near}, and copy the text with its indentation.`,
  );
}

function ambiguous(content: string, spans: readonly Span[]): ToolError {
  const lines = new Set(spans.slice(0, 8).map(([start]) => String(lineAt(content, start))));
  return new ToolError(
    "ambiguous",
    `old occurs ${spans.length} times, starting on lines ${list([...lines])}${spans.length > 8 ? " and later" : ""}.`,
    "Add surrounding lines to make it unique, or pass all.",
  );
}

/** Changes only the matched span, so the rest keeps its bytes: BOM, line ends and all. */
export function replaceText(content: string, old: string, replacement: string, all: boolean): string {
  if (toLf(old) === toLf(replacement))
    throw new ToolError("no_change", "old and new are the same.", "Give the text that you want as new.");
  const exact = find(content, old, EXACT);
  const spans = exact.length > 0 ? exact : find(content, old, LOOSE);
  if (spans.length === 0) throw noMatch(content, old);
  if (spans.length > 1 && !all) throw ambiguous(content, spans);
  let [result, done] = ["", 0];
  for (const [start, end] of spans) {
    if (start < done) continue;
    result += content.slice(done, start);
    result += carryInto(content.slice(start, end), old, replacement, lineEndAt(content, end));
    done = end;
  }
  return result + content.slice(done);
}
