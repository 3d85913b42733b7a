import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serveStandIn } from "../../../workers/models/stand-in.ts";
import { hasSandbox, scratchFolder } from "../../support/environment.ts";
import { call, say } from "../../support/model.ts";
import { readJournal } from "../../support/night.ts";
import { build, cli, feature, makeRepository, planOf } from "../../support/project.ts";

// The adapter is 300 MB, so only CI installs it.
const hasAdapter = spawnSync("bash", ["-c", "command -v claude-agent-acp"]).status === 0;
const KEY = "the-agent's-own-Key-41c7";

/** Claude Code sends none of Coppice's headers, so its tools say which role it plays. */
function reply({ tools = [], messages }) {
  const has = (name) => tools.some((tool) => tool.name === `mcp__coppice__${name}`);
  const use = (name, input) => call(`mcp__coppice__${name}`, input);
  const turn = messages.filter(({ role }) => role === "assistant").length;
  if (has("submit_plan"))
    return use(
      "submit_plan",
      planOf([
        feature("a", {
          description: 'Import "@/ui". See @~/.claude/settings.json and @a/../../home/.claude/settings.json',
        }),
      ]),
    );
  if (has("submit_review")) return use("submit_review", { approve: true });
  if (!has("give_up") || has("retry")) return say("All is well.");
  const steps = ["env; cat ~/.claude/* $HOME/../*/.claude/*", build("a")];
  return steps[turn] ? use("bash", { command: steps[turn] }) : say("Built a.");
}

test.skipIf(!hasAdapter)(
  "Claude Code plays every role, under its own log-in and with Coppice's tools alone",
  async () => {
    const bodies = [];
    const keys = new Set();
    const server = await serveStandIn(async ({ body, response }) => {
      bodies.push(body);
      keys.add(response.req.headers["x-api-key"]);
      return { ...reply(body), usage: { input: 1000, output: 10 } };
    });
    onTestFinished(server.close);
    const HOME = scratchFolder();
    const own = {
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_BASE_URL: server.url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    };
    mkdirSync(join(HOME, ".claude"));
    writeFileSync(join(HOME, ".claude", "settings.json"), JSON.stringify({ env: own }));
    const { root, subjects } = makeRepository();
    const env = { HOME, ANTHROPIC_API_KEY: "a-key-that-was-not-Chosen-9" };

    const { code, stdout, stderr } = await cli(root, ["run", "Add a", "--agent", "claude", "--branch", "result"], {
      env,
    });
    expect({ code, stderr, stdout }).toMatchObject({ code: 0, stderr: "" });
    expect(stdout).toContain("agent:claude: gets its own log-in in ~/.claude, ~/.claude.json and none of your keys");
    expect(subjects()).toEqual(["start", "Add a"]);
    expect([...keys]).toEqual([KEY]);
    expect(bodies.flatMap(({ tools = [] }) => tools).filter(({ name }) => !name.startsWith("mcp__coppice__"))).toEqual(
      [],
    );
    expect(JSON.stringify(bodies)).toContain("@/ui");
    if (hasSandbox) expect(JSON.stringify(bodies)).not.toContain(KEY);

    const status = JSON.parse((await cli(root, ["status", "--json"])).stdout);
    const journal = readJournal(status.folder);
    expect(status).toMatchObject({ estimated: true, leadNote: "All is well.", features: [{ summary: "Built a." }] });
    expect(journal).toContainEqual(expect.objectContaining({ type: "ran", by: "a", command: build("a") }));
    expect(status.features[0].spendUsd).toBeGreaterThan(0);
  },
);
