import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { dependencyOrder } from "../../../protocols/plan/graph.ts";
import type { FeatureSummary } from "../../../protocols/report/account.ts";
import { clip } from "../../../protocols/text/format.ts";
import { linkTo } from "../parts.tsx";

const [WIDTH, HEIGHT, COLUMN, ROW] = [196, 26, 228, 34];

interface Place {
  column: number;
  row: number;
}

/** Each feature one column right of its deepest dependency, on the free row nearest to that one's. */
function layOut(features: readonly FeatureSummary[]): Map<string, Place> {
  const places = new Map<string, Place>();
  const nextRow: number[] = [];
  const needed = new Set(features.flatMap(({ dependsOn }) => dependsOn));
  const isLinked = ({ id, dependsOn }: FeatureSummary): boolean => needed.has(id) || dependsOn.length > 0;
  for (const { id, dependsOn } of dependencyOrder(features.filter(isLinked))) {
    const [deepest] = dependsOn.flatMap((other) => places.get(other) ?? []).sort((a, b) => b.column - a.column);
    const column = deepest ? deepest.column + 1 : 0;
    const row = Math.max(nextRow[column] ?? 0, deepest?.row ?? 0);
    nextRow[column] = row + 1;
    places.set(id, { column, row });
  }
  // Features that stand alone fill a grid below.
  const top = Math.max(0, ...nextRow);
  for (const [i, { id }] of features.filter((feature) => !isLinked(feature)).entries())
    places.set(id, { column: i % 4, row: top + Math.floor(i / 4) });
  return places;
}

function edge(from: Place, to: Place): string {
  const [x1, y1, x2, y2] = [
    from.column * COLUMN + WIDTH,
    from.row * ROW + HEIGHT / 2,
    to.column * COLUMN,
    to.row * ROW + HEIGHT / 2,
  ];
  return `M${x1} ${y1}C${x1 + 24} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}`;
}

export function Graph({ features }: { features: readonly FeatureSummary[] }): VNode {
  const shape = features.map(({ id, state, dependsOn }) => `${id} ${state} ${dependsOn}`).join();
  return useMemo(() => {
    const places = layOut(features);
    const placeOf = (id: string): Place => places.get(id) ?? { column: 0, row: 0 };
    const all = [...places.values()];
    const size = {
      width: Math.max(0, ...all.map(({ column }) => column)) * COLUMN + WIDTH + 2,
      height: Math.max(0, ...all.map(({ row }) => row)) * ROW + HEIGHT + 2,
    };
    return (
      <div class="canvas">
        <svg {...size} viewBox={`-1 -1 ${size.width} ${size.height}`} class="graph" aria-label="Dependency graph">
          <path
            d={features
              .flatMap(({ id, dependsOn }) => dependsOn.map((other) => edge(placeOf(other), placeOf(id))))
              .join("")}
          />
          {features.map(({ id, title, state }) => (
            <a key={id} href={linkTo(id)} class={state} tabindex={-1}>
              <title>{`${id}: ${title} (${state})`}</title>
              <rect x={placeOf(id).column * COLUMN} y={placeOf(id).row * ROW} width={WIDTH} height={HEIGHT} rx="6" />
              <text x={placeOf(id).column * COLUMN + 9} y={placeOf(id).row * ROW + 17}>
                {clip(title, 26)}
              </text>
            </a>
          ))}
        </svg>
      </div>
    );
  }, [shape]);
}
