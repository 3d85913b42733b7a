import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readPlanFile } from "../../../project/task-files/index.ts";
import { Refusal } from "../../../protocols/errors.ts";
import { featureSchema, graphProblems } from "../../../protocols/plan/plan.ts";
import { MAX_TASKS } from "../../../protocols/plan/tasks.ts";
import { scratchFolder } from "../../support/environment.ts";

const folder = scratchFolder();
function write(name, content) {
  writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  return join(folder, name);
}
const read = (name, content, tag = "") => readPlanFile(write(name, content) + tag).tasks;
const graph = ({ tasks }) => tasks.map(({ id, dependsOn }) => [id, ...dependsOn].join(" "));
const titles = ({ tasks }) => tasks.map(({ title }) => title);

test("a plan comes back unvalidated, from JSON or YAML", () => {
  expect(readPlanFile(write("plan.json", { test: 1 }))).toEqual({ plan: { test: 1 } });
  expect(readPlanFile(write("plan.YML", "features: [check: x]"))).toEqual({ plan: { features: [{ check: "x" }] } });
  expect(read("other.json", { features: [{ description: "Log in" }] }).tasks[0].title).toBe("Log in");
});

test("a bare array gets ids and short titles, and loses no text", () => {
  const long = `${"word ".repeat(40)}end`;
  const steps = Array.from({ length: 201 }, (_, i) => `step ${i}`);
  const { tasks } = read("list.json", [
    { category: "style", description: "Show a lamp", steps: ["Look"], passes: true },
    { description: long, steps, passes: false },
  ]);
  const lamp = { title: "Show a lamp", description: "category: style", steps: ["Look"], markedDone: true };
  expect(tasks[0]).toEqual({ id: "f001", dependsOn: [], ...lamp });
  expect(tasks[1]).toMatchObject({ id: "f002", description: `${long}\n\nstep 200`, steps: steps.slice(0, 200) });
  expect(tasks[1].title).toHaveLength(100);
});

test("Ralph's stories are ordered by priority", () => {
  const file = read("prd.json", {
    description: "A shop",
    branchName: "shop",
    userStories: [
      { id: "US-1", title: "Unranked" },
      { id: "US-2", title: "Pay", priority: 10 },
      { id: "US 3", title: "Cart", priority: 2, acceptanceCriteria: ["Adds up"], notes: "In cents" },
    ],
  });
  expect(graph(file)).toEqual(["f001", "US-2", "US-1"]);
  expect(file.tasks[0]).toMatchObject({ steps: ["Adds up"], description: "notes: In cents" });
  expect(file).toMatchObject({
    context: "description: A shop",
    notices: [expect.stringContaining('"US 3" is now f001')],
  });
});

test("Ralphy's groups run in turn, and a task outside them runs alone", () => {
  const groups = (...all) => ({ tasks: all.map((parallel_group) => ({ title: "Do", parallel_group })) });
  const expected = ["f001", "f003", "f002 f001 f003", "f004 f002", "f005 f004", "f006 f005"];
  expect(graph(read("t.json", groups(2, 1, 2, 0, 0, undefined)))).toEqual(expected);
  expect(graph(read("t.json", groups(0, undefined)))).toEqual(["f001", "f002"]);
  const file = read("t.yaml", "tasks:\n- title: One\n  completed: yes\n- name: Two\n  depends_on: One");
  expect(file.tasks).toMatchObject([{ markedDone: true }, { title: "Two", dependsOn: ["f001"], markedDone: false }]);
});

test("Task Master's subtasks become steps, and dependencies pass through what is left out", () => {
  const subtasks = [
    { id: 1, title: "Table", description: "Two columns" },
    { id: 2, title: "No", status: "cancelled" },
  ];
  const file = read("tasks.json", {
    tasks: [
      { id: 1, title: "Store", description: "Rows", details: "SQL", testStrategy: "Query", status: "done", subtasks },
      { id: "2", title: "Cache", status: "deferred", dependencies: ["1.1"] },
      { id: 3, title: "Page", dependencies: [2, 3.1] },
    ],
  });
  expect(graph(file)).toEqual(["1", "3 1"]);
  expect(file.tasks[0]).toMatchObject({
    description: "Rows\n\ndetails: SQL\n\ntestStrategy: Query",
    steps: ["Table\n\nTwo columns"],
    markedDone: true,
  });
  expect(file.notices).toEqual(["Left out as cancelled or deferred: 1.2, 2."]);
});

test("the tag is the one named, master, or the only one with tasks", () => {
  const [a, b] = ["A", "B"].map((title) => ({ tasks: [{ id: 1, title }] }));
  expect(read("t.json", { next: b, master: a })).toMatchObject({
    tasks: [{ title: "A" }],
    notices: [expect.stringContaining("#next")],
  });
  expect(titles(read("t.json", { master: a, next: b }, "#next"))).toEqual(["B"]);
  expect(titles(read("t.json", { master: { tasks: [] }, features: b }))).toEqual(["B"]);
  expect(titles(read("t.json#next", a))).toEqual(["A"]);
  expect(() => read("u.json", { a, b })).toThrow(/only under a, b.*u\.json#a/);
  expect(() => read("u.json", { master: a }, "#typo")).toThrow(/"typo", only under master/);
  expect(() => read("u.json", a, "#next")).toThrow(/no Task Master tags/);
});

test("plain Markdown has tasks, their steps and context", () => {
  const file = read(
    "PRD.MD",
    "# Shop\n\nSell tea.\n\n```\n- [ ] Example\n```\n\n## Cart\n\n- [X] Add\n  In cents.\n  - [ ] Round\n  - Sum\n- Later\n  1. [~] Pay\n\nEnd\n\n    - [ ] Indented",
  );
  expect(file.tasks).toMatchObject([
    { id: "f001", title: "Add", description: "In cents.\n\nSection: Cart", steps: ["Round", "Sum"], markedDone: true },
    { id: "f002", title: "Pay", markedDone: false },
  ]);
  expect(file.context).toMatch(/Sell tea.*Example.*Later/s);
  expect(file.context).not.toMatch(/Round|Pay/);
  expect(file.notices).toEqual([expect.stringContaining("- [ ] Indented")]);
});

test("a loosely typed box is still a task", () => {
  const file = read("loose.md", "- [ ] A\n-[x] B\n-\u00a0[\u00a0]\u00a0C\n[#] D\n- [] E\n- [x](link)\n- [P] is a mark");
  expect(titles(file)).toEqual(["A", "B", "C", "D", "E"]);
});

test("Spec Kit's phases, [P] marks and stated dependencies make a small graph", () => {
  const file = read(
    "tasks.md",
    `## Phase 1
- [x] T001 Start
- [ ] **T002** [P] Lint
- [ ] T003 [P] Format
## Phase 2
- [ ] T004 [P] [US1] Model
### More
- [ ] T005 [P] View (depends on T001, T004)
- [ ] T006 [P] Style
- [ ] T007 Join
  - [ ] T008 Nested
## Notes
- T006 depends on T003-T004
- [ ] Reviewed`,
  );
  expect(graph(file)).toEqual([
    "T001",
    "T002 T001",
    "T003 T001",
    "T004 T002 T003",
    "T005 T004",
    "T006 T004",
    "T007 T005 T006",
    "T008 T007",
  ]);
  expect(titles(file).slice(0, 4)).toEqual(["Start", "Lint", "Format", "[US1] Model"]);
  expect(file.notices).toEqual([expect.stringContaining("1 checklist item")]);
});

const task = (id, ...dependencies) => ({ id, title: "Do", dependencies });
test.each([
  ["x.json", { name: "x" }, /known shape.*userStories.*--spec/],
  ["x.yaml", "a: [", /not valid YAML.*line 1/],
  ["x.md", "Only prose", /no tasks/],
  ["x.md", "### T001 Start\n- [ ] Reviewed", /headings or a table/],
  ["x.md", "- [ ] T001 Start, depends on T009", /unknown dependency "T009"/],
  ["x.json", [{ passes: true }], /\[0\]: needs a "title"/],
  ["x.json", [{ title: "Do", status: "cancelled" }], /no tasks.*cancelled/],
  ["x.json", Array(MAX_TASKS + 1).fill("Do"), /501 tasks.*Split/],
  ["x.json", [task("a"), task("A")], /duplicate id "A"/],
  ["x.json", [task(1, 2), task(2, 1)], /cycle 1 -> 2 -> 1/],
])("refusal %#", (name, content, message) => {
  expect(() => read(name, content)).toThrow(Refusal);
  expect(() => read(name, content)).toThrow(message);
});

test("whatever the text, every task comes out fit to be a feature", () => {
  const text = fc.string({ unit: "binary", maxLength: 150, size: "max" });
  const entry = fc.record({
    id: fc.oneof(fc.constantFrom("", "f001", "lead", "a..b"), fc.string()),
    title: text.filter((title) => title.trim() !== ""),
    steps: fc.array(text),
    parallel_group: fc.nat(3),
  });
  const entries = fc.uniqueArray(entry, { minLength: 1, selector: ({ id }) => id.trim().toLowerCase() });
  const property = fc.property(entries, (given) => {
    const { tasks } = read("any.json", { tasks: given });
    expect(tasks).toHaveLength(given.length);
    expect(
      graphProblems(tasks.map(({ markedDone, ...rest }) => featureSchema.parse({ ...rest, check: "true" }))),
    ).toEqual([]);
    for (const { title } of tasks) expect(title).toMatch(/^.{1,100}$/);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
