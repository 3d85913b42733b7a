import { describe, expect, test } from "vitest";
import { has } from "../../support/toolchains/installed.ts";
import { project } from "../../support/toolchains/runners.ts";

/** The same tests in each runner's words. Its own way to skip and to compare is given. */
const suite = (head, wrong, { describe = "describe", it = "it" } = {}) => ({
  "test/good.test.js": `${head}\n${describe}("sum", () => { ${it}("adds", () => {}); ${it}.skip("later", () => {}); });`,
  "test/bad.test.js": `${head}\n${describe}("clamp", () => { ${it}("is wrong", () => { ${wrong} }); ${it}("is absent", () => ({}).clamp()); });`,
});
const GOOD = ["passed test/good.test.js: sum > adds", "skipped test/good.test.js: sum > later"];
const BAD = [
  "failed:assertion test/bad.test.js: clamp > is wrong",
  "failed:missing test/bad.test.js: clamp > is absent",
];
const BROKEN = "failed:missing test/broken.test.js:";
const EXPECT = 'expect("x is not a function").toBe(2)';

const RUNNERS = [
  {
    name: "vitest",
    files: suite('import { describe, expect, it } from "vitest";', EXPECT),
    command: "vitest run --bail 1 --no-file-parallelism --no-cache",
  },
  { name: "jest", files: suite("", EXPECT), command: "jest --bail --runInBand" },
  { name: "mocha", files: suite("", 'require("assert").equal(1, 2)'), command: "mocha --bail" },
  { name: "mocha", files: suite("", 'require("assert").equal(1, 2)'), command: "mocha --parallel --jobs 2" },
  { name: "mocha", files: suite("", 'require("assert").equal(1, 2)'), command: "mocha --expose-gc -R dot" },
  {
    name: "playwright",
    files: suite('const { test, expect } = require("@playwright/test");', EXPECT, {
      describe: "test.describe",
      it: "test",
    }),
    command: "playwright test -x --workers 1 --retries 1",
  },
  { name: "bun", files: suite('import { describe, expect, it } from "bun:test";', EXPECT), command: "bun test --bail" },
];

for (const { name, files, command } of RUNNERS)
  test.skipIf(!has(name))(`${command} names its tests, keeps going, and runs chosen files`, async () => {
    const { run, link } = project({ ...files, "package.json": { scripts: { test: command } } });
    if (name !== "bun") link(name);
    const ran = await run("npm test", { keepGoing: true });
    expect(ran, ran.output).toMatchObject({ exitCode: 0, lines: [...BAD, ...GOOD], results: { runners: [name] } });
    expect(ran.results.isCut).toBeUndefined();
    expect(ran.output).toContain("is wrong");
    expect((await ran.only("test/bad.test.js")).exitCode).not.toBe(0);
    expect(await ran.only("test/good.test.js")).toMatchObject({ exitCode: 0, lines: GOOD });
  });

for (const [name, command] of [
  ["vitest", "vitest run --no-cache"],
  ["jest", "jest"],
  ["mocha", "mocha"],
])
  test.skipIf(!has(name))(`${name} names a file that does not load`, async () => {
    const { run, link } = project({ "package.json": {}, "test/broken.test.js": 'require("./nowhere.js");' });
    link(name);
    expect(await run(`node_modules/.bin/${command}`)).toMatchObject({ exitCode: 1, lines: [BROKEN] });
  });

test.skipIf(!has("jest"))("a suite that reads its arguments sees the user's, and no tests are no tests", async () => {
  const { run, link } = project({
    "package.json": {},
    "a.test.js": 'it("argv", () => expect(process.argv.slice(2)).toEqual(["-i", "--reporters=summary"]));',
  });
  link("jest");
  expect((await run("node_modules/.bin/jest -i --reporters=summary")).lines).toEqual(["passed a.test.js: argv"]);
  expect((await run("node_modules/.bin/jest nomatch")).lines).toEqual([]);
});

test.skipIf(!has("ava"))("ava, in threads and in processes", async () => {
  const head = 'import test from "ava";';
  const { run, link } = project({
    "package.json": { type: "module" },
    "test/good.js": `${head} test("adds", (t) => t.pass()); test.todo("later");`,
    "test/bad.js": `${head} test.serial("wrong", (t) => t.is(1, 2)); test.serial("absent", () => ({}).clamp());`,
    "test/broken.js": 'import "./nowhere.js";',
  });
  link("ava");
  const good = ["passed test/good.js: adds", "skipped test/good.js: later"];
  const lines = [
    "failed:assertion test/bad.js: wrong",
    "failed:missing test/bad.js: absent",
    "failed:missing test/broken.js:",
    ...good,
  ];
  const ran = await run("node_modules/.bin/ava --fail-fast", { keepGoing: true });
  expect(ran).toMatchObject({ exitCode: 0, lines });
  expect(await run("node_modules/.bin/ava --no-worker-threads")).toMatchObject({ exitCode: 1, lines });
  expect(await ran.only("test/good.js")).toMatchObject({ exitCode: 0, lines: good });
});

test.skipIf(!has("tap"))("tap", async () => {
  const { run, link } = project({
    "package.json": {},
    "test/good.js": 'require("tap").test("sum", async (t) => { t.pass("adds"); t.test("later", { skip: true }); });',
    "test/bad.js": 'require("tap").test("clamp", async (t) => t.equal(1, 2, "is wrong"));',
  });
  link("tap");
  const good = ["passed test/good.js: sum > adds", "skipped test/good.js: sum > later"];
  const ran = await run("node_modules/.bin/tap --bail --disable-coverage -R terse", { keepGoing: true });
  expect(ran, ran.output).toMatchObject({
    exitCode: 0,
    lines: ["failed:assertion test/bad.js: clamp > is wrong", ...good],
  });
  expect(await ran.only("test/good.js")).toMatchObject({ exitCode: 0, lines: good });
});

test.skipIf(!has("tape"))("tape, behind a pipe", async () => {
  const { run, link } = project({
    "package.json": { scripts: { test: "tape a.js | tail -n 1" } },
    "a.js": `const test = require("tape");
      test("sum", (t) => { t.test("adds", (t) => { t.ok(1); t.end(); }); t.end(); });
      test("wrong", (t) => { t.equal(1, 2); t.end(); }); test.skip("later", () => {});`,
  });
  link("tape");
  const lines = ["failed:assertion : wrong", "passed : sum > adds", "skipped : later"];
  expect(await run("npm test")).toMatchObject({ exitCode: 1, lines });
  expect(await run("npm test", { keepGoing: true })).toMatchObject({ exitCode: 0, lines });
});

test.skipIf(!has("deno"))("deno", async () => {
  const { run } = project({
    "a_test.js":
      'Deno.test("sum", async (t) => { await t.step("adds", () => {}); await t.step("absent", () => ({}).x()); });',
  });
  expect(await run("deno test --fail-fast", { keepGoing: true })).toMatchObject({
    exitCode: 0,
    lines: ["failed:missing a_test.js: sum > absent", "passed a_test.js: sum > adds"],
  });
});

describe("workspaces", () => {
  const member = (name, body, dependencies) => ({
    [`packages/${name}/package.json`]: { name, version: "1.0.0", dependencies, scripts: { test: "node --test" } },
    [`packages/${name}/a.test.js`]: `require("node:test")("${name}", () => { ${body} });`,
  });
  const FILES = {
    "package.json": { name: "root", workspaces: ["packages/*"] },
    "pnpm-workspace.yaml": "packages: [packages/*]",
    ...member("first", "throw 1"),
    ...member("second", "", { first: "workspace:*" }),
  };
  const lines = ["failed:error packages/first/a.test.js: first", "passed packages/second/a.test.js: second"];

  test.skipIf(!has("pnpm"))("pnpm goes on to the second package only when asked", async () => {
    const { run, link } = project(FILES);
    link("pnpm");
    expect(await run("node_modules/.bin/pnpm -r test")).toMatchObject({ exitCode: 1, lines: lines.slice(0, 1) });
    const ran = await run("node_modules/.bin/pnpm -r test", { keepGoing: true });
    expect(ran).toMatchObject({ exitCode: 0, lines });
    expect(await ran.only("packages/second/a.test.js")).toMatchObject({ exitCode: 0, lines: lines.slice(1) });
  });

  test.skipIf(!has("turbo"))("turbo, with its strict environment, never replays a run", async () => {
    const { run, link } = project(
      {
        ...FILES,
        "package.json": { ...FILES["package.json"], packageManager: "npm@10.0.0" },
        "turbo.json": { tasks: { test: {} } },
      },
      { TURBO_TELEMETRY_DISABLED: "1", TURBO_NO_UPDATE_NOTIFIER: "1" },
    );
    link("turbo");
    for (const _ of [1, 2])
      expect(await run("node_modules/.bin/turbo test", { keepGoing: true })).toMatchObject({ exitCode: 0, lines });
  });
});
