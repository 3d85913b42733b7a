import { table } from "../../protocols/text.ts";
import type { Comparison } from "../results/comparison.ts";
import type { EvalResult } from "../results/read.ts";
import { html, type Markup } from "./markup.ts";
import { plot } from "./plot.ts";
import { type Section, sectionsOf } from "./sections.ts";

const STYLE = html`:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2, figcaption { font-size: 1.1rem; font-weight: 600; margin: 2rem 0 .5rem } figure { margin: 0 }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
th, td { text-align: left; padding: .2rem .8rem .2rem 0; border-bottom: 1px solid #8884 }
text { font-size: 12px; fill: CanvasText; stroke: none } .grid { stroke: #8885 }
.mark, .worse { fill: currentColor; stroke: currentColor; stroke-width: 2 } .ring { fill: Canvas }
.mark { color: #2b7bba } .worse { color: #d1541c }`;

function asText({ title, lines = [], rows = [] }: Section): string {
  const padded = table(rows, "padEnd").map((line) => line.trimEnd());
  return [title, ...[...lines, ...padded].map((line) => `  ${line}`)].join("\n");
}

function asBody({ lines = [], rows: [head, ...rows] = [] }: Section): Markup {
  const body = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  const grid = head ? html`<table><tr>${head.map((cell) => html`<th>${cell}</th>`)}</tr>${body}</table>` : "";
  return html`${lines.map((line) => html`<p>${line}</p>`)}${grid}`;
}

function versionsSection(results: readonly EvalResult[]): Section {
  const all = results.map(
    ({ versions, tasks }): Record<string, string> => ({
      ...versions,
      ...Object.fromEntries(tasks.map(({ id, version, split }) => [`task ${id}`, `${version.slice(0, 12)}, ${split}`])),
    }),
  );
  const keys = Object.keys(Object.assign({}, ...all));
  const rows = keys.map((key) => [key, ...all.map((versions) => versions[key] ?? "-")]);
  return { title: "All versions", rows: [["", ...results.map(({ name }) => name)], ...rows] };
}

/** An eval or a comparison for a person: as text, or as one page with a plot that loads and runs nothing. */
export function evalReport(result: EvalResult | Comparison, format: "text" | "html" = "text"): string {
  const sections = sectionsOf(result);
  if (format === "text") return sections.map(asText).join("\n\n");
  const versions = versionsSection("verdict" in result ? [result.a, result.b] : [result]);
  const [summary, ...rest] = [...sections, versions];
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${summary.title}</title><style>${STYLE}</style></head>
<body><h1>${summary.title}</h1>${asBody(summary)}${plot(result)}
${rest.map((section) => html`<h2>${section.title}</h2>${asBody(section)}`)}</body></html>
`.markup;
}
