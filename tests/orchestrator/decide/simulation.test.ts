import fc from "fast-check";
import { expect, test } from "vitest";
import { reduce } from "../../../state/reduce/index.ts";
import { statusOf } from "../../../state/status.ts";
import { Simulation } from "../../support/simulation.ts";

const graph = fc
  .array(fc.array(fc.nat(), { maxLength: 3 }), { minLength: 1, maxLength: 24, size: "max" })
  .map((lists) => lists.map((picks, i) => (i === 0 ? [] : [...new Set(picks.map((pick) => pick % i))])));
const limits = fc.record({
  workers: fc.integer({ min: 1, max: 8 }),
  suites: fc.integer({ min: 1, max: 3 }),
  attempts: fc.integer({ min: 1, max: 3 }),
});
const oddsOf = (...names) =>
  fc.record(Object.fromEntries(names.map((name) => [name, fc.constantFrom(0, 0.02, 0.1, 0.3)])));
const world = (odds) => fc.record({ graph, limits, odds, seed: fc.nat() });
const check = (arbitrary, holds, numRuns = 500) => fc.assert(fc.property(arbitrary, holds), { seed: 1, numRuns });

const EVERYTHING = [
  "bad",
  "vacuous",
  "rejection",
  "conflict",
  "sharedLine",
  "surrender",
  "regression",
  "outdated",
  "leadActs",
  "humanActs",
  "crash",
  "expectations",
];

test("whatever happens, nothing lands untested, twice or before its dependencies, and the run ends", () => {
  check(
    world(oddsOf(...EVERYTHING)),
    (setting) => {
      const { state, branch } = new Simulation(setting).run();
      expect(state.outcome.state).toBe("finished");
      expect(branch.filter(({ flaw }) => flaw && flaw !== "changed_tests")).toEqual([]);
      const open = statusOf(state, "").features.filter(
        (feature) => !["passed", "failed", "held", "blocked", "dropped"].includes(feature.state),
      );
      expect(open).toEqual([]);
    },
    1000,
  );
});

test("good work always lands, and neither crashes nor bad neighbours cost it an attempt", () => {
  check(world(oddsOf("bad", "crash", "outdated")), (setting) => {
    const { state, events } = new Simulation({ ...setting, limits: { ...setting.limits, attempts: 50 } }).run();
    for (const { spec, phase, failedAttempts } of state.features.filter((feature) => feature.phase !== "pending")) {
      const attempts = new Set(
        events.filter(({ job }) => job?.kind === "attempt" && job.feature === spec.id).map(({ seq }) => seq),
      );
      const submissions = events.filter(({ type, job }) => type === "submitted" && attempts.has(job)).length;
      if (phase === "passed") expect(failedAttempts).toBe(submissions - 1);
    }
    expect(state.features.filter(({ phase }) => phase === "failed")).toEqual([]);
  });
});

test("what depends on held work is built in the night, and saying yes lands all of it with no model", () => {
  check(world(oddsOf("expectations", "crash", "outdated")), (setting) => {
    const simulation = new Simulation(setting).run();
    const open = statusOf(simulation.state, "").features.filter(({ passes }) => !passes);
    expect(open.filter(({ state, landsWith }) => state !== "held" && !landsWith)).toEqual([]);
    const { requests } = simulation.state;
    const { state, branch } = simulation.approveAll();
    expect([state.outcome.state, state.requests, branch.length]).toEqual(["finished", requests, setting.graph.length]);
  });
});

test("only flawed work is ever blamed for a failed trial", () => {
  check(world(oddsOf("bad", "conflict", "rejection", "crash")), (setting) => {
    const { blamed } = new Simulation(setting).run();
    expect(blamed.filter(({ flaw }) => !flaw)).toEqual([]);
  });
});

test("a conflict counts only with work that has landed, and calls no worker for other work unless it was built on that", () => {
  let seen = 0;
  const odds = oddsOf("bad", "rejection", "vacuous", "expectations", "crash").map((rest) => ({
    ...rest,
    sharedLine: 0.6,
  }));
  check(world(odds), (setting) => {
    const { conflicts } = new Simulation(setting).run();
    seen += conflicts.length;
    expect(
      conflicts.filter(({ hasLanded, isCounted, wasBuiltOn }) => !hasLanded && (isCounted || !wasBuiltOn)),
    ).toEqual([]);
  });
  expect(seen).toBeGreaterThan(500);
});

test("a journal replays to the same state, and a finished run that is started again does nothing", () => {
  check(
    world(oddsOf(...EVERYTHING)),
    (setting) => {
      const simulation = new Simulation(setting).run();
      const { events, initial, state } = simulation;
      expect(JSON.parse(JSON.stringify(events)).reduce(reduce, initial)).toEqual(state);
      const before = events.length;
      expect(
        simulation
          .resume({})
          .events.slice(before)
          .map(({ type }) => type),
      ).toEqual(["opened", "end"]);
    },
    100,
  );
});

test("the budget pauses the run, holds across a restart, and a higher one lets it finish", () => {
  check(
    fc.tuple(graph, fc.nat(), limits),
    ([features, seed, chosen]) => {
      fc.pre(features.length > 12);
      const simulation = new Simulation({ graph: features, seed, limits: { ...chosen, budget: 3 } }).run();
      const { outcome, spendUsd } = simulation.state;
      expect(outcome.state).toBe("paused");
      expect(spendUsd).toBeLessThan(3 + chosen.workers);
      expect(simulation.resume({}).state.spendUsd).toBe(spendUsd);
      expect(simulation.resume({ budget: 1000 }).branch).toHaveLength(features.length);
    },
    100,
  );
});

test("good candidates share trials", () => {
  const { trials, branch } = new Simulation({
    graph: Array.from({ length: 200 }, () => []),
    seed: 1,
    limits: { workers: 32 },
  }).run();
  expect(branch).toHaveLength(200);
  expect(trials).toBeLessThan(50);
});
