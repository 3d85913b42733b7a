import { escapeRegExp } from "../../protocols/text.ts";
import { ToolError } from "./tool.ts";

const LOOKALIKES = ["'‘’", '"“”', "-‐–—", " \u00a0"];

const exactly = (text: string): string => text.split("\n").map(escapeRegExp).join("\\r?\\n");

/** Forgives trailing spaces and typographic punctuation, which models rarely copy exactly. */
function loosely(text: string): string {
  const anyOf = (character: string): string => {
    const group = LOOKALIKES.find((characters) => characters.includes(character));
    return group ? `[${group}]` : escapeRegExp(character);
  };
  return text
    .split(/[ \t]*\n/)
    .map((line) => [...line].map(anyOf).join(""))
    .join("[ \\t]*\\r?\\n");
}

const toLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** `text` with the line ends that `model` begins with. */
export const withLineEndsOf = (model: string, text: string): string =>
  /^[^\n]*\r\n/.test(model) ? toLf(text).replaceAll("\n", "\r\n") : text;

/** Changes only the matched span, so the rest keeps its bytes: BOM, line ends and all. */
export function replaceText(content: string, old: string, replacement: string, all: boolean): string {
  if (toLf(old) === toLf(replacement))
    throw new ToolError("no_change", "old and new are the same.", "Give the text that you want as new.");
  for (const source of [exactly, loosely]) {
    const pattern = new RegExp(source(toLf(old)), "g");
    const found = content.match(pattern)?.length ?? 0;
    if (found > 1 && !all) {
      throw new ToolError(
        "ambiguous",
        `old occurs ${found} times.`,
        "Add surrounding lines to make it unique, or pass all.",
      );
    }
    if (found > 0)
      return content.replace(pattern, (span) =>
        withLineEndsOf(span.includes("\n") ? span : content, toLf(replacement)),
      );
  }
  throw new ToolError(
    "no_match",
    "old is not in the file.",
    "Read the file again, and copy the text with its indentation.",
  );
}
