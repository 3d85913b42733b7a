import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { approveProposal, compareEvals, improve } from "../../index.ts";
import { call } from "../support/model.ts";
import { writeFiles } from "../support/project.ts";
import { MISS, SOLVE, task, workshop } from "./workshop.ts";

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

test("improve learns from development trials, measures on held-out ones, and writes only on approval", async () => {
  const isImproving = ({ body }) => body.tools.some(({ name }) => name === "submit_change");
  const { cwd, options, model, coppice } = await workshop({
    tasks: { seen: task({ split: "dev", goal: "SEEN" }), kept: task({ split: "held-out", goal: "KEPT" }) },
    steps: (text) => [text.includes("Mind the name") ? SOLVE : MISS],
    intercept: (asked) =>
      isImproving(asked)
        ? call("submit_change", { target: "playbook", text: "Mind the name.", why: "Names." })
        : undefined,
  });
  const found = await improve(options);
  expect(found).toMatchObject({ state: "proposed", diff: expect.stringContaining("+Mind the name.") });
  expect(found.comparison.tasks).toMatchObject([{ task: "kept", a: { successes: 0 }, b: { successes: 1 } }]);
  expect(found.comparison.warnings).toEqual([expect.stringContaining("too few trials")]);
  expect(
    model
      .to("lead")
      .filter(isImproving)
      .map(({ text }) => [text.includes("SEEN"), text.includes("KEPT")]),
  ).toEqual([[true, false]]);
  const asked = model.requests.length;
  expect((await improve(options)).folder).toBe(found.folder);
  expect(model.requests).toHaveLength(asked);
  expect(existsSync(join(cwd, "coppice.json"))).toBe(false);

  expect((await coppice("approve", found.folder)).code).toBe(0);
  const { playbook } = JSON.parse(readFileSync(join(cwd, "coppice.json"), "utf8"));
  expect(readFileSync(join(cwd, playbook), "utf8")).toBe("Mind the name.\n");
  writeFiles(cwd, { [playbook]: "My own words." });
  expect(() => approveProposal(found.folder)).toThrow(/has changed since/);
});
