import type { VNode } from "preact";
import type { Span } from "../../../protocols/report/account.ts";
import { duration, list } from "../../../protocols/text.ts";
import { linkTo } from "../components.tsx";

const ROW = 20;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const LEGEND = [
  ["working", "work"],
  ["ok", "done"],
  ["failed", "failed"],
  ["stopped", "stopped"],
];
const GROUPS: [string, Span["kind"][]][] = [
  ["lead", ["plan", "lead"]],
  ["worker", ["attempt"]],
  ["gate", ["baseline", "trial", "audit", "rebuild"]],
];

const timeOf = (ms: number): string => duration(Math.round(ms / 1000));
const anchorAt = (share: number): string => (share === 0 ? "start" : share === 1 ? "end" : "middle");

/** Each span in the first lane that is free when it starts. */
function lanesOf(spans: readonly Span[]): Span[][] {
  const lanes: Span[][] = [];
  for (const span of spans) {
    const lane = lanes.find((each) => each.at(-1)?.result !== "running" && (each.at(-1)?.to ?? 0) <= span.from);
    if (lane) lane.push(span);
    else lanes.push([span]);
  }
  return lanes;
}

export function Timeline({ spans }: { spans: readonly Span[] }): VNode {
  const end = spans.reduce((latest, { to }) => Math.max(latest, to), 1);
  const percent = (ms: number): string => `${(100 * ms) / end}%`;
  const lanes = GROUPS.flatMap(([name, kinds]) =>
    lanesOf(spans.filter(({ kind }) => kinds.includes(kind))).map((lane, i) => ({
      name: name === "lead" ? "plan, lead" : `${name} ${i + 1}`,
      lane,
    })),
  );
  const height = lanes.length * ROW;
  return (
    <div class="canvas timeline">
      <svg width="72" height={height + ROW} aria-hidden="true">
        {lanes.map(({ name }, row) => (
          <text key={row} x="0" y={row * ROW + 12}>
            {name}
          </text>
        ))}
      </svg>
      <svg height={height + ROW} aria-label="Timeline of workers and gates">
        {TICKS.map((share) => (
          <g key={share}>
            <line x1={percent(share * end)} x2={percent(share * end)} y1="0" y2={height} />
            <text x={percent(share * end)} y={height + 14} text-anchor={anchorAt(share)}>
              {timeOf(share * end)}
            </text>
          </g>
        ))}
        {lanes.flatMap(({ lane }, row) =>
          lane.map(({ kind, features, from, to, result }, i) => (
            <a key={`${row} ${i}`} href={features[0] && linkTo(features[0])} tabindex={-1}>
              <title>{`${kind} ${list(features)}: ${result}, ${timeOf(to - from)}`}</title>
              <rect
                class={`${kind} ${result}`}
                x={percent(from)}
                width={percent(Math.max(to - from, end / 800))}
                y={row * ROW + 1}
                height={ROW - 5}
                rx="3"
              />
            </a>
          )),
        )}
      </svg>
      <p class="legend">
        {LEGEND.map(([tone, name]) => (
          <span key={name} class={tone}>
            {name}
          </span>
        ))}
      </p>
    </div>
  );
}
