import { clip } from "../../protocols/text.ts";
import { type Comparison, rateOf, tallyOf } from "../results/comparison.ts";
import { byTask } from "../results/metrics.ts";
import type { EvalResult } from "../results/read.ts";
import type { Estimate } from "../stats/intervals.ts";
import { html, type Markup } from "./markup.ts";
import { fraction, interval, percent, points } from "./sections.ts";

const [LEFT, WIDTH, ROW] = [210, 420, 22];

/** A ring at `from`, a dot at `to`, and a line over `span`. */
interface Row {
  label: string;
  note: string;
  from?: number;
  to: number;
  span: [number, number];
}

function chart(caption: string, rows: readonly Row[], least: number, tick: (value: number) => string): Markup {
  const x = (value: number): number => Math.round(LEFT + (WIDTH * (value - least)) / (1 - least));
  const bottom = ROW * (rows.length + 1);
  const grid = [0, 0.25, 0.5, 0.75, 1]
    .map((share) => least + share * (1 - least))
    .map(
      (at) =>
        html`<path class="grid" d="M${x(at)} 16V${bottom}"/><text x="${x(at)}" y="11" text-anchor="middle">${tick(at)}</text>`,
    );
  const marks = rows.map(({ label, note, from, to, span }, i) => {
    const ring = from === undefined ? "" : html`<circle class="ring" cx="${x(from)}" r="7"/>`;
    return html`<g class="${to < (from ?? 0) ? "worse" : "mark"}" transform="translate(0 ${ROW * (i + 1.5)})">
<text x="${LEFT - 16}" y="4" text-anchor="end">${clip(label, 28)}</text><path d="M${x(span[0])} 0H${x(span[1])}"/>${ring}
<circle cx="${x(to)}" r="4"/><text x="${LEFT + WIDTH + 16}" y="4">${note}</text></g>`;
  });
  return html`<figure><figcaption>${caption}</figcaption>
<svg role="img" aria-label="${caption}" viewBox="0 0 800 ${bottom + 4}">${grid}${marks}</svg></figure>`;
}

const estimateRow = (label: string, estimate: Estimate | null, show: (value: number) => string): Row[] =>
  estimate ? [{ label, note: interval(estimate, show), to: estimate.value, span: [estimate.low, estimate.high] }] : [];

function plotEval({ overall, groups, trials }: EvalResult): Markup[] {
  const rates = [["All tasks", overall] as const, ...Object.entries(groups)].flatMap(([label, { verifiedSuccess }]) =>
    estimateRow(label, verifiedSuccess, percent),
  );
  const tasks = [...byTask(trials)].map(([label, own]): Row => {
    const tally = tallyOf(own);
    return { label, note: fraction(tally), to: rateOf(tally), span: [0, rateOf(tally)] };
  });
  return [chart("Verified success, with 95% intervals", rates, 0, percent), chart("By task", tasks, 0, percent)];
}

function plotComparison({ a, b, differences, tasks }: Comparison): Markup[] {
  const rows = tasks.map((pair): Row => {
    const [from, to] = [rateOf(pair.a), rateOf(pair.b)];
    return { label: pair.task, note: `${fraction(pair.a)} → ${fraction(pair.b)}`, from, to, span: [from, to] };
  });
  const change = estimateRow("Verified success", differences.success, points);
  return [
    chart("Change in points, with its 95% interval", change, -1, points),
    chart(`By task: the ring is ${a.name}, the dot is ${b.name}`, rows, 0, percent),
  ];
}

export const plot = (result: EvalResult | Comparison): Markup[] =>
  "verdict" in result ? plotComparison(result) : plotEval(result);
