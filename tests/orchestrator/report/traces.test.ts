import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RunReader } from "../../../index.ts";
import { apiError, call, say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, cli, feature } from "../../support/project.ts";

const withoutCacheMarks = (value) =>
  JSON.parse(JSON.stringify(value, (key, inner) => (key === "cache_control" ? undefined : inner)));

test("every request of a run can be read back exactly, through thinking, hand-offs and a fallback", async () => {
  let step = 0;
  const thinking = { type: "thinking", thinking: "", signature: "signed" };
  const next = () =>
    ++step < 14 ? `seq -f 'look ${step}, line %g of a log' 200` : step === 14 ? build("a") : undefined;
  const answered = [];
  const intercept = (asked) => {
    if (step >= 11 && asked.body.model !== "claude-opus-5-5")
      return apiError(asked, 529, "overloaded_error", "x") ?? "handled";
    answered.push(asked);
    if (asked.role !== "worker") return undefined;
    const command = next();
    return command ? { content: [thinking, ...call("bash", { command }).content] } : say("Done.");
  };
  const { root, status } = await night({
    features: [feature("a")],
    options: { contextTokens: 20_000, fallbackModel: "claude-opus-5-5" },
    intercept,
  });

  const reader = await RunReader.open({ cwd: root });
  const names = reader.conversations().sort((a, b) => Number(a === "lead") - Number(b === "lead"));
  const stored = names.flatMap((name) => reader.turns(name).map(({ turn }) => reader.exchange(name, turn)));
  const turns = names.flatMap((name) => reader.turns(name));
  await reader.close();
  expect(names).toEqual(["a", expect.stringMatching(/^reviews\/a-/), "lead"]);
  expect(stored.map(({ reply: _, ...request }) => request)).toEqual(
    answered.map(({ body: { model, system, tools, messages } }) => ({
      model,
      system: system.map(({ text }) => text),
      tools,
      messages: withoutCacheMarks(messages),
    })),
  );
  expect(turns.filter(({ isHandOff }) => isHandOff).length).toBeGreaterThan(1);
  expect(turns.reduce((sum, { usd }) => sum + usd, 0)).toBeCloseTo(status.spendUsd, 9);
  // Each message is stored once.
  const printed = 13 * 200 * "look 10, line 100 of a log\\n".length;
  expect(statSync(join(status.folder, "agents/a/transcript.jsonl")).size).toBeLessThan(1.4 * printed);

  expect((await cli(root, ["logs", "--turns"])).stdout).toMatch(
    /^a\nturn +model .*queued ms +provider ms.*\n +1 +claude-sonnet-5-5 .* bash\n/,
  );
  expect((await cli(root, ["logs", "a", "--turn", "2"])).stdout).toMatch(
    /^── system.*look 1, line 200.*── the reply of claude-sonnet-5-5/s,
  );
  expect(JSON.parse((await cli(root, ["logs", "a", "--turn", "2", "--json"])).stdout)).toEqual(stored[1]);
  expect(await cli(root, ["logs", "a", "--turn", "99"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no turn 99"),
  });
});
