import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../support/model.ts";
import { modelFor } from "../../support/night.ts";
import { build, cli, feature, makeRepository, planOf } from "../../support/project.ts";

/** A run from `args` that has used up its budget on its first request. */
async function pausedRun(args, text = "") {
  const { root, sh } = makeRepository();
  const write = (content) => writeFileSync(join(root, "goal.md"), content);
  write(text);
  const model = await modelFor({
    initializer: [call("submit_plan", planOf([feature("a")]))],
    workers: { a: [[build("a")]] },
  });
  const coppice = (...words) => cli(root, words, { model });
  const start = (...words) => coppice("run", ...words, "--budget", "0.0001");
  expect((await start(...args)).code).toBe(3);
  const { run, branch } = JSON.parse((await coppice("status", "--json")).stdout);
  return { coppice, start, write, model, run, branch, sh };
}

test.each([
  ["spec", ["--spec", "goal.md"], ["--spec", "./goal.md"]],
  ["spec, with the same branch", ["--spec", "goal.md", "--branch", "b"], ["--spec", "goal.md", "--branch", "b"]],
  ["task file", ["--plan", "goal.md"], ["--plan", "goal.md"]],
  ["goal", ["Add a to teh garden, by the wal"], ["Add a to the garden, by the wall"]],
])("a changed %s is refused before any spend, with the way to go on and to start afresh", async (_, before, after) => {
  const { start, write, model, run } = await pausedRun(before, "- [ ] Add a to teh garden\n");
  write("- [ ] Something else altogether\n");
  const paid = model.requests.length;
  const { code, stderr } = await start(...after);
  expect([code, model.requests.length]).toEqual([2, paid]);
  expect(stderr).toContain(`coppice resume --run ${run}\n`);

  const afresh = await start(...after, "--branch", stderr.match(/--branch (\S+)/)[1]);
  expect([afresh.code, model.requests.length]).toEqual([3, paid + 1]);
  expect(afresh.stdout).toContain(`coppice resume --run ${run}\n`);
});

test("another goal starts at once and names the unfinished run, until that has finished or lost its branch", async () => {
  const { coppice, start, run, sh } = await pausedRun(["Add CSV export"]);
  const other = await start("Add CSV import");
  expect(other.code).toBe(3);
  expect(other.stdout).toMatch(new RegExp(`The run ${run}, "Add CSV export", is paused \\(0 of 1.*spent\\)`));
  sh(`git branch -D ${other.stdout.match(/to the branch (\S+)\./)[1]}`);
  expect((await coppice("resume", "--run", run, "--budget", "10")).code).toBe(0);
  const third = await start("Add CSV exports");
  expect([third.code, third.stdout.includes("resume --run")]).toEqual([3, false]);
});
