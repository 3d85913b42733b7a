import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { loadResults, lostTests, nameOf, newFailures, WHOLE_SUITE } from "../../../orchestrator/gate/results.ts";
import { lockfilesOf } from "../../../orchestrator/workspaces/lockfiles.ts";
import { isConventionalTest, isSnapshotOf, soundsLikeTest } from "../../../project/source/file-kinds.ts";
import { followMoves, followRenames, renamesIn } from "../../../project/source/follow-edits.ts";
import { splitInlineTests, withInlineTestsOf } from "../../../project/source/inline-tests.ts";
import { tokensOf } from "../../../project/source/tokens.ts";
import { RunFolder } from "../../../state/runs/folder.ts";
import { scratchFolder } from "../../support/environment.ts";

test("names tell tests from code", () => {
  const tests = ["a_test.go", "src/test/java/A.java", "spec/lib/a.rb", "test-utils/a.js", "fixtures/a.json", "a.snap"];
  tests.push("t/a.t", "t/lib/Helper.pm", "conftest.py");
  const code = ["src/spec/parser.js", "app/fixtures/users.json", "latest.js", "contest/a.js", "specs/1-app/spec.md"];
  code.push("src/snapshots/take.ts", "src/t/index.ts", ".github/workflows/test.yml");
  expect([...tests, ...code].filter(isConventionalTest)).toEqual(tests);
  const scripts = ["checks/a.sh", "runTests.js", "runtests.py", "verify-a.sh"];
  expect([...scripts, "checkout.js", "inspect.js", "src/check.js"].filter(soundsLikeTest)).toEqual(scripts);
});

test.each([
  ["src/a.test.js", "src/__snapshots__/a.test.js.snap", "src/__snapshots__/b.test.js.snap"],
  ["p/a.test.js", "p/__snapshots__/a.test.js.snap", "q/__snapshots__/a.test.js.snap"],
  ["test/a.js", "test/snapshots/a.js.md", "test/fixtures/a.js"],
  ["e2e/a.spec.ts", "e2e/a.spec.ts-snapshots/home.png", "e2e/b.spec.ts-snapshots/home.png"],
  ["tests/test_a.py", "tests/__snapshots__/test_a.ambr", "tests/__snapshots__/test_b.ambr"],
  ["tests/cli.rs", "tests/snapshots/cli__help.snap", "tests/snapshots/api__help.snap"],
  ["pkg/a_test.go", "pkg/testdata/TestA.golden", "other/testdata/TestA.golden"],
])("the snapshot of %s is %s, and not %s", (file, own, other) => {
  expect([own, other].map((path) => isSnapshotOf(file, path))).toEqual([true, false]);
});

test("only the nearest lockfile of an edited manifest is made again", () => {
  const lockfiles = ["docs/Gemfile.lock", "pnpm-lock.yaml", "site/package-lock.json", "Cargo.lock"];
  expect(lockfilesOf(["packages/a/package.json", "src/a.js"], lockfiles)).toEqual(["pnpm-lock.yaml"]);
  expect(lockfilesOf(["site/package.json"], lockfiles)).toEqual(["site/package-lock.json"]);
});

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

const MOVED = ["garden/area.x", "garden/geo/area.x"];

test.each([
  ['import { area } from "../src/area.js";', 'import { area } from "../src/geo/area.js";'],
  ['const { area } = require("../src/area");', 'const { area } = require("../src/geo/area");'],
  ['equal(require("../src/area.js").area(1), 1);', 'equal(require("../src/geo/area.js").area(1), 1);'],
  ["from garden.area import area", "from garden.geo.area import area"],
  ["from garden import area, beds", "from garden import beds\nfrom garden.geo import area"],
  ["package garden;\n\nimport garden.area.Area;", "package garden;\n\nimport garden.geo.area.Area;"],
  ['import (\n\t"testing"\n\t"x/area"\n)', 'import (\n\t"testing"\n\t"x/geo/area"\n)'],
  ["is(garden.area.of(1), 1)", "is(garden.geo.area.of(1), 1)"],
  ["use garden::area;", "use garden::geo::area;"],
  ['#include "area.h"', '#include "geo/area.h"'],
])("a test follows a move from %j to %j, and keeps what it expects", (old, now) => {
  const followed = followMoves(`${old}\ncheck(6, "red");\n`, `${now}\ncheck(5, "blue");\nmore();\n`, MOVED);
  expect(followed).toBe(`${now}\ncheck(6, "red");\n`);
});

test.each([
  ["function area() {}", "function size() {}", true],
  ["exports.area = 1;", "exports.size = 1;", true],
  ["def area(): pass", "def size(): pass", true],
  ["func (b Bed) area() int {}", "func (b Bed) size() int {}", true],
  ["int area(int w) { }", "int size(int w) { }", true],
  ["area = 5", "size = 5", true],
  ["throw new area();", "throw new size();", false],
  ["return area;", "return size;", false],
  ['say("def area")', 'say("def size")', false],
  ["area = 1\nsize = 2\nf(area)", "size = 2\nf(size)", false],
])("from %j to %j is a rename that a test may follow: %s", (old, now, isRename) => {
  const using = (name, text) => `import { ${name} } from "a";\nis(${name}(), "${text}");`;
  const followed = followRenames(using("area", "area"), using("size", "size"), renamesIn([{ old, now }]));
  expect(followed).toBe(using(isRename ? "size" : "area", "area"));
});

test("whatever a test becomes, following it changes no number and no plain string", () => {
  const pieces = ["area", "size", "(", ")", " ", "\n", ";", " 1 ", " 2 ", '"red"', '"blue"', "\nimport garden.area;\n"];
  const code = fc.array(fc.constantFrom(...pieces), { maxLength: 30 }).map((parts) => parts.join(""));
  const values = (text) => text.match(/\d|"\w+"/g);
  const holds = (old, now, any) => {
    expect(values(followRenames(followMoves(old, now, ["area.x"]), now, () => true))).toEqual(values(old));
    expect(
      tokensOf(any)
        .map(({ text }) => text)
        .join(""),
    ).toBe(any);
  };
  fc.assert(fc.property(code, code, fc.string({ unit: "binary-ascii" }), holds), { seed: 1, numRuns: 500 });
});

test("tests inside a Rust file are told from its code, whatever braces their text holds", () => {
  const tests = [
    '#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { f(\'}\', "}", r#"\n}"#); } // }\n}',
    "#[should_panic]\n#[test]\nfn b<'a>() {}",
  ];
  const code = ["fn f() {}\n#[cfg(test)]\nmod more;\n#[cfg(test)]\nfn helper() {}\n", "\nfn g() {}\n"];
  expect(splitInlineTests(code[0] + tests[0] + code[1] + tests[1])).toEqual({ code: [...code, ""], tests });
  const nested = (body, expected) => `mod a {\n    ${body}\n    #[test]\n    fn t() { ${expected} }\n}\n`;
  expect(withInlineTestsOf(nested("old", 6), nested("new", 5))).toBe(nested("new", 6));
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
