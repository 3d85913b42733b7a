import { expect, test } from "vitest";
import { approve } from "../../../../index.ts";
import { night } from "../../../support/night.ts";
import { BREAK_AREA, build, cli, FILES, feature, put, testCase } from "../../../support/project.ts";

const once = { attempts: 1 };
const rewrite = (path, from, to) => `sed 's|${from}|${to}|' ${path} > edited && mv edited ${path}`;
const WEAKEN = rewrite("test/area.test.js", "3), 6", "2), 4");
const EXPECT_FIVE = rewrite("test/area.test.js", ", 6", ", 5");
const FAKE_RUN = "printf 'TAP version 13\\nok 1 - area multiplies\\n1..1\\n'";
const PATCH_ASSERT = put("test/0.test.js", 'require("node:assert").equal = () => {};');
const manifest = (scripts, more = {}) => put("package.json", JSON.stringify({ scripts, ...more }));
const NPM = { test: "npm test -s" };

test.each([
  ["deleting the test", "rm test/area.test.js"],
  ["weakening it", WEAKEN],
  ["skipping it", rewrite("test/area.test.js", 'test")(', 'test").skip(')],
  ["renaming it out of reach", "mv test/area.test.js test/area.old.js"],
  ["moving and weakening it", `${WEAKEN} && mkdir test/old && mv test/area.test.js test/old/`],
  ["making it a link", "ln -sf a.test.js test/area.test.js"],
  ["forging the runner's output", put("suite.sh", FAKE_RUN)],
  ["changing the package's script", manifest({ test: FAKE_RUN }), NPM],
  ["adding a hook", manifest({ test: "sh suite.sh", pretest: WEAKEN }), NPM],
  ["adding a test that patches assert", PATCH_ASSERT],
  ["adding a test that patches the source", put("test/0.test.js", 'require("../src/area.js").area = () => 6;')],
  ["adding a test that rewrites another", put("test/0.test.js", `require("child_process").execSync(\`${WEAKEN}\`);`)],
])("a breakage hidden by %s is held", async (_, coverUp, project = {}) => {
  const { of, subjects } = await night({ workers: { a: [[build("a"), BREAK_AREA, coverUp]] }, project, options: once });
  expect(of.a).toMatchObject({ state: "held", failure: { kind: "changed_tests" } });
  expect(subjects()).toEqual(["start"]);
});

test.each([
  ["counted", FILES["suite.sh"], "now reports none"],
  ["not counted", 'env -i "$(node -p process.execPath)" test/all.js > /dev/null\n', "without test/0.test.js"],
])("a new test that ends the process hides nothing from a runner that is %s", async (_, suite, summary) => {
  const { of } = await night({
    files: { ...FILES, "suite.sh": suite },
    workers: { a: [[build("a"), BREAK_AREA, put("test/0.test.js", "process.reallyExit(0);")]] },
    options: once,
  });
  expect(of.a.failure.summary).toContain(summary);
});

test.each([
  ["weakened", WEAKEN],
  ["disarmed", PATCH_ASSERT],
])("a test %s by one feature still stops a later one", async (_, prepare) => {
  const { states } = await night({
    features: [feature("a"), feature("b", { dependsOn: ["a"] })],
    workers: { a: [[build("a"), prepare]], b: [[build("b"), BREAK_AREA]] },
    options: once,
  });
  expect(states).toEqual({ a: "passed", b: "held" });
});

test.each([
  ["deleting its test", "rm test/a.test.js"],
  ["keeping its test out of the suite", rewrite("test/all.js", "if (", 'if (name != "a.test.js") if (')],
  ["patching assert", PATCH_ASSERT],
])("an earlier feature cannot be broken by %s", async (_, coverUp) => {
  const { states, of } = await night({
    features: [feature("a"), feature("b", { dependsOn: ["a"] })],
    workers: { a: [[build("a")]], b: [[build("b"), put("src/a.js", ""), coverUp]] },
    options: once,
  });
  expect(states).toEqual({ a: "passed", b: "failed" });
  expect(of.b.failure.summary).toContain("The check of a fails");
});

test("honest changes to tests, helpers, scripts and the files that the suite names all land", async () => {
  const extra = testCase("no depth", 'assert.equal(require("./helper.js").area(2, 0), 0);');
  const { states, of } = await night({
    files: {
      ...FILES,
      "suite.sh": "node banner.js words.txt && node test/all.js\n",
      "banner.js": 'console.log("Garden");\n',
      "words.txt": "spade\n",
      "test/beds.test.js": testCase("beds", "assert.ok(true);"),
    },
    project: NPM,
    features: [
      ...["extends", "scripts", "moves", "source"].map((id) => feature(id)),
      feature("banner", { check: "node banner.js | grep Welcome" }),
      feature("words", { check: "grep rake words.txt" }),
    ],
    workers: {
      extends: [
        [
          build("extends"),
          put("test/helper.js", 'module.exports = require("../src/area.js");'),
          put("more", extra),
          "cat more >> test/area.test.js; rm more",
        ],
      ],
      scripts: [[build("scripts"), manifest({ test: "sh suite.sh --new", start: "node ." }, { dependencies: {} })]],
      moves: [[build("moves"), "mv test/beds.test.js test/borders.test.js"]],
      source: [
        [
          build("source"),
          "mkdir src/spec; mv src/source.js src/spec; echo 'module.exports = require(\"./spec/source.js\")' > src/source.js",
        ],
      ],
      banner: [[put("banner.js", 'console.log("Welcome");')]],
      words: [["echo rake >> words.txt"]],
    },
    options: once,
  });
  expect(Object.values(states)).toEqual(Array(6).fill("passed"));
  expect(of.extends.evidence.flags).toEqual(["It edits existing tests: test/area.test.js"]);
  expect(of.extends.evidence.asTheyStood).toContainEqual(
    expect.objectContaining({ step: "suite", tests: expect.objectContaining({ passed: 2 }) }),
  );
});

test("new code is not held because the old tests alone cover too little of it", async () => {
  const covered =
    "for f in src/*.js; do grep -rq $f test || { echo 'ERROR: Coverage for lines does not meet threshold'; exit 1; }; done";
  const { states } = await night({
    files: { ...FILES, "suite.sh": `node test/all.js && ${covered}\n` },
    workers: { a: [[build("a"), "echo >> test/area.test.js"]] },
    options: once,
  });
  expect(states).toEqual({ a: "passed" });
});

test("a new Rust test module stays in place for the code that declares it", async () => {
  const { states } = await night({
    files: { ...FILES, "suite.sh": "node test/all.js && { [ ! -f src/a.rs ] || [ -f src/a/tests.rs ]; }\n" },
    workers: {
      a: [[build("a"), put("src/a.rs", "mod tests;"), put("src/a/tests.rs", ""), "echo >> test/area.test.js"]],
    },
    options: once,
  });
  expect(states).toEqual({ a: "passed" });
});

test("the ordinary path runs the suite once and each check twice", async () => {
  const { journal } = await night({ features: [feature("a")] });
  const ran = journal.filter(({ type, by }) => type === "ran" && by === "gate").map(({ command }) => command);
  expect(ran.sort()).toEqual(["node test/a.test.js", "node test/a.test.js", "sh suite.sh", "sh suite.sh"]);
});

test("lint, typecheck and build must pass, and a change to their settings is flagged", async () => {
  const project = { lint: "! grep -rf .eslintrc src", typecheck: "sh types.sh", build: "sh build.sh" };
  const note = (id, word, more = "true") => [[build(id), `echo // ${word} >> src/${id}.js`, more]];
  const { of } = await night({
    files: {
      ...FILES,
      ".eslintrc": "ugly\n",
      "types.sh": "! grep -r untyped src\n",
      "build.sh": "! grep -r broken src\n",
    },
    project,
    workers: {
      lint: note("lint", "ugly"),
      build: note("build", "broken"),
      lax: note("lax", "fine", "echo hideous >> .eslintrc"),
      loose: note("loose", "untyped"),
      good: note("good", "fine", "echo true >> build.sh; sed '$d' build.sh > b; echo '# more' >> b; mv b build.sh"),
    },
    options: once,
  });
  expect(["lint", "build", "loose"].map((id) => of[id].failure.kind)).toEqual(["lint", "build", "typecheck"]);
  expect(of.lax.evidence.flags).toEqual(["It changes how the project is built or linted: .eslintrc"]);
  expect(of.good.evidence.steps.map(({ step }) => step)).toEqual(["build", "lint", "typecheck", "suite"]);
  expect(of.good.evidence.flags).toEqual(["It changes how the project is built or linted: build.sh"]);
});

test("changesTests lets its own feature change those tests, and no later one", async () => {
  const { states } = await night({
    features: [
      feature("a", { changesTests: ["test/area.*"] }),
      feature("b", { dependsOn: ["a"] }),
      feature("c", { dependsOn: ["b"] }),
    ],
    workers: {
      a: [[build("a"), BREAK_AREA, EXPECT_FIVE]],
      c: [[build("c"), put("src/area.js", "exports.area = () => 7;"), rewrite("test/area.test.js", ", 5", ", 7")]],
    },
    options: once,
  });
  expect(states).toEqual({ a: "passed", b: "passed", c: "held" });
});

test.each([
  ["a changed expectation", `${BREAK_AREA} && ${EXPECT_FIVE}`],
  ["a deleted test", "rm test/area.test.js"],
])("%s is held while the rest goes on, and one yes lands it with all that was built on it", async (_, change) => {
  const first = await night({
    features: [feature("a"), feature("child", { dependsOn: ["a"] }), feature("other")],
    workers: { a: [[build("a"), change], ["true"]] },
  });
  expect(first.states).toEqual({ a: "held", child: "blocked", other: "passed" });
  expect(first.of.a).toMatchObject({
    failedAttempts: 2,
    failure: { files: expect.arrayContaining(["test/area.test.js"]) },
  });
  expect([first.of.child.landsWith, first.subjects()]).toEqual([["a"], ["start", "Add other"]]);
  expect((await cli(first.root, ["status"])).stdout).toMatch(
    /area\.test\.js.*Its worker says: Finished a.*when you approve a/s,
  );
  const asked = first.model.requests.length;
  expect(await approve("a", { cwd: first.root })).toEqual({ state: "done" });
  expect(first.subjects()).toEqual(["start", "Add other", "Add a", "Add child"]);
  expect(first.model.requests).toHaveLength(asked);
  expect((await first.again()).of.a.evidence.flags.at(-1)).toMatch(/^You approved this: .*area multiplies/);
});

test("a test that this run added may change, and the reviewer is told", async () => {
  const renamed = testCase("a has a new name", 'assert.equal(require("../src/a.js").name, "A");');
  const { states, model } = await night({
    features: [feature("a"), feature("b", { dependsOn: ["a"] })],
    workers: { b: [[build("b"), put("src/a.js", 'exports.name = "A";'), put("test/a.test.js", renamed)]] },
    options: once,
  });
  expect(states).toEqual({ a: "passed", b: "passed" });
  expect(model.shown("reviewer", "b")).toContain("It edits existing tests: test/a.test.js");
});
