import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { dependencyOrder } from "../../../protocols/plan/graph.ts";
import type { FeatureSummary } from "../../../protocols/report/account.ts";
import { clip } from "../../../protocols/text.ts";
import { linkTo } from "../components.tsx";

const [WIDTH, HEIGHT, COLUMN, ROW] = [196, 26, 228, 34];

interface Point {
  x: number;
  y: number;
}

/** Each feature one column right of its deepest dependency, on the free row nearest to that one's. */
function layOut(features: readonly FeatureSummary[]): Map<string, Point> {
  const places = new Map<string, Point>();
  const nextY = new Map<number, number>();
  const needed = new Set(features.flatMap(({ dependsOn }) => dependsOn));
  const isLinked = ({ id, dependsOn }: FeatureSummary): boolean => needed.has(id) || dependsOn.length > 0;
  for (const { id, dependsOn } of dependencyOrder(features.filter(isLinked))) {
    const [deepest] = dependsOn.flatMap((other) => places.get(other) ?? []).sort((a, b) => b.x - a.x);
    const x = deepest ? deepest.x + COLUMN : 0;
    const y = Math.max(nextY.get(x) ?? 0, deepest?.y ?? 0);
    nextY.set(x, y + ROW);
    places.set(id, { x, y });
  }
  // Features that stand alone fill a grid below.
  const top = Math.max(0, ...nextY.values());
  for (const [i, { id }] of features.filter((feature) => !isLinked(feature)).entries())
    places.set(id, { x: (i % 4) * COLUMN, y: top + Math.floor(i / 4) * ROW });
  return places;
}

function edge(from: Point, to: Point): string {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  return `M${x1} ${y1}C${x1 + 24} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}`;
}

export function Graph({ features }: { features: readonly FeatureSummary[] }): VNode {
  const shape = features.map(({ id, state, dependsOn }) => `${id} ${state} ${dependsOn}`).join();
  return useMemo(() => {
    const places = layOut(features);
    const placeOf = (id: string): Point => places.get(id) ?? { x: 0, y: 0 };
    const all = [...places.values()];
    const size = {
      width: Math.max(0, ...all.map(({ x }) => x)) + WIDTH + 2,
      height: Math.max(0, ...all.map(({ y }) => y)) + HEIGHT + 2,
    };
    const edges = features.flatMap(({ id, dependsOn }) => dependsOn.map((other) => edge(placeOf(other), placeOf(id))));
    return (
      <div class="canvas">
        <svg {...size} viewBox={`-1 -1 ${size.width} ${size.height}`} class="graph" aria-label="Dependency graph">
          <path d={edges.join("")} />
          {features.map(({ id, title, state }) => (
            <a key={id} href={linkTo(id)} class={state} tabindex={-1}>
              <title>{`${id}: ${title} (${state})`}</title>
              <rect {...placeOf(id)} width={WIDTH} height={HEIGHT} rx="6" />
              <text x={placeOf(id).x + 9} y={placeOf(id).y + 17}>
                {clip(title, 26)}
              </text>
            </a>
          ))}
        </svg>
      </div>
    );
  }, [shape]);
}
