import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compareEvals } from "../../index.ts";
import { call } from "../support/model.ts";
import { SOLVE, task, workshop } from "./workshop.ts";

test("the command finds a planted regression, and none between equal configurations", async () => {
  const { cwd, coppice, flags, model } = await workshop({
    tasks: { one: task(), two: task({ goal: "Give it a name" }) },
    files: { "a.json": "{}", "same.json": "{}", "b.json": '{"playbook": "b.md", "attempts": 1}', "b.md": "HURRY" },
    steps: (text) => [text.includes("HURRY") ? call("give_up", { reason: "No time." }) : SOLVE],
  });
  const compare = (b, ...more) => coppice("compare", "a.json", b, "--tasks", "tasks", ...flags, ...more);
  const planted = await compare("b.json", "--varying", "playbook", "--report", "report.html");
  expect(planted.code).toBe(1);
  expect(planted.stdout).toMatch(
    /b against a: regression.*More differs than playbook: attempts.*got worse.*one +3\/3 +0\/3/s,
  );
  expect(readFileSync(join(cwd, "report.html"), "utf8")).toContain("<svg");

  const before = model.to("worker").length;
  const equal = await compare("same.json", "--json");
  const { a, b, ...found } = JSON.parse(equal.stdout);
  expect(equal.code).toBe(0);
  expect(found).toMatchObject({ verdict: "no difference found", worse: [], changes: [], warnings: [] });
  // Only the new side's six trials ran, of two requests each.
  expect(model.to("worker").length - before).toBe(12);
  expect((await compareEvals({ a: a.folder, b: b.folder })).differences.success.value).toBe(0);
  expect((await compare("a.json")).code).toBe(2);
});
