import { expect, test } from "vitest";
import { night } from "../../../support/night.ts";
import { FILES, feature, put } from "../../../support/project.ts";

test("a task that is marked done still gets a worker if its check runs no test", async () => {
  const { states } = await night({
    files: { ...FILES, "test/later.test.js": 'require("node:test").skip("later", () => {});\n' },
    features: [feature("a", { kind: "chore", markedDone: true, check: "node --test test/later.test.js" })],
    workers: { a: [[put("src/a.js", "1")]] },
  });
  expect(states).toEqual({ a: "passed" });
});
