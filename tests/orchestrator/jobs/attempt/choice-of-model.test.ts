import { expect, test } from "vitest";
import { resolveSettings } from "../../../../protocols/settings/settings.ts";
import { night } from "../../../support/night.ts";
import { BREAK_AREA, build, feature, MEND_AREA } from "../../../support/project.ts";

test("an easy feature starts on the cheaper model, and each failed attempt moves a feature up", async () => {
  const failsTwice = (id) => [[build(id), BREAK_AREA], ["touch again"], [MEND_AREA]];
  const { model } = await night({
    features: [feature("a", { difficulty: "easy" }), feature("b"), feature("c", { model: "claude-haiku-4-5" })],
    workers: { a: failsTwice("a"), b: failsTwice("b"), c: failsTwice("c") },
  });
  const used = (id) => [...new Set(model.to("worker", id).map(({ body }) => body.model))];
  expect(["a", "b", "c"].map(used)).toEqual([
    ["claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-5"],
    ["claude-sonnet-5-5", "claude-opus-5-5"],
    ["claude-haiku-4-5"],
  ]);
});

test("a worker that the user chose is never swapped for a default model", () => {
  const { models } = resolveSettings({ models: { worker: "local:x", reviewer: "r" } });
  expect(models).toMatchObject({ easy: "local:x", strong: "local:x", explorer: "local:x", lead: "claude-opus-5-5" });
  expect(resolveSettings({ models: { reviewer: "r" } }, { agent: "codex" }).models).toMatchObject({
    worker: "agent:codex",
    lead: "agent:codex",
    reviewer: "r",
  });
});
