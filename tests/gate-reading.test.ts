import { expect, test } from "vitest";
import { isConventionalTest, soundsLikeTest } from "../orchestrator/gate/conventions.ts";
import { reachOf } from "../orchestrator/gate/reach.ts";
import { missingTests, newFailures, WHOLE_SUITE } from "../orchestrator/gate/results.ts";

const reach = (command, files) =>
  reachOf(command, { paths: new Set(Object.keys(files)), read: async (path) => files[path] });
const scripts = (all) => JSON.stringify({ scripts: all });

test.each([
  [
    "sh ci.sh",
    { "ci.sh": '"$(dirname "$0")/tools/go.sh"', "tools/go.sh": "", "other.sh": "" },
    ["ci.sh", "tools/go.sh"],
  ],
  [
    "npm t",
    { "package.json": scripts({ test: "npm run unit", unit: "sh u.sh", x: "sh x.sh" }), "u.sh": "", "x.sh": "" },
    ["u.sh"],
  ],
  [
    "make test",
    { Makefile: "-include local.mk\ntest:\n\t@./t.sh", "t.sh": "" },
    ["GNUmakefile", "Makefile", "local.mk", "makefile", "t.sh"],
  ],
  ["cd web && sh t.sh", { "web/t.sh": "" }, ["web/t.sh"]],
  ["sh t.sh", { "t.sh": "[ -f .rc ] && . ./.rc" }, [".rc", "t.sh"]],
  [
    "node run.js",
    { "run.js": 'require("./tools/load"); require("./src/a"); load("test")', "tools/load.js": "", "src/a.js": "" },
    ["run.js", "tools/load.js"],
  ],
  ["for f in cases/*.js; do node $f; done", { "cases/a.js": "", "cases/b.txt": "" }, ["cases/a.js"]],
  ["node --test checks", { "checks/a.js": "", "a.js": "" }, ["checks/a.js"]],
  ["node cli.js | diff - expected.txt", { "cli.js": "/a/.test(latest)", "expected.txt": "" }, ["expected.txt"]],
  ["node src/main.js && eslint index.js", { "src/main.js": "assert(1)", "index.js": "" }, []],
])("%s reaches its harness and not the program", async (command, files, expected) => {
  expect([...(await reach(command, files)).files].sort()).toEqual(expected);
});

test("a script's hooks are reached before they exist", async () => {
  const found = await reach("yarn test", { "package.json": scripts({ test: "jest", start: "node ." }) });
  expect([...found.scripts.get("package.json")]).toEqual(["test", "pretest", "posttest"]);
});

test("names tell tests from code", () => {
  const tests = ["a_test.go", "src/test/java/A.java", "spec/lib/a.rb", "test-utils/a.js", "fixtures/a.json", "a.snap"];
  const code = ["src/spec/parser.js", "app/fixtures/users.json", "latest.js", "contest/a.js"];
  expect([...tests, ...code].filter(isConventionalTest)).toEqual(tests);
  const scripts = ["checks/a.sh", "runTests.js", "runtests.py", "verify-a.sh"];
  expect([...scripts, "checkout.js", "inspect.js", "src/check.js"].filter(soundsLikeTest)).toEqual(scripts);
});

const report = (passedNames, failedNames = []) => ({
  passed: passedNames.length,
  failed: failedNames.length,
  passedNames,
  failedNames,
});

test.each([
  [["a", "b"], ["b", "a", "c"], undefined],
  [["a", "b"], ["a", "c"], "These tests no longer run: b."],
  [["a", "a"], ["a", "c"], "These tests no longer run: a."],
  [["port 4001"], ["port 5233"], undefined],
  [["case 1", "case 2"], ["case 2", "other"], "These tests no longer run: case 1."],
  [["tests/test_a.py::test_x"], ["tests/unit/test_b.py::test_x"], undefined],
  [["a"], [], "The suite used to report 1 test, and now reports none."],
])("from %j to %j, what is missing is: %s", (before, after, expected) => {
  expect(missingTests(report(after), report(before))).toBe(expected);
});

test("without names, counts are compared", () => {
  expect(missingTests({ ...report([]), passed: 2 }, { ...report([]), passed: 3 })).toContain(
    "ran 2 tests, where it used to run 3",
  );
});

test.each([
  [{ exitCode: 1, report: report([], ["old"]) }, []],
  [{ exitCode: 1, report: report([], ["old", "old"]) }, ["old"]],
  [{ exitCode: 0, report: report([], ["new"]) }, ["new"]],
  [{ exitCode: 1, report: report(["a"]) }, [WHOLE_SUITE]],
  [{ exitCode: 137, timedOut: true, report: report([], ["old"]) }, [WHOLE_SUITE]],
])("an old failure excuses only itself: %j", (run, expected) => {
  expect(newFailures(run, report(["a"], ["old"]))).toEqual(expected);
});
