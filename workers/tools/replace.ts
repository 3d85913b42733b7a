import { list } from "../../protocols/text.ts";
import { ToolError } from "./tool.ts";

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

/** `text` with the line ends that `model` begins with. */
export const withLineEndsOf = (model: string, text: string): string =>
  /^[^\n]*\r\n/.test(model) ? toLf(text).replaceAll("\n", "\r\n") : text;

function noMatch(content: string, old: string): ToolError {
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
  const usual = withLineEndsOf(content, toLf(replacement));
  let [result, done] = ["", 0];
  for (const [start, end] of spans) {
    if (start < done) continue;
    const span = content.slice(start, end);
    result += content.slice(done, start) + (span.includes("\n") ? withLineEndsOf(span, toLf(replacement)) : usual);
    done = end;
  }
  return result + content.slice(done);
}
