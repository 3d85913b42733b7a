import { expect, test } from "vitest";
import { withChecks } from "../../../workers/roles/initializer-tasks.ts";
import { call } from "../../support/model.ts";
import { modelFor } from "../../support/night.ts";
import { build, cli, makeRepository, put, testCase, writeFiles } from "../../support/project.ts";

const TASKS = `# The garden

## Phase 1
- [x] T001 Compute areas
- [x] T002 Keep a list of beds
- [x] T003 Add a

## Phase 2
- [ ] T004 Write a failing test for b
- [ ] T005 Add b
`;
const checks = [
  { id: "T005", check: "node test/b.test.js" },
  { id: "T001", check: "node test/area.test.js" },
  { id: "T002", check: "node test/beds.test.js" },
  { id: "T003", check: "node test/a.test.js" },
];
const BEDS = testCase("beds", 'assert.match(require("node:fs").readFileSync("src/beds.txt", "utf8"), /roses/);');

test("a task file keeps its words and order, gains checks, and has its done marks verified", async () => {
  const { root, subjects } = makeRepository();
  writeFiles(root, { "tasks.md": TASKS });
  const submit = (features) => call("submit_plan", { test: "sh suite.sh", features });
  const model = await modelFor({
    initializer: [submit(checks), submit([...checks, { id: "T004", foldInto: "T005" }])],
    workers: { T002: [[put("test/beds.test.js", BEDS)]], T003: [[build("a")]], T005: [[build("b")]] },
  });
  const args = ["run", "--plan", "tasks.md", "--branch", "result"];
  expect(await cli(root, args, { model })).toMatchObject({ code: 0, stderr: "" });

  expect(model.results("initializer")[0]).toMatch(/neither a check nor a foldInto.*T004/);
  const { features } = JSON.parse((await cli(root, ["status", "--json"])).stdout);
  expect(features.map(({ id, state, dependsOn }) => [id, state, dependsOn])).toEqual([
    ["T001", "satisfied", []],
    ["T002", "satisfied", ["T001"]],
    ["T003", "passed", ["T002"]],
    ["T005", "passed", ["T003"]],
  ]);
  expect(model.to("worker", "T001")).toEqual([]);
  expect(model.shown("worker", "T005")).toContain("It includes T004: Write a failing test for b");
  expect(subjects()).toEqual(["start", "Keep a list of beds", "Add a", "Add b"]);

  const asked = model.requests.length;
  expect((await cli(root, args, { model })).code).toBe(0);
  expect(model.requests).toHaveLength(asked);
});

test("a folded task hands its dependencies to its host, unless that would make a cycle", () => {
  const fold = (graph, from, into) => {
    const tasks = Object.entries(graph).map(([id, dependsOn]) => ({
      id,
      title: id,
      description: "",
      steps: [],
      dependsOn,
      markedDone: id !== from,
    }));
    const features = withChecks(
      tasks,
      tasks.map(({ id }) => ({ id, dependsOn: [], ...(id === from ? { foldInto: into } : { check: "true" }) })),
    );
    expect(features.filter(({ markedDone }) => !markedDone).map(({ id }) => id)).toEqual([into]);
    return Object.fromEntries(features.map(({ id, dependsOn }) => [id, dependsOn]));
  };
  expect(fold({ db: [], types: ["db"], api: [], ui: ["types"] }, "types", "api")).toEqual({
    db: [],
    api: ["db"],
    ui: ["api"],
  });
  expect(fold({ db: [], tests: ["db"], model: ["tests"], api: ["model"] }, "tests", "api")).toEqual({
    db: [],
    model: ["db"],
    api: ["model", "db"],
  });
});
