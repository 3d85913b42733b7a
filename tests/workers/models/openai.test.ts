import { expect, test, vi } from "vitest";
import { apiError } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, feature } from "../../support/project.ts";
import { serve } from "../../support/servers/json.ts";

const FREE = { input: 0, output: 0 };

/** A call whose arguments arrive in two pieces. */
const calling = (name, json) => [
  { delta: { tool_calls: [{ index: 0, id: "call:0", function: { name, arguments: json.slice(0, 5) } }] } },
  { delta: { tool_calls: [{ index: 0, function: { arguments: json.slice(5) } }] }, finish_reason: "tool_calls" },
];
const saying = (content) => [{ delta: { content }, finish_reason: "stop" }];
const BUILD = calling("bash", JSON.stringify({ command: build("a") }));

/** A Chat Completions server. A step is a list of choices to stream, or a status. */
async function chatServer(steps, usage = undefined) {
  const requests = [];
  const url = await serve((body, { headers, method }, response) => {
    if (method === "GET") return { data: [{ id: "qwen3:8b", max_model_len: 32_000 }] };
    requests.push({ ...body, headers });
    const others = { reviewer: calling("submit_review", '{"approve":true}'), lead: saying("Fine.") };
    const step = others[headers["x-coppice-role"]] ?? steps.shift();
    if (typeof step === "number") return void response.writeHead(step).end('{"error":{"message":"no"}}');
    const chunks = [...step.map((choice) => ({ choices: [choice] })), ...(usage ? [{ choices: [], usage }] : [])];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end([...chunks.map(JSON.stringify), "[DONE]"].map((data) => `data: ${data}\n\n`).join(""));
  });
  return { requests, providers: { local: { baseUrl: `${url}/v1` } } };
}

test("a local server plays every role with no Anthropic key, through broken replies and outages", async () => {
  vi.stubEnv("OPENAI_API_KEY", "Not-for-this-server-1");
  const cutShort = BUILD.slice(0, 1);
  const { requests, providers } = await chatServer([
    503,
    cutShort,
    calling("bash", '{"command": oops'),
    BUILD,
    saying("Built."),
  ]);
  const { of, model, status } = await night({
    features: [feature("a")],
    options: { providers, model: "local:qwen3:8b", connection: {} },
  });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0, summary: "Built." });
  expect(model.requests).toEqual([]);
  expect(JSON.stringify(requests)).not.toContain("Not-for-this-server");
  const { messages, model: name } = requests.findLast(({ headers }) => headers["x-coppice-role"] === "worker");
  expect(name).toBe("qwen3:8b");
  expect(messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "assistant", "tool"]);
  expect(messages[3]).toMatchObject({
    tool_call_id: messages[2].tool_calls[0].id,
    content: expect.stringContaining("schema"),
  });
  // It reported no usage and has no price, and still counts against the budget.
  expect(status.estimated).toBe(true);
  expect(status.spendUsd).toBeGreaterThan(0.01);
});

test("it takes over in mid-conversation as the fallback, with its own key and price", async () => {
  vi.stubEnv("LOCAL_KEY", "Key-for-local-1");
  const usage = { prompt_tokens: 1000, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 400 } };
  const { requests, providers } = await chatServer([saying("Done.")], usage);
  providers.local.keyVariable = "LOCAL_KEY";
  const { of, journal } = await night({
    features: [feature("a")],
    options: { providers, fallbackModel: "local:big", prices: { "local:big": { ...FREE, input: 1000, cacheRead: 0 } } },
    intercept: (asked) =>
      asked.body.messages.length > 1 ? (apiError(asked, 529, "overloaded_error", "x") ?? "handled") : undefined,
  });
  expect(of.a.state).toBe("passed");
  expect(requests[0].headers.authorization).toBe("Bearer Key-for-local-1");
  expect(requests[0].messages[2].tool_calls[0].function.arguments).toContain("src/a.js");
  expect(journal.find(({ model }) => model === "local:big")).toMatchObject({
    usd: 0.6,
    usage: { input: 600, cacheRead: 400 },
  });
  expect(JSON.stringify(journal)).toContain("billed to the key in LOCAL_KEY");
});

test.each([
  [{ model: "openai:gpt-5" }, "OPENAI_API_KEY is not set"],
  [{ models: { reviewer: "local:x" }, providers: { local: { baseUrl: "http://127.0.0.1:1/v1" } } }, "is running"],
])("%j is refused before any spend", async (options, step) => {
  vi.stubEnv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
  await expect(night({ features: [feature("a")], options })).rejects.toMatchObject({
    name: "Refusal",
    message: expect.stringContaining(step),
  });
});
