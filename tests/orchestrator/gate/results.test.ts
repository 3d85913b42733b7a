import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadResults, lostTests, nameOf, newFailures, WHOLE_SUITE } from "../../../orchestrator/gate/results.ts";
import { RunFolder } from "../../../state/runs/folder.ts";
import { scratchFolder } from "../../support/environment.ts";

/** `file: name`, with a leading `!` for a failure and `~` for a skipped test. */
const results = (...written) => ({
  runners: ["r"],
  tests: written.map((text) => {
    const [, mark, file, name] = text.match(/^([!~]?)(?:(\S+): )?(.*)/);
    return { runner: "r", file, name, status: { "!": "failed", "~": "skipped" }[mark] ?? "passed" };
  }),
});

test.each([
  [["a", "b"], ["b", "a", "c"], [], []],
  [["a", "b"], ["a"], ["b"], ["b"]],
  [["a", "a"], ["a"], ["a"], ["a"]],
  [["port 4001"], ["port 5233"], [], []],
  [["x.py: a"], ["unit/y.py: a"], [], []],
  [["x.js: a"], ["x.js: b"], ["x.js > a"], []],
  [["x.js: a"], ["y.js: b"], ["x.js > a"], ["x.js > a"]],
  [["x.js: a"], ["~x.js: a", "x.js: b"], ["x.js > a"], ["x.js > a"]],
])("from %j to %j, %j is lost and %j has no new name", (before, after, lost, unreplaced) => {
  const found = lostTests(results(...before).tests, results(...after));
  expect([found.lost.map(nameOf), found.unreplaced.map(nameOf)]).toEqual([lost, unreplaced]);
});

test.each([
  [{ exitCode: 0, keptGoing: true, results: results("!old") }, []],
  [{ exitCode: 0, keptGoing: true, results: results("!old", "!old") }, ["old"]],
  [{ exitCode: 0, results: results("!new") }, ["new"]],
  [{ exitCode: 1, results: results("a") }, [WHOLE_SUITE]],
  [{ exitCode: 1, keptGoing: true, results: results("!old") }, [WHOLE_SUITE]],
  [{ exitCode: 0, keptGoing: true, results: { ...results("!old"), isCut: true } }, [WHOLE_SUITE]],
  [{ exitCode: 137, timedOut: true, results: results("!old") }, [WHOLE_SUITE]],
])("an old failure excuses only itself: %j", (run, expected) => {
  expect(newFailures(run, results("a", "!old"))).toEqual(expected);
});

test("results of format 1 excuse their failures by the end of the name, and guard their passes by count", () => {
  const folder = new RunFolder(scratchFolder());
  const stored = { passed: 2, failed: 1, passedNames: [], failedNames: ["tests/a.py::Beds::test_old"] };
  writeFileSync(folder.file("old.json"), JSON.stringify(stored));
  const old = loadResults(folder, "old.json");
  const now = results("!tests/a.py: Beds > test_old", "!tests/a.py: Beds > test_new");
  expect(newFailures({ exitCode: 0, keptGoing: true, results: now }, old)).toEqual(["tests/a.py > Beds > test_new"]);
  expect([lostTests(old.tests, results("a", "b", "c")).lost.length, lostTests(old.tests, now).lost.length]).toEqual([
    0, 1,
  ]);
});
