import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { loadTasks } from "../../evals/tasks/load.ts";
import { checkTasks, evaluate, mineTasks } from "../../index.ts";
import { hasSandbox, isolates } from "../support/environment.ts";
import { call } from "../support/model.ts";
import { build, feature, makeRepository, planOf, put } from "../support/project.ts";
import { HIDDEN, SOLVE, task, workshop } from "./workshop.ts";

test.each([
  [{ a: task({ gaol: "x" }) }, {}, /gaol.*spelling/],
  [{ a: task({ hidden: undefined }) }, {}, /needs hidden tests/],
  [{ a: task({ rules: [{ name: "x", forbid: "(" }] }) }, {}, /regular expression/],
  [{ a: task({ files: { "../x": "" } }) }, {}, /files/],
  [{ a: task({ family: "f", split: "dev" }), b: task({ family: "f", split: "held-out" }) }, {}, /both sides/],
  [{ a: task() }, { "tasks/b.yaml": "goal: [" }, /b\.yaml is not valid YAML/],
  [{ a: task() }, { "coppice.json": '{"playbook": "gone.md"}' }, /gone\.md/],
  [{ a: task({ hidden: { command: "sh suite.sh" } }) }, {}, /pass without any change/],
  [{ a: task({ solution: { files: { "src/task.js": "" } } }) }, {}, /solution does not pass/],
])("bad input is refused before any spend: %#", async (tasks, files, message) => {
  const { options, model } = await workshop({ tasks, files });
  await expect(evaluate(options)).rejects.toMatchObject({ name: "Refusal", message: expect.stringMatching(message) });
  expect(model.requests).toEqual([]);
});

test("variants stay on one side of the split", async () => {
  const tasks = Object.fromEntries([..."abcdefghijkl"].map((id, i) => [id, task({ family: `f${i % 6}` })]));
  const { cwd } = await workshop({
    tasks: { ...tasks, m: task({ family: "f0", split: "held-out" }), n: task({ family: "f1", split: "dev" }) },
  });
  expect(new Set((await loadTasks(join(cwd, "tasks"))).map(({ family, split }) => family + split)).size).toBe(6);
});

test("mined tasks fail before and pass after, and a trial sees neither the tests nor later history", async () => {
  const { root, sh } = makeRepository();
  sh(
    `${build("task")} && ${put("test/task.test.js", HIDDEN)} && git add -A && git commit -qm "Add a name" -m "Signed-off-by: A <a@b.c>"`,
  );
  sh("echo '// Tidy.' | tee -a src/area.js >> test/area.test.js && git commit -qam Tidy");
  sh("echo tulips >> src/beds.txt && git commit -qam 'No tests'");
  const mining = await mineTasks({ cwd: root, out: "tasks", test: "sh suite.sh", sandbox: hasSandbox });
  expect(mining).toMatchObject({
    looked: 4,
    tasks: [expect.any(String)],
    rejected: [{ problem: expect.stringContaining("without any change") }],
  });

  const look = `git log --all --oneline | wc -l; git cat-file --batch-all-objects --batch | grep -ac 'HIDDE[N]'; test -e ${root}/test && echo visible`;
  const { options, model } = await workshop({
    tasks: {},
    steps: () => [look, SOLVE],
    initializer: [call("submit_plan", planOf([feature("task")]))],
  });
  const result = await evaluate({ ...options, cwd: root, results: undefined });
  expect(result.overall.successes).toBe(1);
  expect(model.results("worker")[0]).toMatch(isolates ? /^1\n0\n\[exit/ : /1\n0\n/);
  expect(model.shown("initializer")).not.toContain("Signed-off-by");
  expect(sh("git status --porcelain; git for-each-ref --format='%(refname)'")).toBe("?? tasks/\nrefs/heads/main");
});

test("the starter tasks are sound", async () => {
  const tasks = fileURLToPath(new URL("../../examples/evals/tasks", import.meta.url));
  const checks = await checkTasks({ tasks, sandbox: hasSandbox, parallel: 3 });
  expect(checks.map(({ problem }) => problem)).toEqual(Array(20).fill(undefined));
  expect((await loadTasks(tasks)).filter(({ solution, giveUp }) => !solution && !giveUp)).toEqual([]);
});
