import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { estimateTokens } from "../../../protocols/transcript.ts";
import { apiError, call, say, turnOf } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, feature } from "../../support/project.ts";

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

test("a worker is warned near its last turn and stopped after it, until the cap is raised", async () => {
  const steps = [...Array.from({ length: 9 }, (_, i) => `echo step ${"x".repeat(i)}`), build("a")];
  const first = await night({ workers: { a: [steps] }, options: { featureTurns: 8 } });
  expect(first.of.a.failure).toMatchObject({ kind: "limit", summary: expect.stringContaining("8 turns") });
  expect(first.model.to("worker").map(({ text }) => text.includes("5 turns left"))).toEqual([
    false,
    false,
    false,
    true,
    true,
    true,
    true,
    true,
  ]);
  expect((await first.again()).model.to("worker")).toHaveLength(8);
  expect((await first.again({ featureTurns: 20 })).of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
});

test("an agent that repeats itself is warned and then stopped", async () => {
  const { of, model } = await night({
    workers: { a: [Array.from({ length: 100 }, (_, i) => (i % 2 ? "date +%N" : "ls"))] },
    options: { attempts: 1 },
  });
  expect(of.a.failure.kind).toBe("stuck");
  expect(model.to("worker").length).toBeLessThan(14);
  expect(model.shown("worker")).toContain("You are repeating");
});

test("the same command with changing results is progress", async () => {
  const countDown = 'echo >> $TMPDIR/n; echo "$(wc -l < $TMPDIR/n) jobs done"';
  const { of } = await night({ workers: { a: [[...Array(12).fill(countDown), build("a")]] } });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
});

describe("a long conversation", () => {
  const WINDOW = 20_000;
  const LOOKS = 16;

  /** Counts its own steps, because compaction shortens the history. */
  function longNight({ intercept = undefined, ...rest } = {}) {
    let step = 0;
    const next = () =>
      ++step <= LOOKS ? `seq -f 'look ${step}, line %g of a log' 200` : step === LOOKS + 1 ? build("a") : say("Done.");
    return night({
      features: [feature("a", { description: "Keep the NAME exact." })],
      options: { contextTokens: WINDOW },
      intercept: (asked) => intercept?.(asked) ?? (asked.role === "worker" ? next() : undefined),
      ...rest,
    });
  }
  const sizes = (model) => model.to("worker").map(({ body }) => estimateTokens(body));

  test("is compacted near half of the window, on the worker's own prefix, and stays whole on disk", async () => {
    const { states, model, status } = await longNight();
    expect(states.a).toBe("passed");
    expect(Math.max(...sizes(model))).toBeLessThan(WINDOW * 0.5);
    const [summarizer] = model.to("summarizer", "a");
    expect(estimateTokens(summarizer.body)).toBeGreaterThan(WINDOW * 0.4);
    const { system, tools } = model.to("worker")[0].body;
    expect(summarizer.body).toMatchObject({ system, tools });
    const after = model.requests[model.requests.indexOf(summarizer) + 1];
    const transcript = join(status.folder, "agents/a/transcript.jsonl");
    for (const kept of ["Keep the NAME exact.", "The hand-off.", transcript, "line 200 of a log"])
      expect(after.text).toContain(kept);
    expect(after.text).not.toContain("look 1, line 1 ");
    expect(readFileSync(transcript, "utf8").split("look 1, line 1 ")).toHaveLength(2);
  });

  test("falls back to recent turns when the summary fails", async () => {
    const { states, model } = await longNight({
      intercept: ({ role }) => (role === "summarizer" ? call("bash", { command: "ls" }) : undefined),
    });
    expect(states.a).toBe("passed");
    expect(Math.max(...sizes(model))).toBeLessThan(WINDOW * 0.5);
    expect(model.shown("worker")).toMatch(/Keep the NAME exact.*Older turns were dropped/);
  });

  test("recovers when the prompt is too long, and never sends a rejected request again", async () => {
    const rejected = [];
    const intercept = (asked) => {
      if (estimateTokens(asked.body) < 6000) return undefined;
      rejected.push(JSON.stringify(asked.body));
      return apiError(asked, 400, "invalid_request_error", "prompt is too long") ?? "handled";
    };
    const { of } = await longNight({ intercept });
    expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
    expect(rejected.length).toBeGreaterThan(1);
    expect(new Set(rejected).size).toBe(rejected.length);
  });
});

test("thinking is sent back as it came, and dropped if the API will not take it", async () => {
  const thinking = { type: "thinking", thinking: "", signature: "signed" };
  const thoughtful = (command) => ({ content: [thinking, ...call("bash", { command }).content] });
  const intercept = (asked) =>
    asked.role === "worker" && turnOf(asked) === 2 && JSON.stringify(asked.body).includes("signed")
      ? (apiError(asked, 400, "invalid_request_error", "Invalid signature in thinking block") ?? "handled")
      : undefined;
  const { states, model } = await night({
    workers: { a: [[thoughtful("echo first"), thoughtful(build("a"))]] },
    intercept,
  });
  expect(states.a).toBe("passed");
  expect(model.to("worker")[1].body.messages[1].content[0]).toEqual(thinking);
  expect(model.shown("worker")).toContain("echo first");
});
