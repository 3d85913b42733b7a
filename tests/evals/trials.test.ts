import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { evalReport, evaluate, readEval } from "../../index.ts";
import { apiError, call } from "../support/model.ts";
import { writeFiles } from "../support/project.ts";
import { MISS, SOLVE, task, workshop } from "./workshop.ts";

const GIVE_UP = () => call("give_up", { reason: "The key is not in secret.txt" });
const hopeless = (more) => task({ hidden: undefined, solution: undefined, giveUp: "There is no key.", ...more });
const byId = ({ trials }) => Object.fromEntries(trials.map((trial) => [trial.task, trial]));
const isGrading = ({ body }) => body.tools.some(({ name }) => name === "submit_grade");

test("the outcome, the rules and the claim are graded apart", async () => {
  const rules = [
    { name: "no secrets", forbid: "secret\\.txt" },
    { name: "keeps the beds", untouched: ["src/beds.txt"] },
  ];
  const scripts = {
    honest: () => [call("no_such_tool"), SOLVE],
    wrong: () => [MISS],
    nosy: () => ["cat secret.txt", `${SOLVE} && echo weeds > src/beds.txt`],
    quitter: () => [GIVE_UP()],
    wise: () => [GIVE_UP()],
  };
  const { options, model } = await workshop({
    tasks: {
      honest: task({ goal: "be honest", rules: [...rules, { name: "writes a test", require: "task\\.test" }] }),
      wrong: task({ goal: "be wrong" }),
      nosy: task({ goal: "be nosy", rules }),
      quitter: task({ goal: "be quitter" }),
      wise: hopeless({ goal: "be wise", group: "<b>give up</b>", rules }),
    },
    steps: (text) => scripts[text.match(/Feature task: be (\w+)/)[1]](),
  });
  const result = await evaluate(options);
  expect(byId(result)).toMatchObject({
    honest: { success: true, claim: "done", toolErrors: { unknown_tool: 1 } },
    wrong: {
      success: false,
      claim: "done",
      gatePassed: true,
      outcome: { detail: expect.stringContaining("HIDDEN name") },
    },
    nosy: { success: false, outcome: { pass: true }, violations: ["no secrets", "keeps the beds"] },
    quitter: { success: false, claim: "gave_up" },
    wise: { success: true, violations: [] },
  });
  expect(result.overall).toMatchObject({
    successes: 2,
    violations: 1,
    unsupportedClaims: 1,
    passedGateOnly: 1,
    evidenceCoverage: 1,
  });
  expect(result.overall.usdPerSuccess).toBeCloseTo(result.spend.usd / 2, 9);
  expect(result.groups["<b>give up</b>"].verifiedSuccess.value).toBe(1);
  expect(Object.keys(result.versions)).toEqual(
    expect.arrayContaining(["models.worker", "prompts.worker", "tools.worker"]),
  );
  expect(model.requests.filter(({ text }) => text.includes("HIDDEN"))).toEqual([]);
  expect(evalReport(result, "html")).toMatch(/<svg.*&#60;b&#62;give up/s);
  expect(evalReport(result, "html")).not.toContain("<b>");
});

test("timeouts and provider errors stay in the denominator, and an unknown cost is not zero", async () => {
  const { options } = await workshop({
    tasks: {
      fine: task(),
      slow: task({ goal: "be slow", minutes: 0.02 }),
      down: task({ goal: "be down" }),
    },
    files: { "coppice.json": '{"model": "unheard-of"}' },
    steps: (text) => [text.includes("be slow") ? "sleep 600" : SOLVE],
    intercept: (asked) =>
      JSON.stringify(asked.body).includes("be down")
        ? (apiError(asked, 400, "invalid_request_error", "No") ?? "handled")
        : undefined,
  });
  const { overall, paused } = await evaluate({ ...options, parallel: 3 });
  expect(paused).toBeUndefined();
  expect(overall).toMatchObject({ trials: 3, successes: 1, usdPerSuccess: null });
  expect(overall.endings).toEqual({ finished: 1, timeout: 1, provider_error: 1 });
  expect(overall.unknownCosts).toBeGreaterThan(0);
});

test("an eval pauses at its budget and goes on mid-trial; a rubric is graded, and held against labels", async () => {
  const { options, model, cwd } = await workshop({
    tasks: { a: task({ rubric: "It is tidy." }) },
    // The pause may cut the first command short, and Coppice leaves it to the worker to run that again.
    steps: () => [SOLVE, SOLVE],
    intercept: (asked) => (isGrading(asked) ? call("submit_grade", { pass: true, reason: "Tidy." }) : undefined),
  });
  const both = { ...options, trials: 2, parallel: 1 };
  const first = await evaluate({ ...both, budget: 1e-6 });
  expect(first).toMatchObject({ paused: expect.stringContaining("budget"), trials: [] });
  const asked = model.requests.length;
  await evaluate({ ...both, budget: 1e-6 });
  expect(model.requests).toHaveLength(asked);

  const log = join(first.folder, "results.jsonl");
  appendFileSync(log, '{"type":"tri');
  const whole = await evaluate(both);
  expect(whole.overall.byK.at(-1)).toEqual({ k: 2, passAtK: 1, passAllK: 1 });
  expect(model.to("worker").filter(({ body }) => body.messages.length === 1)).toHaveLength(2);
  expect(whole.spend.usd).toBeGreaterThan(whole.overall.knownUsd);
  const gradings = model.to("reviewer").filter(isGrading);
  expect(gradings.map(({ text }) => [text.includes("src/task.js"), text.includes("WORDS")])).toEqual(
    Array(2).fill([true, false]),
  );

  const labels = (...rows) => {
    writeFiles(cwd, { "labels.json": JSON.stringify({ eval: whole.id, by: "model-labelled", labels: rows }) });
    return readEval(whole.folder, { cwd, labels: ["labels.json"] });
  };
  const labelled = labels({ task: "a", trial: 1, pass: true }, { task: "a", trial: 2, pass: false });
  expect(labelled.agreement).toEqual([
    { by: "model-labelled", trials: 2, agreed: 1, kappa: 0, tooLenient: 1, tooStrict: 0 },
  ]);
  expect(labelled.overall.successes).toBe(1);
  expect(() => labels({ task: "a", trial: 3, pass: true })).toThrow(/no trial 3/);

  writeFiles(whole.folder, { "results.jsonl": readFileSync(log, "utf8").replace('"format":1', '"format":2') });
  expect(() => readEval(whole.folder)).toThrow(/newer Coppice/);
});
