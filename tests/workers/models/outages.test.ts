import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { streamOf } from "../../../workers/models/stand-in.ts";
import { apiError, say } from "../../support/model.ts";
import { night, readJournal } from "../../support/night.ts";
import { build, FILES, feature, writeFiles } from "../../support/project.ts";

const started = ({ response }) => response.writeHead(200, { "content-type": "text/event-stream" });
const [START] = streamOf("model", { ...say("x"), usage: { input: 1000 } });
/** With this, one worker asks ahead of the others. */
const LONG_PREFIX = { ...FILES, "AGENTS.md": "Keep functions short.\n".repeat(1000) };
const FAULTS = {
  "a rate limit": (asked) => apiError(asked, 429, "rate_limit_error", "Slow down"),
  overload: (asked) => apiError(asked, 529, "overloaded_error", "Overloaded"),
  "a gateway's page": ({ response }) => response.writeHead(502).end("<html>Bad gateway</html>"),
  "a dropped connection": ({ response }) => response.destroy(),
  "a stream that breaks": (asked) => started(asked).write(START, () => asked.response.destroy()),
  "a stream that ends early": (asked) => started(asked).end(START),
  "an error in mid-stream": (asked) =>
    started(asked).end(
      `${START}event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"x"}}\n\n`,
    ),
};

/** Meets the requests for which `when` holds with `fault`. */
const failing = (when, fault) => (asked) => {
  if (!when(asked)) return undefined;
  fault(asked);
  return "handled";
};

test.each(Object.keys(FAULTS))("%s is waited out, for every role, and uses no attempt", async (name) => {
  let requests = 0;
  const { of, status } = await night({
    features: [feature("a")],
    options: { attempts: 1 },
    intercept: failing(() => requests++ % 2 === 0, FAULTS[name]),
  });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
  expect(status.leadNote).toBe("Nothing to add.");
});

test("the input of a stream that broke is still paid for", async () => {
  let requests = 0;
  const { journal } = await night({
    features: [feature("a")],
    intercept: failing(() => requests++ === 0, FAULTS["a stream that ends early"]),
  });
  expect(journal.find(({ type }) => type === "spent")).toMatchObject({ broken: true, usage: { input: 1000 } });
});

test("retry-after holds back every agent", async () => {
  const times = [];
  const limit = (asked) => apiError(asked, 429, "rate_limit_error", "Slow down", { headers: { "retry-after": "2" } });
  await night({
    files: LONG_PREFIX,
    features: [feature("a"), feature("b")],
    intercept: failing(() => times.push(Date.now()) === 1, limit),
  });
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(1990);
});

test("a fallback model takes over from one that keeps failing", async () => {
  const { states, journal } = await night({
    features: [feature("a")],
    options: { model: "claude-opus-5-5", fallbackModel: "claude-sonnet-5-5" },
    intercept: failing(({ body }) => body.model === "claude-opus-5-5", FAULTS.overload),
  });
  expect(states.a).toBe("passed");
  expect(new Set(journal.flatMap(({ type, model }) => (type === "spent" ? [model] : [])))).toEqual(
    new Set(["claude-sonnet-5-5"]),
  );
});

test.each([
  ["a bad key", [401, "authentication_error", "invalid x-api-key"], "ANTHROPIC_API_KEY"],
  [
    "a spend limit",
    [429, "rate_limit_error", "Limit", { details: { error_code: "enforced_spend_limit_reached" } }],
    "spend limit",
  ],
  ["an empty account", [400, "invalid_request_error", "Your credit balance is too low"], "add credit"],
  ["an account that is closed", [400, "invalid_request_error", "This organization has been disabled"], "rejects every"],
  ["an unknown model", [404, "not_found_error", "model"], "--model"],
])("%s pauses the run with the next step, and it goes on from the same turn", async (_, error, step) => {
  let isBroken = true;
  const intercept = failing(
    ({ body, role }) => isBroken && (body.messages.length === 3 || role === "summarizer"),
    (asked) => apiError(asked, ...error),
  );
  const paused = await night({ features: [feature("a")], intercept });
  expect(paused.status).toMatchObject({ state: "paused", reason: expect.stringContaining(step) });
  expect(paused.model.to("worker")).toHaveLength(2);
  expect(paused.sh(`git show ${paused.of.a.branch}:src/a.js`)).toContain("exports.name");
  isBroken = false;
  expect((await paused.again()).of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
  expect(paused.model.to("worker")).toHaveLength(3);
});

test("a conversation that the API will not take fails alone", async () => {
  const reject = (asked) => apiError(asked, 400, "invalid_request_error", "Output blocked");
  const { states, model } = await night({
    features: [feature("a"), feature("b")],
    options: { workers: 1 },
    intercept: failing((asked) => asked.feature === "b", reject),
  });
  expect(states).toEqual({ a: "passed", b: "failed" });
  expect(model.to("worker", "b")).toHaveLength(1);
});

test("a long prefix is written to the cache by one worker before the others ask", async () => {
  let hasBegun = false;
  const early = [];
  const intercept = async ({ role, feature }) => {
    if (role !== "worker" || hasBegun) return;
    early.push(feature);
    await sleep(300);
    hasBegun = true;
  };
  const { states } = await night({ files: LONG_PREFIX, features: ["a", "b", "c"].map((id) => feature(id)), intercept });
  expect(Object.values(states)).toEqual(["passed", "passed", "passed"]);
  expect(early).toHaveLength(1);
});

test("a step that the API will not take is dropped, and what came before is handed over", async () => {
  let hasRejected = false;
  const intercept = (asked) => {
    if (asked.role === "worker" && hasRejected) return say("Done.");
    if (!JSON.stringify(asked.body).includes("poison")) return undefined;
    hasRejected = true;
    return apiError(asked, 400, "invalid_request_error", "Output blocked") ?? "handled";
  };
  const { states, model } = await night({ workers: { a: [[build("a"), "true", "echo poison"]] }, intercept });
  expect(states.a).toBe("passed");
  expect(model.shown("summarizer")).toContain("src/a.js");
  expect(model.shown("worker")).toContain("The hand-off.");
});

test("a fallback model that does not exist is given up, and the outage is waited out", async () => {
  let overloads = 0;
  const intercept = (asked) => {
    if (asked.body.model === "typo") return apiError(asked, 404, "not_found_error", "model") ?? "handled";
    return ++overloads <= 4 ? (FAULTS.overload(asked) ?? "handled") : undefined;
  };
  const { states, journal } = await night({ features: [feature("a")], options: { fallbackModel: "typo" }, intercept });
  expect(states.a).toBe("passed");
  expect(JSON.stringify(journal)).toContain("without a fallback model");
});

test.each([
  ["an unknown model", (asked) => apiError(asked, 404, "not_found_error", "model"), "--model"],
  ["a web site", ({ response }) => response.writeHead(200, { "content-type": "text/html" }).end("<p>"), "web page"],
])("%s is refused if no request has worked", async (_, fault, cause) => {
  const refused = night({ options: { goal: "Add a" }, intercept: failing(() => true, fault) });
  await expect(refused).rejects.toMatchObject({ name: "Refusal", message: expect.stringContaining(cause) });
});

test("streams that break are paid for, and stop at the feature's budget", async () => {
  const { of, model } = await night({
    features: [feature("a")],
    options: { featureBudget: 1.5, model: "dear", prices: { dear: { input: 1000, output: 0 } } },
    intercept: failing(({ role }) => role === "worker", FAULTS["a stream that ends early"]),
  });
  expect(of.a.failure.kind).toBe("limit");
  expect(model.to("worker")).toHaveLength(2);
});

test("a refusal keeps a run in which a free model has worked", async () => {
  const stopping = new AbortController();
  const paused = await night({
    initializer: ["touch notes", () => stopping.abort() ?? "true"],
    options: { goal: "Add a", model: "free", prices: { free: { input: 0, output: 0 } }, signal: stopping.signal },
  });
  writeFiles(paused.root, { "coppice.json": "{" });
  await expect(paused.again()).rejects.toThrow("not valid JSON");
  expect(readJournal(paused.status.folder)).toEqual(paused.journal);
});
