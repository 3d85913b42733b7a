import { expect, test } from "vitest";
import { call, say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, feature } from "../../support/project.ts";

test("the task list survives two compactions", async () => {
  let step = 0;
  const next = () => {
    if (++step === 1) return call("task_list", { done: ["Dig"], doing: "Sow", next: ["Water"] });
    return step < 16 ? `seq -f 'look ${step}, line %g of a log' 200` : step === 16 ? build("a") : say("Done.");
  };
  const intercept = ({ role }) => (role === "worker" ? next() : undefined);
  const { model } = await night({ features: [feature("a")], options: { contextTokens: 20_000 }, intercept });
  expect(model.to("summarizer").length).toBeGreaterThan(1);
  expect(model.shown("worker")).toContain("- [x] Dig\\n- [in progress] Sow\\n- [ ] Water");
});
