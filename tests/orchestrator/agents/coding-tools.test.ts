import { expect, test } from "vitest";
import { call, say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build } from "../../support/project.ts";

test("the explorer starts afresh, can only look, and returns only its conclusion", async () => {
  const { model, journal } = await night({
    workers: { a: [[`${build("a")}; echo private`, call("explore", { question: "What is in a.js?" })]] },
    explorer: [call("read", { path: "src/a.js" }), call("explore", { question: "Again?" }), say("It has a name.")],
  });
  const [first] = model.to("explorer", "a");
  expect(first.body.tools.map(({ name }) => name)).toEqual(["read", "search"]);
  expect(first.text).not.toContain("private");
  expect(model.results("explorer")).toEqual(['exports.name = "a";', expect.stringContaining("unknown_tool")]);
  expect(model.results("worker")[1]).toBe("It has a name.");
  expect(journal.filter(({ type, role }) => type === "spent" && role === "explorer")).toHaveLength(3);
});
