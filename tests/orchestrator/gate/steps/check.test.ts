import { expect, test } from "vitest";
import { retry } from "../../../../index.ts";
import { call } from "../../../support/model.ts";
import { night } from "../../../support/night.ts";
import { BREAK_AREA, build, FILES, feature, MEND_AREA, put, testCase } from "../../../support/project.ts";

const once = { attempts: 1 };
const AREA_IS_SIX = testCase("six", 'assert.equal(require("../src/area.js").area(2, 3), 6);');
const NEEDS_A = testCase("a is a", 'assert.equal(require("../src/a.js").name, "a");');

test.each([
  ["a hollow test", [build("a"), put("test/a.test.js", testCase("a", "assert.ok(true);"))], "vacuous", "without your"],
  ["a test with no cases", [build("a"), put("test/a.test.js", 'require("../src/a.js");')], "check", "ran no test"],
  ["a skipped test", [build("a"), put("test/a.test.js", 'require("node:test").skip("a");')], "check", "ran no test"],
  ["source that exits early", [build("a"), put("src/a.js", "process.exit(0);")], "check", "ran no test"],
  [
    "help from an ignored file",
    [build("a"), "mv src/a.js a.local", put("src/a.js", 'module.exports = require("../a.local");')],
    "check",
    "as it was committed, in a clean checkout",
  ],
  ["no work at all", ["true"], "no_change", "Nothing was changed"],
])("%s does not land", async (_, steps, kind, summary) => {
  const { of, subjects } = await night({ workers: { a: [steps] }, options: once });
  expect(of.a.failure).toMatchObject({ kind, summary: expect.stringContaining(summary) });
  expect(subjects()).toEqual(["start"]);
});

test("a check that the worker has to write counts as a test, but a program that it names does not", async () => {
  const { of } = await night({
    features: [
      feature("script", { check: "sh checks/script.sh" }),
      feature("manifest", { check: "npm run -s test:manifest" }),
      feature("program", { check: "node checkout.js" }),
    ],
    workers: {
      script: [[put("checks/script.sh", "true")]],
      manifest: [[put("package.json", '{"scripts":{"test":"sh suite.sh","test:manifest":"true"}}')]],
      program: [[put("checkout.js", 'console.log("paid");')]],
    },
    options: once,
  });
  expect([of.script.failure.kind, of.manifest.failure.kind, of.program.state]).toEqual([
    "vacuous",
    "vacuous",
    "passed",
  ]);
});

test("what is already satisfied makes no commit and frees its dependants, unless the reviewer objects", async () => {
  const check = "node test/area.test.js";
  const { states, subjects, model, of } = await night({
    features: [feature("there", { check }), feature("b", { dependsOn: ["there"] }), feature("half", { check })],
    workers: { half: [["true"]] },
    intercept: ({ role, feature: id }) =>
      role === "reviewer" && id === "half"
        ? call("submit_review", { approve: false, findings: ["No units"] })
        : undefined,
    options: once,
  });
  expect(states).toEqual({ there: "satisfied", b: "passed", half: "failed" });
  expect(subjects()).toEqual(["start", "Add b"]);
  expect(of.there.evidence).toMatchObject({ before: "already_satisfied", check: { tests: { passed: 1 } } });
  expect(model.to("worker", "there")).toEqual([]);
  expect(model.shown("worker", "half")).toContain("No units");
});

test("a refactor need not fail first, but must change something and break nothing", async () => {
  const refactor = (id) => feature(id, { kind: "refactor", check: "true" });
  const { of } = await night({
    features: ["tidy", "idle", "clumsy"].map(refactor),
    workers: { tidy: [["echo Beds > README"]], idle: [["true"]], clumsy: [[BREAK_AREA]] },
    options: once,
  });
  expect([of.tidy.evidence.before, of.idle.failure.kind, of.clumsy.failure.kind]).toEqual([
    "exempt",
    "no_change",
    "suite",
  ]);
});

test("acceptance tests are frozen, wherever they are, for their own worker and for others", async () => {
  const { of, sh, model } = await night({
    features: [
      feature("a", { check: "node accept/a.js", tests: { "accept/a.js": NEEDS_A } }),
      feature("b", { dependsOn: ["a"] }),
    ],
    workers: {
      a: [[put("accept/a.js", AREA_IS_SIX), put("src/a.js", "")], [put("src/a.js", 'exports.name = "a";')]],
      b: [[build("b"), put("accept/a.js", AREA_IS_SIX)]],
    },
    options: { attempts: 2 },
  });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 1 });
  expect(sh("git show result:accept/a.js")).toBe(NEEDS_A);
  expect(model.shown("worker", "b")).toContain(
    "another feature's acceptance tests, and cannot be changed: accept/a.js",
  );
  expect(of.b.state).toBe("failed");
});

test("the evidence tells an assertion from a failure to load", async () => {
  const { of } = await night({
    files: { ...FILES, "src/a.js": "" },
    features: ["a", "b", "clamp"].map((id) => feature(id)),
    workers: {
      clamp: [
        [
          "echo 'exports.clamp = () => 1;' >> src/area.js",
          put("test/clamp.test.js", testCase("clamp", 'assert.equal(require("../src/area.js").clamp(), 1);')),
        ],
      ],
    },
  });
  expect([of.a, of.b, of.clamp].map(({ evidence }) => evidence.before)).toEqual([
    "failed_assertion",
    "failed_to_load",
    "failed_to_load",
  ]);
});

test("with an unknown runner the exit status decides, and the evidence says so", async () => {
  const { of, journal } = await night({
    files: { ...FILES, "suite.sh": "grep -q 'width [*] depth' src/area.js\n" },
    features: [feature("a", { check: "grep -q name src/a.js" })],
    workers: { a: [[build("a"), BREAK_AREA], [MEND_AREA]] },
  });
  expect(of.a).toMatchObject({
    failedAttempts: 1,
    evidence: { before: "failed_to_load", check: { tests: null }, steps: [{ exitCode: 0, tests: null }] },
  });
  expect(journal.map(({ text }) => text).join()).toContain("its exit status alone decides");
});

test("under a runner of the project's own, a test file may pass in silence", async () => {
  const suite = 'n=0; for f in test/*.test.js; do node $f || exit 1; n=$((n+1)); echo "ok $n - $f"; done; echo 1..$n\n';
  const { of } = await night({
    files: { "suite.sh": suite, "test/0.test.js": "" },
    workers: { a: [[put("src/a.js", ""), put("test/a.test.js", 'require("../src/a.js");')]] },
    options: once,
  });
  expect(of.a.evidence).toMatchObject({ check: { tests: null }, steps: [{ tests: { runners: ["tap"], passed: 2 } }] });
});

test("a JUnit file is counted, and its failures outweigh the exit status", async () => {
  const suite = `grep -q 'width [*] depth' src/area.js || f='<failure/>'
echo "<testsuite><testcase classname='area' name='multiplies'>$f</testcase></testsuite>" > junit.xml\n`;
  const { of, model } = await night({
    files: { ...FILES, ".gitignore": "junit.xml\n", "suite.sh": suite },
    project: { junit: "junit.xml" },
    workers: { a: [[build("a"), BREAK_AREA], [MEND_AREA]] },
  });
  expect(model.shown("worker")).toContain("The suite fails: area > multiplies");
  expect(of.a.evidence.steps[0].tests).toEqual({ runners: ["junit"], passed: 1, failed: 0, skipped: 0 });
});

test("the final audit reopens a feature whose check a later one broke, and names the commit", async () => {
  const { of, model, sh, subjects } = await night({
    features: [
      feature("a", { check: "grep -q tulips src/beds.txt" }),
      feature("b", { dependsOn: ["a"] }),
      feature("c", { dependsOn: ["b"] }),
      feature("d", { dependsOn: ["c"] }),
    ],
    workers: { a: [["echo tulips >> src/beds.txt"]], c: [[build("c"), "echo roses > src/beds.txt"]] },
  });
  const culprit = sh("git log --format=%H --grep='Add c' result").slice(0, 9);
  expect(model.shown("worker", "a")).toContain(`${culprit} (Add c) broke its check`);
  expect(subjects()).toEqual(["start", "Add a", "Add b", "Add c", "Add d", "Add a"]);
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
});

test("what a check leaves in the sandbox or the home folder does not help the suite", async () => {
  const needs = (id, folder) => ({
    spec: feature(id, { check: `touch $${folder}/db && node test/${id}.test.js` }),
    steps: [[build(id), `echo 'require("node:fs").statSync(process.env.${folder} + "/db");' >> test/${id}.test.js`]],
  });
  const [a, b] = [needs("a", "TMPDIR"), needs("b", "HOME")];
  const { of } = await night({ features: [a.spec, b.spec], workers: { a: a.steps, b: b.steps }, options: once });
  expect([of.a.failure.kind, of.b.failure.kind]).toEqual(["suite", "suite"]);
});

test("a source file may have a name that ends in -test", async () => {
  const steps = [
    build("a"),
    "mv src/a.js src/ab-test.js; sed -i.bak s,src/a.js,src/ab-test.js, test/a.test.js; rm test/*.bak",
  ];
  expect((await night({ workers: { a: [steps] }, options: once })).states.a).toBe("passed");
});

test("a test whose name follows data that is edited may take its new name", async () => {
  const named =
    'require("node:test")("beds: " + require("node:fs").readFileSync("src/beds.txt", "utf8").split("\\n"), () => {});';
  const files = { ...FILES, "test/beds.test.js": named };
  const { states } = await night({ files, workers: { a: [[build("a"), put("src/beds.txt", "tulips")]] } });
  expect(states.a).toBe("passed");
});

test("a secret is not stored even on the feature's own branch", async () => {
  const leak = "printf 'const token = \"ghp_%036d\";\\n' 7 > src/token.js";
  const { of, sh } = await night({ workers: { a: [[build("a"), leak]] }, options: once });
  expect(of.a.failure.kind).toBe("hygiene");
  expect(sh(`git show ${of.a.branch}:src/token.js`)).toBe('const token = "[redacted]";');
});

test("a person's commit on a feature's branch is kept when its worker goes on", async () => {
  const { of, sh, at, again } = await night({ workers: { a: [["touch wrong"], [build("a")]] }, options: once });
  const mine = sh(`git commit-tree -m mine -p ${of.a.branch} ${of.a.branch}^{tree}`);
  sh(`git branch -f ${of.a.branch} ${mine}`);
  await retry("a", "", at);
  expect((await again()).states.a).toBe("passed");
  expect(sh(`git rev-parse ${of.a.branch}@${mine.slice(0, 9)}`)).toBe(mine);
});
