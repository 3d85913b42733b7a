import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, test, vi } from "vitest";
import { estimateTokens } from "../../../protocols/transcript.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { createServer } from "../../support/programs/mcp-server.mjs";
import { PROGRAM_PATHS, programPath } from "../../support/programs/paths.ts";
import { build, FILES, feature, makeRepository, writeFiles } from "../../support/project.ts";
import { serve } from "../../support/servers/json.ts";

const garden = { command: "node", args: [programPath("mcp-server.mjs"), "stdio"] };
const variable = (name) => `\${${name}}`;
const options = { mcpServers: { garden }, readPaths: PROGRAM_PATHS };
const use = (name, input = {}) => call("call_tool", { name, input });

test("tools are found by search, called by tool or from a script, and journalled", async () => {
  vi.stubEnv("GARDEN_TOKEN", "Garden-secret-77");
  vi.stubEnv("UNRELATED", "not-for-the-server");
  const steps = [
    call("find_tools", { words: "which plants are in the garden" }),
    use("garden.list_plants", { amount: 2 }),
    `mcp garden.list_plants '{"amount":100000}' | grep -c 7`,
    use("garden.crash"),
    use("garden.whoami"),
    "mcp garden.nothing",
    build("a"),
  ];
  const mcpServers = { garden: { ...garden, env: { TOKEN: variable("GARDEN_TOKEN") } } };
  const { states, model, journal } = await night({ workers: { a: [steps] }, options: { ...options, mcpServers } });
  const [found, listed, counted, crashed, given, unknown] = model.results("worker");
  expect(found).toMatch(/^garden\.list_plants: Lists the plants.*How many to give/s);
  expect([listed, counted]).toEqual(["plant 0\nplant 1", "40951"]);
  expect(crashed).toContain("tool_failed");
  expect(JSON.parse(given).TOKEN).toBe("[redacted]");
  expect(given).not.toContain("not-for-the-server");
  expect(unknown).toMatch(/unknown_tool.*exit status 1/s);
  expect(journal.filter(({ command }) => command === 'mcp garden.list_plants {"amount":100000}')).toHaveLength(1);
  expect(states.a).toBe("passed");
});

test("a server over HTTP gets its headers, from coppice.json", async () => {
  vi.stubEnv("GARDEN_TOKEN", "Garden-secret-77");
  const seen = new Set();
  const url = await serve(async (body, request, response) => {
    seen.add(request.headers.authorization);
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await createServer().connect(transport);
    await transport.handleRequest(request, response, body);
  });
  const repository = makeRepository();
  const far = { type: "http", url, headers: { authorization: `Bearer ${variable("GARDEN_TOKEN")}` } };
  writeFiles(repository.root, { "coppice.json": JSON.stringify({ mcpServers: { far } }) });
  const { model } = await night({ repository, workers: { a: [[use("far.list_plants", { amount: 1 }), build("a")]] } });
  expect(model.results("worker")[0]).toBe("plant 0");
  expect([...seen]).toEqual(["Bearer Garden-secret-77"]);
});

test.each([
  [{ command: "no-such-server" }, "No such file"],
  [{ ...garden, env: { TOKEN: variable("UNSET") } }, "UNSET is not set"],
])("a server that does not start refuses the run", async (broken, cause) => {
  const refused = night({ features: [feature("a")], options: { mcpServers: { broken } } });
  await expect(refused).rejects.toMatchObject({ name: "Refusal", message: expect.stringContaining(cause) });
});

test("a worker's standing prompt is under 3,000 tokens, and under 6,000 with 200 tools and 50 skills", async () => {
  const standing = async (more) => {
    const repository = makeRepository(more);
    writeFiles(repository.root, { ".git/coppice/MEMORY.md": "- A lesson that is worth keeping.\n".repeat(120) });
    const { system, tools } = (await night({ repository, features: [feature("a")], options: more.options })).model.to(
      "worker",
    )[0].body;
    return estimateTokens([system, tools]);
  };
  const skill = (i) => [
    `.claude/skills/skill-${i}/SKILL.md`,
    `---\ndescription: ${"Use it for this work. ".repeat(45)}\n---\nDo.`,
  ];
  const files = { ...FILES, ...Object.fromEntries(Array.from({ length: 50 }, (_, i) => skill(i))) };
  expect(await standing({})).toBeLessThan(3000);
  expect(await standing({ files, options })).toBeLessThan(6000);
});
