import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createReportReader, looksLikeLoadError, mergeReports, readJUnit } from "../orchestrator/gate/reports/index.ts";
import type { TestReport } from "../protocols/report.ts";

/** `passed` is a number where the output does not name every passing test. */
type Expected = { passed?: string[] | number; failed?: string[]; skipped?: number; loadError?: boolean };
type Case = [fixture: string, runner: string, expected: Expected];

// The fixtures are real output. Several hold tests that print lines shaped like results.
const RUNS: Case[] = [
  ["cargo-abort", "cargo test", { passed: ["exits tests/exits.rs > a"], failed: ["exits tests/exits.rs"] }],
  ["cargo-build", "cargo test", { failed: ["calc"], loadError: true }],
  ["cargo-exit", "cargo test", { passed: ["exits tests/exits.rs > a"] }],
  ["cargo-filtered", "cargo test", {}],
  [
    "cargo-mixed",
    "cargo test",
    {
      passed: [
        "calc src/lib.rs > tests::adds",
        "calc src/lib.rs > tests::panics",
        "api tests/api.rs > adds",
        "calc > src/lib.rs - add",
        "calc > src/lib.rs - add",
      ],
      failed: ["calc src/lib.rs > tests::divides"],
      skipped: 1,
    },
  ],
  [
    "cargo-nocapture",
    "cargo test",
    {
      passed: ["calc src/lib.rs > tests::adds", "calc src/lib.rs > tests::panics"],
      failed: ["calc src/lib.rs > tests::divides"],
      skipped: 1,
    },
  ],
  ["cargo-quiet", "cargo test", { passed: 5, failed: ["tests::divides"], skipped: 1 }],
  [
    "go-build",
    "go test",
    {
      passed: ["example.com/m/good > TestOne", "example.com/m/good > TestTwo"],
      failed: ["example.com/m/missing", "example.com/m/broken"],
      loadError: true,
    },
  ],
  ["go-cached", "go test", { passed: ["example.com/m/good > TestOne", "example.com/m/good > TestTwo"] }],
  ["go-exit", "go test", { passed: ["example.com/m/exits > TestOne"] }],
  [
    "go-json",
    "go test",
    {
      passed: ["example.com/m/calc > TestAdds", "example.com/m/calc > TestTable/good_one"],
      failed: ["example.com/m/broken", "example.com/m/calc > TestTable/bad"],
      skipped: 1,
      loadError: true,
    },
  ],
  ["go-none", "go test", {}],
  ["go-panic", "go test", { passed: ["example.com/m/panics > TestOne"], failed: ["example.com/m/panics > TestTwo"] }],
  ["go-plain-none", "go test", {}],
  ["go-plain-pass", "go test", { passed: 1 }],
  ["go-plain", "go test", { passed: 1, failed: ["example.com/m/calc > TestTable/bad"] }],
  [
    "go-verbose",
    "go test",
    {
      passed: [
        "example.com/m/calc > TestAdds",
        "example.com/m/calc > TestTable/good_one",
        "example.com/m/good > TestOne",
        "example.com/m/good > TestTwo",
      ],
      failed: ["example.com/m/calc > TestTable/bad"],
      skipped: 1,
    },
  ],
  ["jest-exit", "jest", {}],
  ["jest-filtered", "jest", { skipped: 2 }],
  ["jest-lazy", "jest", { failed: ["t/lazy.test.js > lazy"], loadError: true }],
  [
    "jest-load",
    "jest",
    { passed: 3, failed: ["t/hook.test.js", "t/load.test.js", "t/empty.test.js"], loadError: true },
  ],
  ["jest-mixed", "jest", { passed: 4, failed: ["t/math.test.js > math > divides"], skipped: 2 }],
  ["jest-none", "jest", {}],
  ["jest-single", "jest", { passed: ["t/pass.test.js > one", "t/pass.test.js > group > two"] }],
  [
    "jest-verbose",
    "jest",
    {
      passed: [
        "t/math.test.js > adds",
        "t/math.test.js > math > deep > works",
        "t/pass.test.js > one",
        "t/pass.test.js > group > two",
      ],
      failed: ["t/math.test.js > math > divides"],
      skipped: 2,
    },
  ],
  ["mocha-empty", "mocha", {}],
  ["mocha-lazy", "mocha", { failed: ["lazy"], loadError: true }],
  ["mocha-load", "mocha", { failed: ["Exception during run"], loadError: true }],
  ["mocha-mixed", "mocha", { passed: 4, failed: ["math > divides"], skipped: 1 }],
  ["mocha-none", "mocha", {}],
  ["mocha-tap", "tap", { passed: ["adds", "math deep works"], failed: ["math divides"], skipped: 1 }],
  ["node20-spec-cancel", "node:test", { passed: ["glued"], failed: ["hangs", "never"] }],
  ["node20-spec-exit", "node:test", { passed: ["one"] }],
  ["node20-spec-filtered", "node:test", { skipped: 2 }],
  ["node20-spec-hook", "node:test", { passed: ["hooked > fine"], failed: ["hooked", "lazy"], loadError: true }],
  ["node20-spec-load", "node:test", { passed: ["one", "group > two"], failed: ["load.test.mjs"], loadError: true }],
  [
    "node20-spec-mixed",
    "node:test",
    { passed: ["adds #1", "math > deep > works", "parent > child", "hollow"], failed: ["math > divides"], skipped: 2 },
  ],
  ["node20-tap-direct", "node:test", { passed: ["glued"], failed: ["hangs", "never"] }],
  ["node20-tap-exit", "node:test", { passed: ["one"] }],
  ["node20-tap-hook", "node:test", { passed: ["hooked > fine"], failed: ["hooked", "lazy"], loadError: true }],
  ["node20-tap-load", "node:test", { passed: ["one", "group > two"], failed: ["load.test.mjs"], loadError: true }],
  [
    "node20-tap-mixed",
    "node:test",
    { passed: ["adds #1", "math > deep > works", "parent > child"], failed: ["math > divides"], skipped: 2 },
  ],
  ["node20-tap-none", "node:test", {}],
  ["node24-spec-exit", "node:test", { passed: ["one"] }],
  ["node24-spec-filtered", "node:test", {}],
  ["node24-spec-hollow", "node:test", {}],
  ["node24-spec-hook", "node:test", { passed: ["hooked > fine"], failed: ["hooked", "lazy"], loadError: true }],
  ["node24-spec-killed", "node:test", { passed: ["glued"] }],
  [
    "node24-spec-load",
    "node:test",
    { passed: ["one", "group > two"], failed: ["test/load.test.mjs"], loadError: true },
  ],
  [
    "node24-spec-mixed",
    "node:test",
    { passed: ["adds #1", "math > deep > works", "parent > child", "hollow"], failed: ["math > divides"], skipped: 2 },
  ],
  ["node24-spec-none", "node:test", {}],
  ["node24-tap-filtered", "node:test", {}],
  ["node24-tap-load", "node:test", { passed: ["one", "group > two"], failed: ["test/load.test.mjs"], loadError: true }],
  [
    "node24-tap-mixed",
    "node:test",
    { passed: ["adds #1", "math > deep > works", "parent > child"], failed: ["math > divides"], skipped: 2 },
  ],
  ["pnpm-workspaces", "node:test", { passed: ["p/a > one", "p/a > group > two", "p/b > one", "p/b > group > two"] }],
  [
    "pytest-env",
    "pytest",
    {
      passed: ["test_math.py::test_adds", "test_math.py::test_param[c]"],
      failed: [
        "test_math.py::TestMath::test_divides",
        "test_math.py::test_param[a - b]",
        "test_math.py::test_teardown",
      ],
      skipped: 3,
    },
  ],
  ["pytest-exit", "pytest", { passed: ["test_exit.py::test_one"] }],
  ["pytest-filtered", "pytest", {}],
  ["pytest-lazy", "pytest", { failed: ["test_lazy.py::test_lazy"], loadError: true }],
  ["pytest-load", "pytest", { failed: ["test_load.py"], loadError: true }],
  [
    "pytest-mixed",
    "pytest",
    {
      passed: 3,
      failed: [
        "test_math.py::TestMath::test_divides",
        "test_math.py::test_param[a - b]",
        "test_math.py::test_teardown",
      ],
      skipped: 3,
    },
  ],
  ["pytest-none", "pytest", {}],
  ["pytest-qq", "pytest", { passed: ["test_pass.py::test_one", "test_pass.py::test_two"] }],
  ["pytest-stop", "pytest", { passed: 1 }],
  ["pytest-subtests", "pytest", { failed: ["test_sub.py::test_sub"] }],
  [
    "pytest-unlisted",
    "pytest",
    {
      passed: 3,
      failed: ["ERROR at teardown of test_teardown", "TestMath.test_divides", "test_param[a - b]"],
      skipped: 3,
    },
  ],
  [
    "pytest-verbose",
    "pytest",
    {
      passed: ["test_math.py::test_adds", "test_math.py::test_param[c]"],
      failed: [
        "test_math.py::TestMath::test_divides",
        "test_math.py::test_param[a - b]",
        "test_math.py::test_teardown",
      ],
      skipped: 3,
    },
  ],
  [
    "pytest7-env",
    "pytest",
    {
      passed: ["test_math.py::test_adds", "test_math.py::test_param[c]"],
      failed: [
        "test_math.py::TestMath::test_divides",
        "test_math.py::test_param[a - b]",
        "test_math.py::test_teardown",
      ],
      skipped: 3,
    },
  ],
  ["tap-tape", "tap", { passed: ["should be strictly equal"], failed: ["two"], skipped: 1 }],
  ["unittest-load", "unittest", { passed: ["test_math.T.test_adds"], failed: ["test_load"], loadError: true }],
  [
    "unittest-mixed",
    "unittest",
    {
      passed: 3,
      failed: ["test_math.U.setUpClass", "test_math.T.test_divides", "test_math.T.test_sub", "test_math.T.test_xpass"],
      skipped: 2,
    },
  ],
  ["unittest-none", "unittest", {}],
  [
    "unittest-verbose",
    "unittest",
    {
      passed: ["test_math.T.test_adds", "test_math.T.test_doc", "test_math.T.test_prints"],
      failed: ["test_math.T.test_divides", "test_math.T.test_sub", "test_math.T.test_xpass", "test_math.U.setUpClass"],
      skipped: 2,
    },
  ],
  ["vitest-filtered", "vitest", { skipped: 2 }],
  ["vitest-lazy", "vitest", { failed: ["t/lazy.test.js > lazy"], loadError: true }],
  [
    "vitest-load",
    "vitest",
    { passed: 3, failed: ["t/empty.test.js", "t/hook.test.js > hooked", "t/load.test.js"], loadError: true },
  ],
  ["vitest-mixed", "vitest", { passed: 4, failed: ["t/math.test.js > math > divides"], skipped: 2 }],
  ["vitest-none", "vitest", {}],
  ["vitest-stray", "vitest", { passed: 1, failed: ["Unhandled errors"] }],
  [
    "vitest-tap",
    "tap",
    {
      passed: ["t/math.test.js > adds", "t/math.test.js > math > deep > works"],
      failed: ["t/math.test.js > math > divides"],
      skipped: 2,
    },
  ],
  ["vitest-unloaded", "vitest", { failed: ["t/load.test.js"], loadError: true }],
  [
    "vitest-verbose",
    "vitest",
    {
      passed: [
        "t/math.test.js > adds",
        "t/math.test.js > math > deep > works",
        "t/pass.test.js > one",
        "t/pass.test.js > group > two",
      ],
      failed: ["t/math.test.js > math > divides"],
      skipped: 2,
    },
  ],
];

const JUNIT: Case[] = [
  [
    "junit-node",
    "junit",
    {
      passed: ["test > adds #1", "math > deep > test > works", "parent > test > child", "test > hollow"],
      failed: ["test/load.test.mjs", "math > test > divides"],
      skipped: 2,
      loadError: true,
    },
  ],
  [
    "junit-pytest",
    "junit",
    {
      passed: [
        "pytest > test_math > test_adds",
        "pytest > test_math > test_param[c]",
        "pytest > test_math > test_xpass",
      ],
      failed: [
        "pytest > test_load",
        "pytest > test_math.TestMath > test_divides",
        "pytest > test_math > test_param[a - b]",
        "pytest > test_math > test_teardown",
      ],
      skipped: 2,
      loadError: true,
    },
  ],
  [
    "junit-vitest",
    "junit",
    {
      passed: ["t/math.test.js > adds", "t/math.test.js > math > deep > works"],
      failed: ["t/load.test.js", "t/math.test.js > math > divides"],
      skipped: 2,
      loadError: true,
    },
  ],
];

function fixture(file: string) {
  return readFileSync(new URL(`fixtures/reports/${file}`, import.meta.url), "utf8");
}

function linesOf(name: string) {
  return fixture(`${name}.txt`).split("\n");
}

function read(lines: string[]) {
  const reader = createReportReader();
  for (const line of lines) reader.push(line);
  return reader.result();
}

function report(runner: string, { passed = [], failed = [], skipped = 0, loadError = false }: Expected): TestReport {
  return {
    runners: [runner],
    passed: typeof passed === "number" ? passed : passed.length,
    failed: failed.length,
    skipped,
    passedNames: typeof passed === "number" ? [] : passed,
    failedNames: failed,
    loadError,
  };
}

describe("createReportReader", () => {
  it.each(RUNS)("reads %s", (name, runner, expected) => {
    expect(read(linesOf(name))).toEqual(report(runner, expected));
  });

  it.each([
    ["vitest-mixed", "Failed Tests", { passed: 4, failed: 1, skipped: 2 }],
    ["vitest-verbose", "t/pass.test.js", { passed: 2, failed: 1, skipped: 2 }],
    ["jest-verbose", "PASS", { passed: 2, failed: 1, skipped: 2 }],
    ["unittest-verbose", "test_skip", { passed: 3, failed: 1, skipped: 0 }],
    ["go-verbose", "TestSkip", { passed: 2, failed: 1, skipped: 0 }],
  ])("counts only what %s reported before it was cut off", (name, cut, expected) => {
    const lines = linesOf(name);
    const end = lines.findIndex((line) => line.includes(cut));
    expect(read(lines.slice(0, end))).toMatchObject(expected);
  });

  it.each(["", "ok", "ok 1 - ready", "PASS check.js", "✔ built (12ms)", "✖ 3 problems", "==== ERRORS ====", "OK"])(
    "does not take %j for a test run",
    (line) => expect(read([line])).toBeUndefined(),
  );

  it("reads TAP without a header or numbers", () => {
    expect(read(["ok - a", "not ok - b", "1..2"])).toEqual(report("tap", { passed: ["a"], failed: ["b"] }));
  });

  it("stays fast on long, repetitive lines", () => {
    const pieces = [" ", "1", "1 passed, ", "a::", " (1ms)", "✔ ", "= ", "_ ", "test ", "\u001b["];
    const starts = ["", "ok 1 ", "✔ ", " ✓ a > ", "PASS ", "FAILED ", " Running "];
    const lines = starts.flatMap((start) => pieces.map((piece) => start + piece.repeat(100_000)));
    const began = performance.now();
    read([" RUN  v4.1.0", "=== test session starts ===", "running 1 test", ...lines]);
    expect(performance.now() - began).toBeLessThan(5000);
  });

  it("adds up any sequence of finished runs, whatever the colours and line endings", () => {
    // A plain `go test` pass is a guess that verbose output from the same command overrules.
    const finished = RUNS.filter(([name]) => !/-(exit|killed|qq)$|^go-plain/.test(name) && name !== "cargo-build");
    const totals = (total?: TestReport) => [total?.passed, total?.failed, total?.skipped, total?.loadError];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...finished), { maxLength: 5 }), fc.boolean(), (runs, decorate) => {
        const lines = runs.flatMap(([name]) => linesOf(name));
        const actual = read(decorate ? lines.map((line) => `\u001b[32m${line}\u001b[0m\r`) : lines);
        const expected = mergeReports(runs.map(([, runner, run]) => report(runner, run)));
        expect(totals(actual)).toEqual(totals(expected));
        expect(actual?.passedNames.toSorted()).toEqual(expected?.passedNames.toSorted());
        expect(actual?.failedNames.length).toBe(expected?.failed);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe("readJUnit", () => {
  it.each(JUNIT)("reads %s", async (name, runner, expected) => {
    expect(await readJUnit(fixture(`${name}.xml`))).toEqual(report(runner, expected));
  });

  it("accepts control characters in messages", async () => {
    const xml = '<testsuite><testcase name="a"><failure>\u001b[31mno\u0000</failure></testcase></testsuite>';
    expect(await readJUnit(xml)).toEqual(report("junit", { failed: ["a"] }));
  });

  it.each(["", "<html/>", '<testsuite><testcase name="a"/>'])("rejects %j", async (xml) => {
    await expect(readJUnit(xml)).rejects.toThrow();
  });
});

describe("mergeReports", () => {
  it("gives nothing for no reports", () => expect(mergeReports([])).toBeUndefined());

  it("drops passed names unless every report has them", () => {
    const named = report("tap", { passed: ["a"], failed: ["b"], loadError: true });
    expect(mergeReports([named, report("tap", { passed: 2, skipped: 1 })])).toEqual(
      report("tap", { passed: 3, failed: ["b"], skipped: 1, loadError: true }),
    );
  });
});

describe("looksLikeLoadError", () => {
  it.each([
    ["Error: Cannot find module './nope'", true],
    ["Could not find '/project/test/nope.test.js'", true],
    ["SyntaxError: Unexpected token '}'", true],
    ["E   ModuleNotFoundError: No module named 'nope'", true],
    ["src/a.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'.", true],
    ["broken/a_test.go:3:29: undefined: Nope", true],
    ["error[E0432]: unresolved import `calc::nope`", true],
    ["bash: ./check.sh: No such file or directory", true],
    ["AssertionError: 1 != 2", false],
    ["    a_test.go:4: boom", false],
    ["error: test failed, to rerun pass `--lib`", false],
  ])("%s: %s", (line, expected) => expect(looksLikeLoadError(line)).toBe(expected));
});
