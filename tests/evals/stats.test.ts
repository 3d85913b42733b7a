import { expect, test } from "vitest";
import { kappa, mean, passAllK, passAtK, percentile, sum, upTo } from "../../evals/stats/estimators.ts";
import { exactTest } from "../../evals/stats/exact-test.ts";
import { boundedEstimate, criticalT, unboundedEstimate } from "../../evals/stats/intervals.ts";
import { seededRandom } from "../support/random.ts";

const ROUNDS = 1000;
const LEAST_COVERAGE = 0.95;

const successes = (random, trials, rate) => upTo(trials).filter(() => random() < rate).length;
const pick = (random, kinds) => kinds[Math.floor(random() * kinds.length)];
const oneIn = (size, rare, usual) => [rare, ...Array(size - 1).fill(usual)];
const coverage = (truth, estimate) =>
  mean(
    upTo(ROUNDS)
      .map(estimate)
      .map(({ low, high }) => Number(low <= truth && truth <= high)),
  );

test("pass@k and pass^k match worked values", () => {
  expect(passAtK(10, 3, 1)).toBeCloseTo(0.3, 12);
  expect(passAtK(10, 3, 5)).toBeCloseTo(1 - 21 / 252, 12);
  expect(passAllK(10, 7, 3)).toBeCloseTo(35 / 120, 12);
  expect([passAtK(5, 0, 5), passAtK(5, 1, 5), passAllK(5, 4, 5), passAllK(5, 5, 5)]).toEqual([0, 1, 0, 1]);
});

test("they are unbiased: over every outcome of six trials they average to the truth", () => {
  const rate = 0.3;
  const expected = (estimator) =>
    sum([1, 6, 15, 20, 15, 6, 1].map((ways, c) => ways * rate ** c * (1 - rate) ** (6 - c) * estimator(6, c, 3)));
  expect(expected(passAtK)).toBeCloseTo(1 - 0.7 ** 3, 12);
  expect(expected(passAllK)).toBeCloseTo(0.3 ** 3, 12);
});

test("percentiles, kappa, t and the exact test match worked values", () => {
  expect([50, 95, 99].map((percent) => percentile(upTo(20).reverse(), percent))).toEqual([10, 19, 20]);
  expect(percentile([], 50)).toBeNull();
  const cells = [
    [20, true, true],
    [5, true, false],
    [10, false, true],
    [15, false, false],
  ];
  expect(kappa(cells.flatMap(([size, ...pair]) => Array(size).fill(pair)))).toBeCloseTo(0.4, 12);
  expect(kappa([[true, true]])).toBeNull();
  expect([1, 2, 5, 10, 120].map((freedom) => criticalT(freedom).toFixed(3))).toEqual([
    "12.706",
    "4.303",
    "2.571",
    "2.228",
    "1.980",
  ]);
  const amounts = unboundedEstimate([1, 2, 3].map((value) => ({ family: String(value), value })));
  expect(amounts.high).toBeCloseTo(2 + 4.3027 / Math.sqrt(3), 3);
  // Fisher's tea cups, then McNemar's test with six pairs that all go one way.
  expect(exactTest([{ a: { trials: 4, successes: 3 }, b: { trials: 4, successes: 1 } }]).p).toBeCloseTo(34 / 70, 12);
  const lost = { a: { trials: 1, successes: 1 }, b: { trials: 1, successes: 0 } };
  expect(exactTest(Array(6).fill(lost))).toEqual({ verdict: "regression", p: 2 / 64 });
  expect(exactTest(Array(6).fill({ a: lost.b, b: lost.a })).verdict).toBe("improvement");
});

const SHAPES = [
  [2, 1],
  [3, 5],
  [5, 3],
  [10, 10],
  [20, 3],
  [60, 3],
];

// Each population lists its tasks' true rates.
test.each([
  ["near 0", [0.01]],
  ["near 1", [0.99]],
  ["even", [0.5]],
  ["spread out", [0.1, 0.3, 0.6, 0.9]],
  ["all or nothing", [0, 1]],
  ["a few impossible tasks", oneIn(7, 0, 1)],
  ["a rare possible task", oneIn(25, 1, 0)],
])("a rate's interval covers the truth: %s", (_, rates) => {
  const random = seededRandom(1);
  for (const [tasks, trials] of SHAPES) {
    const observe = (i) => ({ family: String(i), value: successes(random, trials, pick(random, rates)) / trials });
    expect(coverage(mean(rates), () => boundedEstimate(upTo(tasks).map(observe), 0))).toBeGreaterThan(LEAST_COVERAGE);
  }
});

test.each([
  [
    "equal",
    [
      [0.2, 0.2],
      [0.8, 0.8],
    ],
  ],
  ["near 1", [[0.99, 0.95]]],
  ["near 0", [[0.01, 0.05]]],
  [
    "a drop everywhere",
    [
      [0.9, 0.6],
      [0.5, 0.2],
    ],
  ],
  ["a few tasks break", oneIn(8, [1, 0], [1, 1])],
  [
    "gains and losses",
    [
      [1, 0],
      [0, 1],
      [0, 1],
    ],
  ],
  ["nearly all break", oneIn(12, [1, 1], [1, 0])],
])("a difference's interval covers the truth, with two variants of each task: %s", (_, kinds) => {
  const random = seededRandom(2);
  for (const [tasks, trials] of SHAPES) {
    const observe = (i) => {
      const [a, b] = pick(random, kinds);
      return upTo(2).map(() => ({
        family: String(i),
        value: (successes(random, trials, b) - successes(random, trials, a)) / trials,
      }));
    };
    const truth = mean(kinds.map(([a, b]) => b - a));
    expect(coverage(truth, () => boundedEstimate(upTo(tasks).flatMap(observe), -1))).toBeGreaterThan(LEAST_COVERAGE);
  }
});

test("intervals are no wider than they need be when there are many tasks", () => {
  const { low, high } = boundedEstimate(
    upTo(100).map((i) => ({ family: String(i), value: i % 2 })),
    0,
  );
  // The exact binomial interval for 50 of 100 is 0.203 wide.
  expect(high - low).toBeLessThan(0.21);
});

test("the verdict seldom cries wolf, and mostly finds a drop of 30 points on 20 tasks", () => {
  const random = seededRandom(3);
  const alarms = (drop) =>
    mean(
      upTo(ROUNDS).map(() => {
        const tally = (rate) => ({ trials: 3, successes: successes(random, 3, rate) });
        const tasks = upTo(20)
          .map(() => pick(random, [0.4, 0.7, 0.95]))
          .map((rate) => ({ a: tally(rate), b: tally(rate - drop) }));
        return Number(exactTest(tasks).verdict === "regression");
      }),
    );
  expect(alarms(0)).toBeLessThan(0.025);
  expect(alarms(0.3)).toBeGreaterThan(0.85);
});
