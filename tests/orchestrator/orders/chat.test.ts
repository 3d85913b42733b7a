import { expect, test } from "vitest";
import { chat } from "../../../index.ts";
import { hasSandbox } from "../../support/environment.ts";
import { call, say, turnOf } from "../../support/model.ts";
import { modelFor, night } from "../../support/night.ts";
import { build, feature, makeRepository, planOf, startCli } from "../../support/project.ts";

const isChat = ({ body }) => body.tools.some(({ name }) => name === "start_run");
const directing = (steps) => (asked) => (isChat(asked) ? steps[turnOf(asked)] : undefined);
const resultsOf = (model) =>
  model.requests
    .findLast(isChat)
    .body.messages.flatMap(({ content }) => content.flatMap((block) => block.content ?? []));

test("the lead shapes a plan, and starts it only after a yes", async () => {
  const steps = [
    call("read", { path: "src/area.js" }),
    call("save_plan", planOf([feature("a")])),
    call("start_run"),
    say("As you wish."),
    call("start_run"),
    say("It is \x1b[2Jstarted."),
  ];
  const model = await modelFor({ workers: { a: [[build("a")]] }, intercept: directing(steps) });
  const { root, sh } = makeRepository();
  const { child, done } = startCli(root, ["chat", "--budget", "7"], { model, stdin: "pipe" });
  child.stdin.end("Plan a\nno\nNow start it\ny\n");
  const { code, stdout } = await done;
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /may spend \$7\.00, to build 1 feature.*a: Add a.*Go ahead.*As you wish.*Go ahead.*1 of 1 feature pass/s,
  );
  expect(stdout).not.toContain("\x1b");
  expect(resultsOf(model).slice(0, 3)).toEqual([
    expect.stringContaining("width * depth"),
    expect.stringContaining("Saved as"),
    expect.stringContaining("declined"),
  ]);
  expect(sh("git for-each-ref --format='%(subject)' refs/heads/coppice/")).toBe("Add a");
});

test("it tells of a run from the evidence, asks before it acts, and has a budget that holds", async () => {
  const steps = [
    call("status"),
    call("status", { feature: "a" }),
    call("act", { action: "drop", target: "a" }),
    call("act", { action: "accept" }),
    { ...say("Merged."), usage: { output: 1e6 } },
  ];
  const { root, sh, model } = await night({
    workers: { a: [[build("a")]], liar: [["true"]] },
    options: { attempts: 1 },
    intercept: directing(steps),
  });
  const questions = [];
  const confirm = async (question) => questions.push(question) === 2;
  const options = { cwd: root, connection: model.connection, sandbox: hasSandbox, budget: 5, confirm };
  const conversation = await chat(options);
  expect(await conversation.say("How did it go? Take it.")).toBe("Merged.");
  await conversation.close();

  const [overview, detail] = resultsOf(model);
  expect(overview).toContain("1 of 2 features pass");
  expect(overview).not.toContain("Finished liar");
  expect(detail).toContain('+exports.name = "a";');
  expect(questions).toEqual([expect.stringContaining("coppice drop a"), expect.stringContaining("coppice accept")]);
  expect(sh("git log -1 --format=%s main")).toBe("Add a");

  const again = await chat({ ...options, continue: true });
  await expect(again.say("And now?")).rejects.toThrow("has spent its $5.00");
  await again.close();
});
