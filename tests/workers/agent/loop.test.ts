import { describe, expect, test } from "vitest";
import { call, say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build } from "../../support/project.ts";

const stopping = (reply, stop) => ({ ...reply, stop });

describe("stop reasons", () => {
  test.each([
    ["max_tokens", "cut off"],
    ["model_context_window_exceeded", "cut off"],
    ["schema_enforcement_failed", "did not match its schema"],
  ])("after %s no tool runs, and the model is told", async (stop, told) => {
    const { states, model, sh } = await night({
      workers: { a: [[stopping(call("bash", { command: "touch ran" }), stop), build("a")]] },
    });
    expect(states.a).toBe("passed");
    expect(model.results("worker")[0]).toContain(told);
    expect(sh("git ls-tree --name-only result")).not.toContain("ran");
  });

  test("text that was cut off or paused is not a claim of being done", async () => {
    const { of } = await night({
      workers: { a: [[stopping(say("I will"), "max_tokens"), stopping(say(" "), "pause_turn"), build("a")]] },
    });
    expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
  });

  test("a refusal fails that feature alone, and is not asked again", async () => {
    const { states, model } = await night({ workers: { a: [[{ content: [], stop: "refusal" }]], b: [[build("b")]] } });
    expect(states).toEqual({ a: "failed", b: "passed" });
    expect(model.to("worker", "a")).toHaveLength(1);
  });

  test("several calls in one reply are all answered, in order", async () => {
    const both = {
      content: [...call("bash", { command: "echo one" }).content, ...call("bash", { command: "echo two" }).content],
    };
    const { model } = await night({ workers: { a: [[both, build("a")]] } });
    expect(model.results("worker").slice(0, 2)).toEqual(["one", "two"]);
  });
});
