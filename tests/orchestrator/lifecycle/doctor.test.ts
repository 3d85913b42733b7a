import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { doctor } from "../../../orchestrator/lifecycle/doctor.ts";
import { hasSandbox, scratchFolder } from "../../support/environment.ts";
import { modelFor } from "../../support/night.ts";
import { cli, FILES, feature, makeRepository, planOf } from "../../support/project.ts";

async function diagnose(cwd, options = {}) {
  const { connection, requests } = await modelFor();
  const found = await doctor({ cwd, connection, sandbox: hasSandbox, ...options });
  expect(requests).toEqual([]);
  return Object.fromEntries(found.map(({ name, result, detail }) => [name, `${result}: ${detail}`]));
}
const withPlan = (project) => ({ plan: planOf([feature("a")], project) });
const { "package.json": _, ...PLAIN } = FILES;

test("it tries set-up and the suite at no cost, and leaves nothing behind", async () => {
  const { root, sh } = makeRepository();
  const found = await diagnose(root, withPlan({ init: "mkdir vendor", test: "test -d vendor && sh suite.sh" }));
  expect(Object.keys(found)).toEqual(["git", "settings", "sandbox", "credentials", "set-up", "suite"]);
  expect(Object.values(found).filter((line) => !line.startsWith("ok: "))).toEqual([]);
  expect(found.suite).toContain("1 test passed and 0 failed");
  expect(sh("git status --porcelain --ignored; git worktree list; git for-each-ref").split("\n")).toHaveLength(2);
  expect(existsSync(join(root, ".git/coppice/runs"))).toBe(false);
});

test("a failing set-up or suite is shown with its output", async () => {
  const { root } = makeRepository();
  const setUp = await diagnose(root, withPlan({ init: "echo no registry; false; true" }));
  expect(setUp["set-up"]).toMatch(/^failed: .*no registry/s);
  expect(setUp.suite).toBeUndefined();
  expect((await diagnose(root, withPlan({ test: "echo no runner; exit 1" }))).suite).toMatch(/^failed: .*no runner/s);
});

test("a suite in which a test fails is not called healthy", async () => {
  const { root } = makeRepository({ files: { ...PLAIN, "src/area.js": "exports.area = () => 0;\n" } });
  expect((await diagnose(root, { test: "sh suite.sh" })).suite).toMatch(
    /^failed: .*1 test of the suite failed: .*area multiplies.*--allow-failing/s,
  );
});

test("it says what it could not try", async () => {
  expect((await diagnose(makeRepository({ files: PLAIN }).root)).suite).toBe("skipped: Name it with --test or --plan.");
  expect((await diagnose(makeRepository({ files: null }).root)).suite).toBe("skipped: There is no commit yet.");
  expect((await diagnose(scratchFolder())).git).toMatch(/^failed: .*git init/);
});

test("the command reports every fault at once, and exits with 2", async () => {
  const { root } = makeRepository({ files: { ...PLAIN, "coppice.json": '{"workers": 0}' } });
  const { code, stdout } = await cli(root, ["doctor"]);
  expect(code).toBe(2);
  expect(stdout).toMatch(/✖ settings: .*workers.*✖ credentials: /s);
});

test("it says that it guessed the commands, and tries the project's build too", async () => {
  const files = { ...FILES, "package.json": JSON.stringify({ scripts: { test: "sh suite.sh", build: "exit 1" } }) };
  const found = await diagnose(makeRepository({ files }).root);
  expect([found.commands, found.build]).toEqual([
    expect.stringContaining("guessed"),
    expect.stringMatching(/^failed: The build fails. `npm run build`/),
  ]);
});
