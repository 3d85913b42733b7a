import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { estimateTokens } from "../../../protocols/transcript.ts";
import { apiError, call, say, turnOf } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, feature } from "../../support/project.ts";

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
