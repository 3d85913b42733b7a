import { expect, test } from "vitest";
import { report, resume } from "../../../../index.ts";
import { attentionOf } from "../../../../protocols/report/attention.ts";
import { call } from "../../../support/model.ts";
import { night } from "../../../support/night.ts";
import {
  BREAK_AREA,
  build,
  cli,
  FILES,
  feature,
  makeRepository,
  planOf,
  put,
  testCase,
} from "../../../support/project.ts";

const once = { attempts: 1 };
const allowing = { ...once, allowFailing: true };
const OLD = "test/old.test.js > old fault";
const RED = {
  ...FILES,
  "test/old.test.js": testCase("old fault", 'assert.ok(require("fs").existsSync("src/mended"));'),
};
const features = [feature("a")];

test("a failing test stops the run before any worker, with its name and what differs from the user's shell", async () => {
  const repository = makeRepository({ files: RED });
  repository.sh("touch keys.local");
  const refusal = await night({ repository, features }).catch(({ message }) => message);
  expect(refusal).toContain(`1 test of the suite failed: ${OLD}.`);
  expect(refusal).toMatch(/not your keys\.local.*HOME.*--allow-failing/s);
  expect(repository.sh("git branch --format='%(refname:short)'")).toBe("main");
});

test("excused tests may go on failing and are shown to all, but no test that has passed may fail", async () => {
  const { states, of } = await night({
    files: RED,
    features: [
      feature("good"),
      feature("bad"),
      feature("mend", { check: "node test/old.test.js", dependsOn: ["good"] }),
      feature("relapse", { dependsOn: ["mend"] }),
    ],
    workers: {
      bad: [[build("bad"), BREAK_AREA]],
      mend: [["touch src/mended"]],
      relapse: [[build("relapse"), "rm src/mended"]],
    },
    options: allowing,
  });
  expect(states).toEqual({ good: "passed", bad: "failed", mend: "passed", relapse: "failed" });
  expect(of.bad.failure.summary).toContain("The suite fails: test/area.test.js > area multiplies.");
  expect(of.mend.evidence).toMatchObject({ before: "failed_assertion", oldFailures: 0 });

  const { status, model, root } = await night({ files: RED, features, options: allowing });
  expect(status.failing).toEqual([OLD]);
  expect(attentionOf(status).find(({ kind }) => kind === "failing").concerns).toEqual([{ text: OLD }]);
  expect(await report({ cwd: root })).toContain("old fault");
  for (const text of [model.shown("worker"), (await cli(root, ["status"])).stdout]) expect(text).toContain(OLD);
});

test.each([
  ["a test", testCase("tax", 'assert.equal(require("../src/tax.js").tax(2), 4);')],
  ["a plain script", 'require("node:assert").equal(require("../src/tax.js").tax(2), 4);'],
])("%s that runs after an excused failure still guards", async (_, text) => {
  const { states } = await night({
    files: { ...RED, "src/tax.js": "exports.tax = (x) => x * 2;\n", "integration/tax.js": text },
    project: { test: "sh suite.sh && node integration/tax.js" },
    features: [feature("good"), feature("bad")],
    workers: { bad: [[build("bad"), put("src/tax.js", "exports.tax = (x) => x * 3;")]] },
    options: allowing,
  });
  expect(states).toEqual({ good: "passed", bad: "failed" });
});

test.each([
  ["names no test", "exit 1", "names no test that failed"],
  ["stops short", "printf '1..1\\nnot ok 1 - old\\n'; false && echo more", "not seen to run to its end"],
])("a suite that fails and %s cannot be excused", async (_, suite, words) => {
  await expect(night({ project: { test: suite }, features, options: allowing })).rejects.toThrow(words);
});

test("a plan to mend the failing tests needs no flag, and one that mends only some is refused", async () => {
  const other = { "test/other.test.js": testCase("other fault", 'assert.equal(require("../src/other.js"), 1);') };
  const mend = [feature("old"), feature("other")];
  const workers = { old: [["touch src/mended"]], other: [[put("src/other.js", "module.exports = 1;")]] };
  const { states, status } = await night({ files: { ...RED, ...other }, features: mend, workers, options: once });
  expect([states, status.failing]).toEqual([{ old: "passed", other: "passed" }, undefined]);
  await expect(night({ files: { ...RED, ...other }, features: mend.slice(0, 1) })).rejects.toThrow(
    "1 test of the suite failed: test/other.test.js > other fault.",
  );
});

test("a suite that names no tests can be mended too, and nothing lands until it is", async () => {
  const check = "test -f src/mended";
  const statesAfter = async (step) => {
    const plan = [feature("mend", { check }), feature("other", { check: "test -f src/other.js" })];
    return (await night({ project: { test: check }, features: plan, workers: { mend: [[step]] }, options: once }))
      .states;
  };
  expect((await statesAfter("touch src/mended")).mend).toBe("passed");
  expect(await statesAfter("touch src/wrong")).toEqual({ mend: "failed", other: "failed" });
});

test("the initializer is told of failing tests, and may mend its commands", async () => {
  const plans = [planOf(features), planOf(features, { build: "touch src/mended" })];
  const initializer = plans.map((plan) => call("submit_plan", plan));
  const { states, model } = await night({ files: RED, features, initializer, options: { goal: "Add a" } });
  expect(model.results("initializer")[0]).toContain(OLD);
  expect(states).toEqual({ a: "passed" });
});

test.each([1, 2])("after %i submissions that leave them failing, the run stops and keeps its plan", async (times) => {
  const initializer = Array.from({ length: times }, () => call("submit_plan", planOf(features)));
  const { status, model, at } = await night({ files: RED, features, initializer, options: { goal: "Add a" } });
  expect(status).toMatchObject({ state: "paused", reason: expect.stringContaining(OLD) });
  expect(model.to("worker")).toEqual([]);
  const asked = model.to("initializer").length;
  expect((await resume({ ...at, allowFailing: true })).features).toMatchObject([{ passes: true }]);
  expect(model.to("initializer")).toHaveLength(asked);
});

test("prose under specs/ is not a suite, so the initializer's scaffold is kept", async () => {
  const scaffold = put("test/smoke.test.js", testCase("smoke", "assert.ok(1);"));
  const initializer = [scaffold, call("submit_plan", planOf(features, { test: "node --test test/smoke.test.js" }))];
  const { states } = await night({
    files: { "specs/1-app/spec.md": "# App\n" },
    features,
    initializer,
    options: { goal: "Build it" },
  });
  expect(states).toEqual({ a: "passed" });
});

test.each([
  [{ test: "true", junit: "junit.xml" }, "writes no JUnit XML to junit.xml"],
  [{ runFiles: "echo {}" }, "runFiles does not run the tests of test/area.test.js"],
])("what a plan declares is verified: %j", async (project, words) => {
  await expect(night({ project, features })).rejects.toThrow(words);
});

test("a failure inside a pipe is a failure, and a reader that has had enough is not", async () => {
  const { states } = await night({
    files: { ...FILES, "plain.js": 'require("assert").equal(require("./src/area.js").area(2, 3), 6);' },
    project: { test: "node plain.js | tee $TMPDIR/log", lint: "yes | head -1" },
    features: [feature("good"), feature("bad")],
    workers: { bad: [[build("bad"), BREAK_AREA]] },
    options: once,
  });
  expect(states).toEqual({ good: "passed", bad: "failed" });
});
