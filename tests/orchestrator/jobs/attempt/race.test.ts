import { expect, test } from "vitest";
import { scratchFolder } from "../../../support/environment.ts";
import { call, say, turnOf } from "../../../support/model.ts";
import { latch, modelFor, night } from "../../../support/night.ts";
import {
  BREAK_AREA,
  build,
  cli,
  feature,
  makeRepository,
  planOf,
  put,
  startCli,
  writeFiles,
} from "../../../support/project.ts";

const hard = feature("a", { difficulty: "hard" });
const isChoice = ({ body }) => body.tools[0]?.name === "submit_choice";

test("in a race the tests sort out the entrants, the reviewer chooses, and the winner goes through the gate", async () => {
  const ways = [
    `${build("a")}; ${BREAK_AREA}`,
    `${build("a")}; ${put("src/plain.js", "")}`,
    `${build("a")}; ${put("src/fine.js", "")}`,
  ];
  let rejections = 0;
  const intercept = (asked) => {
    const text = JSON.stringify(asked.body.messages);
    if (isChoice(asked))
      return call("submit_choice", { best: text.indexOf("fine.js") < text.indexOf("plain.js") ? 1 : 2 });
    if (asked.role === "reviewer")
      return rejections++ === 0 ? call("submit_review", { approve: false, findings: ["Add more"] }) : undefined;
    if (asked.role === "worker")
      return [() => ways.shift(), say("Done."), "touch src/more.js", say("Done again.")][turnOf(asked)];
  };
  const { of, sh, model } = await night({ features: [hard], options: { bestOf: 3, workers: 2 }, intercept });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 1 });
  expect(sh("git diff --name-only main result").split("\n")).toEqual([
    "src/a.js",
    "src/fine.js",
    "src/more.js",
    "test/a.test.js",
  ]);
  expect(model.requests.find(isChoice).text).not.toMatch(/src.area\.js|Done\./);
  expect(model.shown("worker")).toMatch(/fine\.js.*Add more/);
  expect(sh("git branch --list 'coppice-work/*+*'").split("\n")).toHaveLength(3);
});

test("a race that is killed goes on, with each entrant's edits and conversation", async () => {
  const bothWaiting = latch();
  let [entrants, waiting] = [0, 0];
  const intercept = async (asked) => {
    if (isChoice(asked)) return call("submit_choice", { best: 1 });
    if (asked.role !== "worker") return undefined;
    if (turnOf(asked) === 0) return `${build("a")}; touch src/entrant-${++entrants}.js`;
    if (++waiting > 2) return say("Done.");
    if (waiting === 2) bothWaiting.open();
    return "handled";
  };
  const model = await modelFor({ intercept });
  const { root, sh } = makeRepository();
  const folder = scratchFolder();
  writeFiles(folder, { "plan.json": JSON.stringify(planOf([hard])) });
  const args = ["run", "--plan", `${folder}/plan.json`, "--best-of", "2", "--branch", "result"];
  const killed = startCli(root, args, { model });
  await bothWaiting.opened;
  killed.child.kill("SIGKILL");
  await killed.done;
  expect((await cli(root, args, { model })).stdout).toContain("2 of 2 attempts passed the tests");
  expect(entrants).toBe(2);
  expect(model.requests.find(isChoice).text).toMatch(/entrant-1.*entrant-2|entrant-2.*entrant-1/);
  expect(sh("git diff --name-only main result")).toMatch(/^src.a.js\nsrc.entrant-\d.js\ntest.a.test.js$/);
});
