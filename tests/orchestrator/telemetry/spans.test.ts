import { expect, test } from "vitest";
import { night } from "../../support/night.ts";
import { build, feature } from "../../support/project.ts";
import { serve } from "../../support/servers/json.ts";

async function spansOf(options) {
  const spans = [];
  const traceUrl = await serve((body, { url }) => {
    if (url === "/v1/traces") spans.push(...body.resourceSpans[0].scopeSpans[0].spans);
    return {};
  });
  await night({ features: [feature("a")], options: { traceUrl, ...options } });
  return spans.map((span) => ({
    ...span,
    parent: spans.find(({ spanId }) => spanId === span.parentSpanId)?.name,
    attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
  }));
}

test("spans follow the GenAI conventions, and hold no content unless it is asked for", async () => {
  const spans = await spansOf({});
  expect(spans.map(({ parent, name }) => `${parent} > ${name}`)).toEqual(
    expect.arrayContaining([
      "invoke_workflow coppice > invoke_agent worker",
      "invoke_agent worker > chat claude-sonnet-5-5",
      "invoke_agent worker > execute_tool bash",
      "invoke_agent reviewer > chat claude-sonnet-5-5",
      "invoke_workflow coppice > trial",
    ]),
  );
  expect(spans.find(({ name }) => name.startsWith("chat")).attributes).toMatchObject({
    "gen_ai.provider.name": "anthropic",
    "gen_ai.usage.input_tokens": expect.toSatisfy((tokens) => tokens > 500),
    "coppice.feature": "a",
  });
  expect(JSON.stringify(spans)).not.toMatch(/src.a\.js|Add a|Finished/);

  const [first] = (await spansOf({ traceContent: true })).filter(({ name }) => name.startsWith("chat"));
  expect(first.attributes["gen_ai.input.messages"]).toContain("Feature a: Add a");
  expect(JSON.parse(first.attributes["gen_ai.output.messages"])[0].parts).toMatchObject([
    { type: "tool_call", arguments: { command: build("a") } },
  ]);
});

test("a collector that never answers does not keep a run from ending", async () => {
  const { states, journal } = await night({
    features: [feature("a")],
    options: { traceUrl: await serve(() => undefined) },
  });
  expect(states.a).toBe("passed");
  expect(journal.filter(({ text }) => text?.includes("spans are dropped"))).toHaveLength(1);
});
