import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { approveProposal, improve } from "../../index.ts";
import { call } from "../support/model.ts";
import { writeFiles } from "../support/project.ts";
import { MISS, SOLVE, task, workshop } from "./workshop.ts";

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
