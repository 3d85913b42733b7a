import { expect, onTestFinished, test, vi } from "vitest";
import { priceOf } from "../../../workers/models/prices.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, feature } from "../../support/project.ts";

const PRICED = { model: "house-model", prices: { "house-model": { input: 1, output: 0 } } };
const dollarStep = (command) => ({ ...call("bash", { command }), usage: { input: 0, cacheWrite: 0, output: 1 } });
const A_DOLLAR_A_STEP = { model: "house-model", prices: { "house-model": { input: 0, output: 1e6 } } };
// A reply that reports no usage at all is charged by estimate.
const FREE = { input: 1 };
const free = (asked) =>
  asked.role === "worker"
    ? undefined
    : { ...(asked.role === "reviewer" ? call("submit_review", { approve: true }) : { content: [] }), usage: FREE };
const costly = (id) => [
  [
    ...["one", "two", "three", "four"].map((word) => dollarStep(`echo ${word}`)),
    dollarStep(build(id)),
    { content: [], usage: FREE },
  ],
];

test("the budget is checked before each request, holds across a restart, and can be raised", async () => {
  const paused = await night({
    workers: { a: costly("a") },
    intercept: free,
    options: { ...A_DOLLAR_A_STEP, budget: 3 },
  });
  expect(paused.status).toMatchObject({ state: "paused", spendUsd: 3, reason: expect.stringContaining("--budget") });
  expect((await paused.again()).status).toMatchObject({ state: "paused", spendUsd: 3 });
  expect((await paused.again({ budget: 10 })).status).toMatchObject({
    state: "finished",
    spendUsd: 5,
    features: [{ passes: true }],
  });
});

test("a feature that reaches its own budget fails, and the others go on", async () => {
  const workers = { a: costly("a"), b: [[dollarStep(build("b")), { content: [], usage: FREE }]] };
  const { of } = await night({ workers, intercept: free, options: { ...A_DOLLAR_A_STEP, featureBudget: 2 } });
  expect(of.a).toMatchObject({ state: "failed", spendUsd: 2, failure: { kind: "limit" } });
  expect(of.b.passes).toBe(true);
});

test("the deadline stops a command, saves its work, and is not moved by a restart", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(2030, 0, 1, 23, 0) });
  onTestFinished(() => vi.useRealTimers());
  const onEvent = ({ type, command }) =>
    type === "ran" && command === "sleep 600" && vi.setSystemTime(new Date(2030, 0, 2, 7, 1));
  const paused = await night({ workers: { a: [[build("a"), "sleep 600"]] }, options: { until: "07:00", onEvent } });
  expect(paused.status).toMatchObject({ state: "paused", reason: expect.stringContaining("deadline") });
  expect(paused.sh(`git show ${paused.of.a.branch}:src/a.js`)).toContain("exports.name");
  expect((await paused.again()).status.state).toBe("paused");
  expect(paused.model.requests).toHaveLength(2);
  expect((await paused.again({ until: "09:00" })).states.a).toBe("passed");
});

test("running time is capped too", async () => {
  const { status } = await night({ workers: { a: [["sleep 600"]] }, options: { hours: 1 / 3600 } });
  expect(status).toMatchObject({ state: "paused", reason: expect.stringContaining("--hours") });
});

test("an AbortSignal pauses the run", async () => {
  const stop = new AbortController();
  const onEvent = ({ type }) => type === "tool_start" && stop.abort();
  const { status } = await night({ workers: { a: [["sleep 600"]] }, options: { signal: stop.signal, onEvent } });
  expect(status).toMatchObject({ state: "paused", reason: expect.stringContaining("Stopped on request") });
});

test("a model with no known price is an estimate, and says so before any spend", async () => {
  const { status, journal } = await night({ features: [feature("a")], options: { model: "house-model" } });
  expect(status.estimated).toBe(true);
  const notice = journal.findIndex(({ text }) => text?.includes("house-model has no known price"));
  expect(journal.slice(0, notice + 1).map(({ type }) => type)).not.toContain("spent");
  expect(notice).toBeGreaterThan(0);
});

test("prices count each kind of token", () => {
  const usage = { input: 1e6, output: 1e6, cacheRead: 1e6, cacheWrite: 1e6 };
  expect(priceOf("claude-sonnet-5-5", usage)).toEqual({ usd: expect.closeTo(2 + 10 + 0.1 + 2.5), estimated: false });
  expect(priceOf("house-model", usage, PRICED)).toEqual({ usd: expect.closeTo(2.35), estimated: false });
  expect(priceOf("house-model", usage)).toEqual({ usd: expect.closeTo(15 + 75 + 1.5 + 18.75), estimated: true });
});

test("the default models have known prices", async () => {
  const { status, model } = await night({ features: [feature("a")] });
  expect(status.estimated).toBe(false);
  expect(model.requests.map(({ role, body }) => `${role} ${body.model}`)).toContain("lead claude-opus-5-5");
});
