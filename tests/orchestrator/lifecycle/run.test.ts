import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import {
  BREAK_AREA,
  build,
  FILES,
  feature,
  KEEP_BOTH,
  MEND_AREA,
  makeRepository,
  planOf,
  put,
} from "../../support/project.ts";

test("a plan becomes a linear branch with one commit a feature, and evidence for each", async () => {
  const { states, of, subjects, sh, status } = await night({
    features: [feature("b", { dependsOn: ["a"] }), feature("a")],
  });
  expect(states).toEqual({ a: "passed", b: "passed" });
  expect(subjects()).toEqual(["start", "Add a", "Add b"]);
  expect(sh("git diff --name-only main result").split("\n")).toEqual([
    "src/a.js",
    "src/b.js",
    "test/a.test.js",
    "test/b.test.js",
  ]);
  expect(of.b.evidence).toMatchObject({
    commit: sh("git rev-parse result"),
    before: "failed_to_load",
    check: { exitCode: 0, tests: { passed: 1 } },
    steps: [{ step: "suite", exitCode: 0, tests: { passed: 3, failed: 0 } }],
  });
  expect(readFileSync(join(status.folder, of.b.evidence.steps[0].log), "utf8")).toContain("b has a name");
  expect(sh("git worktree list").split("\n")).toHaveLength(1);
});

test("a goal goes through the initializer, whose plan comes back until it works", async () => {
  const submit = (features, more) => call("submit_plan", planOf(features, more));
  const { states, model, status } = await night({
    features: [feature("a")],
    options: { goal: "Add a" },
    initializer: [
      "echo exploring > litter.txt",
      submit([feature("a", { dependsOn: ["a"] })]),
      submit([feature("a")], { init: "echo no such registry; false" }),
      submit([feature("a")], { test: "exit 1" }),
      submit([feature("a")], { init: "mkdir -p vendor", notes: "Modules live in src." }),
    ],
  });
  expect(states).toEqual({ a: "passed" });
  expect(model.results("initializer").slice(1)).toEqual([
    expect.stringContaining("dependency cycle a -> a"),
    expect.stringContaining("no such registry"),
    expect.stringContaining("names no test that failed"),
  ]);
  expect(model.shown("worker")).toContain("Modules live in src.");
  const read = (name) => readFileSync(join(status.folder, name), "utf8");
  expect(read("init.sh")).toBe("mkdir -p vendor\n");
  expect(JSON.parse(read("feature-list.json")).features).toMatchObject([{ id: "a", passes: true }]);
  expect(read("claude-progress.txt")).toContain("[passed] a: Add a");
});

test("in an empty repository the scaffold is the first commit, and the checkout stays empty", async () => {
  const scaffold = Object.entries(FILES)
    .map(([path, text]) => put(path, text))
    .join(" && ");
  const { states, subjects, sh, root } = await night({
    repository: makeRepository({ files: null }),
    features: [feature("a")],
    options: { goal: "Start a garden" },
    initializer: [scaffold, call("submit_plan", planOf([feature("a")]))],
  });
  expect(states).toEqual({ a: "passed" });
  expect(subjects()).toEqual(["Set up the project and its tests", "Add a"]);
  expect(sh("git status --porcelain --branch")).toBe("## No commits yet on main");
  expect(existsSync(join(root, "src"))).toBe(false);
});

test("a failure goes back to the same conversation with its output", async () => {
  const { of, model } = await night({ workers: { a: [[build("a"), BREAK_AREA], [MEND_AREA]] } });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 1 });
  expect(model.shown("worker")).toMatch(/Finished a.*The suite fails: test\/area.test.js > area multiplies.*5 == 6/);
});

test("a conflict is repaired by its worker, and uses no attempt", async () => {
  const plant = (id) => [[build(id), `echo ${id} >> src/beds.txt`], [KEEP_BOTH]];
  const { status, sh, model } = await night({
    workers: { a: plant("a"), b: plant("b"), c: plant("c") },
    options: { attempts: 1 },
  });
  expect(status.features.map(({ passes }) => passes)).toEqual([true, true, true]);
  expect(status.features.map(({ conflicts }) => conflicts).sort()).toEqual([0, 1, 1]);
  expect(sh("git show result:src/beds.txt").split("\n").sort()).toEqual(["a", "b", "c", "roses"]);
  expect(model.requests.some(({ text }) => text.includes("conflicts with other work in: src/beds.txt"))).toBe(true);
});

test("what depends on a failed feature is blocked, the rest lands, and the failed work is on a branch", async () => {
  const { states, of, subjects, sh } = await night({
    features: [
      feature("bad"),
      feature("child", { dependsOn: ["bad"] }),
      feature("grandchild", { dependsOn: ["child"] }),
      feature("good"),
    ],
    workers: { bad: [[build("bad"), BREAK_AREA]] },
    options: { attempts: 1 },
  });
  expect(states).toEqual({ bad: "failed", child: "blocked", grandchild: "blocked", good: "passed" });
  expect(subjects()).toEqual(["start", "Add good"]);
  expect(sh(`git show ${of.bad.branch}:src/area.js`)).toContain("width + depth");
});

test("a dependant that started on a candidate which then fails goes on once that is mended", async () => {
  const { states, subjects, of } = await night({
    features: [feature("base"), feature("child", { dependsOn: ["base"] })],
    workers: { base: [[build("base"), BREAK_AREA], [MEND_AREA]] },
  });
  expect(states).toEqual({ base: "passed", child: "passed" });
  expect(of.child.failedAttempts).toBe(0);
  expect(subjects()).toEqual(["start", "Add base", "Add child"]);
});

test("the reviewer sees the diff but not the summary, and an unchanged diff is not reviewed again", async () => {
  const { of, model } = await night({
    features: [feature("a")],
    reviewer: [
      call("read", { path: "src/a.js" }),
      call("submit_review", { approve: false, findings: ["Document the name"] }),
    ],
  });
  expect(of.a).toMatchObject({ state: "failed", failedAttempts: 3, failure: { kind: "review" } });
  expect(model.to("reviewer")).toHaveLength(2);
  expect(model.results("reviewer")).toEqual(['exports.name = "a";']);
  expect(model.shown("reviewer")).toContain("+exports.name");
  expect(model.shown("reviewer")).not.toContain("Finished a");
  expect(model.shown("worker")).toContain("Document the name");
});

test("a reviewer that never gives a verdict lets nothing land", async () => {
  const { of } = await night({
    features: [feature("a")],
    reviewer: [say("Fine."), say("Fine."), say("Fine.")],
    options: { attempts: 1 },
  });
  expect(of.a.failure.summary).toContain("gave no verdict");
});

test("the project's AGENTS.md is the second layer of every worker's shared system prompt", async () => {
  const { model } = await night({
    files: { ...FILES, "AGENTS.md": "Indent with tabs.\r\n" },
    features: [feature("a"), feature("b")],
  });
  const [a, b] = ["a", "b"].map((id) => model.to("worker", id)[0].body);
  expect(a.system[1].text).toContain("Indent with tabs.");
  expect(a.system.at(-1).cache_control).toEqual({ type: "ephemeral" });
  expect([a.system, a.tools]).toEqual([b.system, b.tools]);
});

test("the user's checkout, index, stash and config are as they were", async () => {
  const repository = makeRepository();
  repository.sh(
    "echo old >> src/beds.txt; git stash -q; echo staged >> src/beds.txt; git add -A; echo more >> src/beds.txt; echo x > draft",
  );
  const look = () =>
    repository.sh("git status --porcelain --branch; git diff; git diff --cached; git stash list; cat .git/config");
  const before = look();
  const { journal, sh } = await night({ repository, features: [feature("a")] });
  expect(look()).toBe(before);
  expect(sh("git show result:src/beds.txt")).toBe("roses");
  expect(journal.map(({ text }) => text)).toContain("Uncommitted work is left out of the run: src/beds.txt, draft.");
});
