import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { quote } from "../../../protocols/text.ts";
import { hasSandbox } from "../../support/environment.ts";
import { night } from "../../support/night.ts";
import { PROGRAM_PATHS, programPath } from "../../support/programs/paths.ts";
import { BREAK_AREA, build, feature, MEND_AREA, writeFiles } from "../../support/project.ts";
import { serve } from "../../support/servers/json.ts";

const TOKEN = "log-in-of-the-agent";
const bash = (command) => ({ name: "bash", input: { command } });

/** An agent that takes `steps` in turn, whichever session it is in. */
async function agentWith(steps) {
  const asked = [];
  const url = await serve((body) => steps[asked.push(body) - 1] ?? bash(`echo ${asked.length}`));
  writeFiles(join(process.env.HOME, ".agent"), { token: TOKEN });
  const agent = `node ${quote(programPath("acp-agent.mjs"))} ${url}`;
  return {
    asked,
    agent,
    options: { agent, agentLogin: ["~/.agent"], readPaths: PROGRAM_PATHS, model: "claude-sonnet-5-5" },
  };
}

test("an outside agent works through the sandbox and the gate, and gets only what was chosen for it", async () => {
  vi.stubEnv("CHOSEN", "yes");
  vi.stubEnv("OTHER_TOKEN", "Not-for-the-agent-1");
  const { asked, options } = await agentWith([
    bash(`env; cat ${process.env.HOME}/.agent/token; ${build("a")}; ${BREAK_AREA}`),
    { text: "Done." },
    bash(MEND_AREA),
    { text: "Mended." },
  ]);
  const { of, model, journal } = await night({
    features: [feature("a")],
    options: { ...options, agentEnv: ["CHOSEN"] },
  });

  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 1, summary: "Mended." });
  expect(asked[0]).toMatchObject({ token: TOKEN, mayRunItsOwn: false, env: { CHOSEN: "yes" } });
  expect(JSON.stringify(asked)).not.toMatch(/Not-for-the-agent|dummy-key/);
  expect(asked[1].said[1]).not.toContain("CHOSEN");
  if (hasSandbox) expect(asked[1].said[1]).not.toContain(TOKEN);
  // The second attempt is a new session, which is told the first.
  expect(asked[2].said[0]).toMatch(
    /Feature a: Add a.*called bash.*The suite fails: test\/area.test.js > area multiplies/s,
  );
  expect([...new Set(model.requests.map(({ role }) => role))].sort()).toEqual(["lead", "reviewer"]);
  const spent = journal.filter(({ type, role }) => type === "spent" && role === "worker");
  expect(spent.reduce((sum, { usd }) => sum + usd, 0)).toBeCloseTo(0.5);
  expect(JSON.stringify(journal)).toContain("its own log-in in ~/.agent and your CHOSEN");
});

test("an agent that crashes is started again with its history, and that costs no attempt", async () => {
  const { asked, options } = await agentWith([
    bash(`${build("a")}; echo built-once`),
    { crash: true },
    { text: "Done." },
  ]);
  const { of } = await night({ features: [feature("a")], options });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
  expect(asked[2].said).toEqual([expect.stringMatching(/last step:\s+built-once$/)]);
});

test("one feature can have an agent of its own, and the caps hold for it", async () => {
  const { agent, options } = await agentWith([]);
  const models = { worker: "claude-sonnet-5-5" };
  const { of, model } = await night({
    features: [feature("a", { agent }), feature("b")],
    options: { ...options, models, featureTurns: 4 },
  });
  expect(of).toMatchObject({ a: { failure: { kind: "limit" } }, b: { state: "passed" } });
  expect(model.to("worker", "a")).toEqual([]);
});

test.each([
  ["no-such-agent", "No such file"],
  ["echo not an agent", "must speak ACP"],
])("%s is refused before any spend", async (agent, step) => {
  await expect(night({ features: [feature("a")], options: { agent } })).rejects.toMatchObject({
    name: "Refusal",
    message: expect.stringContaining(step),
  });
});
