import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { project } from "../../support/toolchains/runners.ts";

const HEAD = 'import { describe, it, test } from "node:test"; import assert from "node:assert";';
const FILES = {
  "package.json": { type: "module", scripts: { test: "NODE_OPTIONS=--no-warnings node --test test/*.test.js" } },
  "test/helper.js": `${HEAD} export const check = (name) => test(name, () => {});`,
  "test/good.test.js": `${HEAD} import { check } from "./helper.js";
    describe("sum", () => { it("adds", () => {}); it.skip("later", () => {}); it.todo("some day", () => { throw 1; }); });
    test("parent", async (t) => { await t.test("child", () => {}); });
    check("from a helper");`,
  "test/bad.test.js": `${HEAD}
    describe("clamp", () => {
      it("is wrong", () => assert.equal("x is not a function", 2));
      it("is absent", () => ({}).clamp());
      it("throws", () => { throw new Error("no"); });
    });`,
  "test/broken.test.js": 'import "./nowhere.js";',
  "test/empty.test.js": "",
};
const GOOD = [
  "passed test/good.test.js: from a helper",
  "passed test/good.test.js: parent > child",
  "passed test/good.test.js: sum > adds",
  "skipped test/good.test.js: sum > later",
  "skipped test/good.test.js: sum > some day",
];
const BAD = [
  "failed:assertion test/bad.test.js: clamp > is wrong",
  "failed:error test/bad.test.js: clamp > throws",
  "failed:missing test/bad.test.js: clamp > is absent",
];
const ALL = [...BAD, "failed:missing test/broken.test.js:", ...GOOD];

describe("node:test", () => {
  test("names each test behind npm, with NODE_OPTIONS replaced and the output thrown away", async () => {
    const { run, commands, cwd } = project(FILES);
    const ran = await run("npm test >/dev/null");
    expect(ran).toMatchObject({ exitCode: 1, output: "", lines: ALL, results: { isIsolated: true } });
    expect(ran.results.isCut).toBeUndefined();
    expect(commands).toEqual(["npm test >/dev/null"]);
    expect(readdirSync(cwd)).toEqual(["package.json", "test"]);
    expect(await ran.only("test/good.test.js")).toMatchObject({ exitCode: 0, lines: GOOD });
  });

  test("keeps going only when asked, and only past failures that it named", async () => {
    const { run } = project(FILES);
    const command = "node --test --test-reporter=dot test/bad.test.js && node test/bad.test.js";
    expect(await run(command, { keepGoing: true })).toMatchObject({ exitCode: 0, lines: [...BAD, ...BAD].sort() });
    expect(await run(command)).toMatchObject({ exitCode: 1, lines: BAD });
    expect(await run("node test/broken.test.js", { keepGoing: true })).toMatchObject({ exitCode: 1, lines: undefined });
  });

  test("an early exit gives fewer tests and a run that is cut", async () => {
    const { run } = project({
      "a.test.mjs": `${HEAD} test("one", () => {}); test("two", async () => { await new Promise((r) => setTimeout(r, 50)); process.exit(0); });`,
    });
    expect(await run("node --test")).toMatchObject({ lines: ["passed a.test.mjs: one"], results: { isCut: true } });
  });

  test("tests see none of the probe, and the runs that they start are not counted", async () => {
    const { run } = project({
      "inner.mjs": `${HEAD} test("inner", () => {});`,
      "a.test.mjs": `${HEAD} import { execSync } from "node:child_process";
        test("outer", () => { assert.doesNotMatch(JSON.stringify(process.env), /coppice-results/); execSync("node inner.mjs"); });`,
    });
    expect((await run("node --test")).lines).toEqual(["passed a.test.mjs: outer"]);
  });

  test("files that share a process are not isolated", async () => {
    const { run } = project({ ...FILES, "all.js": 'import "./test/bad.test.js";' });
    const { lines, results } = await run("node all.js");
    expect([lines, results.isIsolated]).toEqual([BAD, undefined]);
  });
});

describe("any command", () => {
  const XML = '<testsuite name="s"><testcase classname="c" name="one"/></testsuite>';

  test("has no results if no runner spoke, and keeps the caller's prelude", async () => {
    const ran = await project({}).run("echo $word", {}, { prelude: "word=hi" });
    expect([ran.results, ran.output]).toEqual([undefined, "hi\n"]);
  });

  test("may print TAP or JUnit", async () => {
    const { run } = project({});
    expect((await run("printf '1..2\\nok 1 - a\\nnot ok 2 - b\\n'")).lines).toEqual([
      "failed:assertion : b",
      "passed : a",
    ]);
    expect((await run(`echo '${XML}'`)).lines).toEqual(["passed c: one"]);
  });

  test("has its declared JUnit files cleared, read, and counted once", async () => {
    const { run } = project({ ...FILES, "out/old.xml": XML });
    const junit = { junit: "out" };
    expect((await run("true", junit)).results).toBeUndefined();
    const both = "node --test --test-reporter=junit --test-reporter-destination=out/a.xml test/good.test.js";
    expect((await run(`${both}; echo '${XML}' >out/b.xml`, junit)).lines).toEqual(["passed c: one", ...GOOD]);
  });

  test("still reports after the temporary folder was emptied", async () => {
    const { run } = project(FILES);
    await run('rm -r "$TMPDIR"/*');
    expect((await run("node --test test/good.test.js")).lines).toEqual(GOOD);
  });
});
