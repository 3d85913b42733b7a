import fc from "fast-check";
import { expect, test } from "vitest";
import { assess, SUSPICIONS } from "../../../orchestrator/gate/flakiness.ts";

/** "." is a pass and "F" a failure. */
const runsOf = (marks, ms = 10) => [...marks].map((mark) => ({ failed: mark === "F", ms }));

/** Makes the runs that `assess` asks for, with outcomes from the two functions. */
function settle(history, fails, failsWithout = () => false, ms = 10) {
  const runs = [{ failed: fails(0), ms }];
  for (let [made, madeWithout] = [1, 0]; ; ) {
    const verdict = assess({ ...history, runs });
    if (verdict === "rerun") runs.push({ failed: fails(made++), ms });
    else if (verdict === "rerun_without") runs.push({ failed: failsWithout(madeWithout++), ms, isWithout: true });
    else return [verdict, made, madeWithout];
  }
}

const [always, never] = [() => true, () => false];
const SLOW = 10 * 60_000;

test.each([
  ["none", 1, 1],
  ["possible", 10, 1],
  ["seen", 20, 3],
])("under the suspicion %s a quick test passes after %i runs, and a slow one after %i", (suspicion, quick, slow) => {
  expect(settle({ past: "new", suspicion }, never)).toEqual(["passes", quick, 0]);
  expect(settle({ past: "new", suspicion }, never, never, SLOW)).toEqual(["passes", slow, 0]);
});

test.each([
  [{ past: "passed" }, 6, 2],
  [{ past: "flaky" }, 12, 6],
  [{ past: "flaky", suspicion: "seen" }, 20, 6],
  [{ past: "passed", maxFailures: 3 }, 3, 2],
  [{ past: "flaky", maxFailures: 1 }, 1, 1],
])("with %j a quick test fails after %i runs, and a slow one after %i", (history, quick, slow) => {
  expect(settle(history, always)).toEqual(["fails", quick, 0]);
  expect(settle(history, always, never, SLOW)).toEqual(["fails", slow, 0]);
});

test("no run is made that would overrun the time", () => {
  expect(assess({ runs: runsOf("FFF", 2000), past: "passed" })).toBe("rerun");
  expect(assess({ runs: runsOf("FFFF", 2000), past: "passed" })).toBe("fails");
});

test("a test that comes and goes is the change's fault if it is new, and nobody's if it is known", () => {
  expect(assess({ runs: runsOf("F."), past: "new" })).toBe("new_flake");
  expect(assess({ runs: runsOf("F."), past: "flaky" })).toBe("old_flake");
});

test("one that used to pass is tried without the change, and blamed on it only if it fails again with it", () => {
  const history = { past: "passed" };
  const [once, twice] = [(i) => i === 0, (i) => i === 0 || i === 5];
  expect(settle(history, twice, (i) => i === 3)).toEqual(["old_flake", 2, 4]);
  expect(settle(history, twice)).toEqual(["new_flake", 6, 20]);
  expect(settle(history, once)).toEqual(["old_flake", 20, 20]);
  expect(settle(history, once, never, SLOW)).toEqual(["old_flake", 4, 2]);
});

test("whatever the runs show, they end, and the verdict agrees with them", () => {
  const history = fc.record({
    past: fc.constantFrom("new", "passed", "flaky"),
    suspicion: fc.constantFrom(...SUSPICIONS),
  });
  const outcomes = fc.tuple(fc.nat(30), fc.array(fc.boolean(), { minLength: 30, maxLength: 30 }));
  // A steady start, so that long runs of one outcome are tried too.
  const failing = outcomes.map(([steady, marks]) => marks.map((mark, i) => (i < steady ? marks[0] : mark)));
  fc.assert(
    fc.property(history, failing, failing, fc.constantFrom(0, 900, SLOW), (known, own, without, ms) => {
      const [verdict, runs, runsWithout] = settle(
        known,
        (i) => own[i],
        (i) => without[i],
        ms,
      );
      const seen = new Set(own.slice(0, runs));
      expect(Math.max(runs, runsWithout)).toBeLessThanOrEqual(22);
      if (seen.size === 1) expect(verdict).toBe(own[0] ? "fails" : "passes");
      else expect(verdict).toMatch(/_flake$/);
      if (without.slice(0, runsWithout).includes(true)) expect(verdict).toBe("old_flake");
    }),
    { seed: 1, numRuns: 2000 },
  );
});
