import { printable } from "../../protocols/text.ts";

/** Made only by `html`, so any other text is escaped on its way in. */
export interface Markup {
  readonly markup: string;
}

type Part = string | number | Markup | readonly Part[];

function render(part: Part): string {
  if (typeof part !== "object")
    return printable(String(part)).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return "markup" in part ? part.markup : part.map(render).join("");
}

export const html = (fixed: TemplateStringsArray, ...parts: readonly Part[]): Markup => ({
  markup: fixed.map((text, i) => text + render(parts[i] ?? "")).join(""),
});
