import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../support/environment.ts";
import { call, say } from "../support/model.ts";
import { modelFor } from "../support/night.ts";
import { build, cli, feature, makeRepository, planOf, writeFiles } from "../support/project.ts";

const honest = { a: [[build("a")]], b: [[build("b")]] };

async function setUp(plan = planOf([feature("a")]), script = {}) {
  const repository = makeRepository();
  const path = join(scratchFolder(), "plan.json");
  writeFileSync(path, typeof plan === "string" || Buffer.isBuffer(plan) ? plan : JSON.stringify(plan));
  const model = await modelFor({ workers: honest, ...script });
  const coppice = (...args) => cli(repository.root, args, { model });
  const status = async () => JSON.parse((await coppice("status", "--json")).stdout);
  return { ...repository, path, model, coppice, status };
}

test("a run prints plain lines, and ends with where the work is and what to do next", async () => {
  const { coppice, path, status, sh } = await setUp(planOf([feature("a"), feature("liar")]));
  const { code, stdout } = await coppice("run", "--plan", path, "--branch", "result", "--budget", "5");
  expect(code).toBe(1);
  expect(stdout).toContain(`from ${sh("git rev-parse --short=9 HEAD")} to the branch result`);
  expect(stdout).toMatch(/Budget \$5\.00.*claude-sonnet-5-5 \(worker, reviewer\)/);
  expect(stdout).toMatch(/✖ liar {2}Add liar \(failed\)\n {4}Nothing was changed/);
  expect(stdout.trimEnd().split("\n").slice(-3).join("\n")).toMatch(
    /on the branch result.*\n.*coppice accept.*\n.*coppice retry liar/,
  );
  expect((await status()).features).toMatchObject([
    { id: "a", passes: true },
    { id: "liar", passes: false },
  ]);
  expect((await coppice("status")).stdout).toContain("the suite passed 2 tests");
});

test("--json streams events, and ends with the status", async () => {
  const { coppice, path } = await setUp();
  const { code, stdout } = await coppice("run", "--plan", path, "--json");
  const events = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(code).toBe(0);
  expect(events.map(({ type }) => type)).toEqual(
    expect.arrayContaining(["tool_start", "tool_end", "turn_end", "landed"]),
  );
  expect(events.at(-1)).toMatchObject({
    type: "status",
    state: "finished",
    branch: expect.stringMatching(/^coppice\/\d{8}-/),
  });
});

test("what a model or a plan says cannot drive the terminal, a shell or git", async () => {
  const title = "--amend $(touch pwned) `id` \u001b[2J\u001b]0;owned\u0007";
  const { coppice, path, subjects, root } = await setUp(planOf([feature("a", { title })]), {
    lead: [say("Done\u001b[31m\rgone")],
  });
  const outputs = [await coppice("run", "--plan", path, "--branch", "result"), await coppice("status")];
  for (const { stdout } of outputs) expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(subjects()[1]).toContain("--amend $(touch pwned) `id`");
  expect(existsSync(join(root, "pwned"))).toBe(false);
});

test("plan stops for a person, whose edits the run then follows", async () => {
  const { coppice, model, status, root } = await setUp(undefined, {
    initializer: [call("submit_plan", planOf([feature("a")]))],
  });
  writeFileSync(join(root, "spec.md"), "\ufeffAdd a.\r\nIt has a name.\r\n");
  const planned = await coppice("plan", "--spec", "spec.md");
  const { folder, state } = await status();
  expect([planned.code, state, model.to("worker").length]).toEqual([0, "planned", 0]);
  expect(planned.stdout).toContain(join(folder, "feature-list.json"));
  expect(model.shown("initializer")).toContain("<goal>\\nAdd a.\\nIt has a name.\\n</goal>");

  const edit = (features) => writeFileSync(join(folder, "feature-list.json"), JSON.stringify(planOf(features)));
  edit([feature("a", { dependsOn: ["c"] })]);
  expect(await coppice("resume")).toMatchObject({ code: 2, stderr: expect.stringContaining('unknown dependency "c"') });
  edit([feature("a", { description: "Mind the hedge." }), feature("b", { passes: true })]);
  writeFileSync(join(folder, "init.sh"), "mkdir -p vendor\r\necho edited > vendor/mark\r\n");
  expect((await coppice("run", "--spec", "spec.md")).code).toBe(0);
  expect(model.shown("worker", "a")).toContain("Mind the hedge.");
  expect(model.to("worker", "b")).toHaveLength(2);
  expect(model.to("initializer")).toHaveLength(1);
  expect(JSON.parse(readFileSync(join(folder, "feature-list.json"), "utf8")).init).toBe(
    "mkdir -p vendor\necho edited > vendor/mark",
  );
});

test("a plan file that has grown is built on by the same command", async () => {
  const { coppice, path, subjects } = await setUp();
  await coppice("run", "--plan", path, "--branch", "result");
  writeFileSync(path, JSON.stringify(planOf([feature("b")])));
  expect(await coppice("run", "--plan", path, "--branch", "result")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("a already landed"),
  });
  writeFileSync(
    path,
    `\ufeff${JSON.stringify(planOf([feature("a"), feature("b")]), null, 2).replaceAll("\n", "\r\n")}`,
  );
  expect((await coppice("run", "--plan", path, "--branch", "result")).code).toBe(0);
  expect(subjects()).toEqual(["start", "Add a", "Add b"]);
});

describe("bad input is refused before any spend, and leaves nothing behind", () => {
  async function expectRefusal({ model, root, sh }, result, cause) {
    expect(await result).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    expect(model.requests).toEqual([]);
    const runs = join(root, ".git/coppice/runs");
    expect(existsSync(runs) ? readdirSync(runs) : []).toEqual([]);
    expect(sh("git branch --list 'coppice*'; git worktree list | tail -n +2")).toBe("");
  }

  test.each([
    ["a cycle", planOf([feature("a", { dependsOn: ["b"] }), feature("b", { dependsOn: ["a"] })]), "cycle a -> b -> a"],
    ["a duplicate id", planOf([feature("a"), feature("A")]), 'duplicate id "A"'],
    ["an unknown dependency", planOf([feature("a", { dependsOn: ["z"] })]), 'unknown dependency "z"'],
    ["an id unfit for a ref", planOf([feature("a..b")]), "features[0].id: is unfit for a branch name"],
    ["a misspelt key", planOf([feature("a", { depends_on: [] })]), '"depends_on"'],
    ["no check", planOf([{ id: "a", title: "A" }]), "features[0].check: is missing"],
    ["no features", planOf([]), "at least one feature"],
    ["broken JSON", '{\n"test": "x",\n}', "not valid JSON on line 3"],
    ["UTF-16", Buffer.from("\ufeff{}", "utf16le"), "Save it as UTF-8"],
    ["a set-up that fails", planOf([feature("a")], { init: "echo no registry; false" }), "no registry"],
  ])("a plan with %s", async (_, plan, cause) => {
    const setting = await setUp(plan);
    await expectRefusal(setting, setting.coppice("run", "--plan", setting.path), cause);
  });

  test.each([
    [["--workers", "0"], "workers"],
    [["--workers", "many"], "must be a number"],
    [["--budget", "-1"], "budget"],
    [["--until", "7pm"], "24-hour clock"],
    [["--wrokers", "2"], "Did you mean --workers?"],
    [["a goal as well"], "exactly one of"],
    [["--branch", "main"], '"main" exists and is not this run\'s'],
    [["--branch", "main/next"], "beside main"],
    [["--branch", "two words"], "cannot be the name"],
  ])("the flags %j", async (flags, cause) => {
    const setting = await setUp();
    await expectRefusal(setting, setting.coppice("run", "--plan", setting.path, ...flags), cause);
  });

  test.each([
    ['{"Workers": 2}', '"Workers"'],
    ['{"budget": "ten"}', 'budget: Invalid input: expected number, received string (got "ten")'],
    ['{"sandbox": false}', '"sandbox"'],
    ['{"copy": [".env"]}', ".env, which is not a file"],
    ["workers: 2", "coppice.json is not valid JSON"],
  ])("the settings %s", async (text, cause) => {
    const setting = await setUp();
    writeFiles(setting.root, { "coppice.json": text });
    await expectRefusal(setting, setting.coppice("run", "--plan", setting.path), cause);
  });

  test("no repository, no credentials, or no server", async () => {
    const setting = await setUp();
    const { root, path, model } = setting;
    await expectRefusal(setting, cli(scratchFolder(), ["run", "goal"], { model }), "not in a git repository");
    for (const source of [["goal"], ["--plan", path]]) {
      await expectRefusal(
        setting,
        cli(root, ["run", ...source], { env: { ANTHROPIC_BASE_URL: model.url } }),
        "Set ANTHROPIC_API_KEY",
      );
    }
    await expectRefusal(
      setting,
      cli(root, ["run", "goal"], { env: { ANTHROPIC_API_KEY: "dummy" } }),
      "cannot be reached",
    );
    await expectRefusal(setting, cli(root, ["status"]), "no runs yet");
  });
});
