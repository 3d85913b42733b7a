import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { accept, add, approve, chat, drop, requestChanges, retry, run, status, stop, tell } from "../../../index.ts";
import { Inboxes } from "../../../state/inbox.ts";
import { hasSandbox } from "../../support/environment.ts";
import { heldRun, scaleArea, until } from "../../support/held.ts";
import { call, say, turnOf } from "../../support/model.ts";
import { latch, modelFor, night } from "../../support/night.ts";
import { build, cli, FILES, feature, makeRepository, planOf, startCli } from "../../support/project.ts";

const stateOf = async (at, position = 0) => (await status(at)).features[position].state;

describe("a yes is for the change that was shown", () => {
  async function held(script = {}) {
    const workers = { a: [[build("a"), scaleArea(10)], [scaleArea(100)]] };
    const first = await night({ workers, options: { attempts: 1 }, ...script });
    return { ...first, holdAnother: () => retry("a", "", first.at).then(() => first.again()) };
  }

  test("in the library, on the command line and in the inbox", async () => {
    const { root, at, of, holdAnother, again, status: first } = await held();
    const { change, failure } = of.a;
    expect((await cli(root, ["status"])).stdout).toContain(`coppice approve a --change ${change}`);
    await holdAnother();
    await expect(approve("a", { ...at, change })).rejects.toThrow("another change");
    for (const flags of [[], ["--change", change]])
      expect(await cli(root, ["approve", "a", ...flags])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("another change"),
      });
    const content = JSON.stringify({ type: "approved", feature: "a", files: failure.files, change });
    await new Inboxes(join(first.folder, "inbox")).send("orchestrator", {
      from_agent: "human",
      kind: "order",
      content,
    });
    expect((await again()).states).toEqual({ a: "held" });

    expect((await cli(root, ["watch"])).stdout).toContain("coppice approve a --change");
    expect((await cli(root, ["approve", "a"])).code).toBe(0);
    expect(await stateOf(at)).toBe("passed");
  });

  test("in a chat", async () => {
    const steps = [call("act", { action: "approve", target: "a" }), say("It has changed.")];
    const isChat = ({ body }) => body.tools.some(({ name }) => name === "start_run");
    const { at, holdAnother, model } = await held({
      intercept: (asked) => (isChat(asked) ? steps[turnOf(asked)] : undefined),
    });
    const questions = [];
    const conversation = await chat({
      ...at,
      confirm: (question) => holdAnother().then(() => questions.push(question) > 0),
    });
    await conversation.say("Approve it.");
    await conversation.close();
    expect(questions).toEqual([expect.stringContaining("your yes for test/area.test.js")]);
    expect(model.requests.findLast(isChat).text).toContain("another change");
    expect(await stateOf(at)).toBe("held");
  });
});

test("a drop takes no more with it than was shown", async () => {
  const { at } = await night({ features: [feature("a"), feature("b", { dependsOn: ["a"] })] });
  await expect(drop("a", { ...at, dependants: [] })).rejects.toThrow("would now take b too");
  expect(await stateOf(at)).toBe("passed");
});

test("a message is read by a worker that was about to finish, and refused once the gate has its work", async () => {
  const repository = makeRepository();
  const write = () => tell("a", "Mind the hedge.", { cwd: repository.root });
  let late: unknown;
  const { model } = await night({
    repository,
    workers: { a: [[build("a"), () => write().then(() => say("Done."))]] },
    async intercept({ role }) {
      if (role === "reviewer") late = await write().catch(({ message }) => message);
    },
  });
  expect(model.shown("worker")).toContain("says: Mind the hedge.");
  expect(late).toContain("a is with the gate");
});

test("a message is read by an initializer that was about to submit its plan", async () => {
  const repository = makeRepository();
  const submit = () => call("submit_plan", planOf([feature("a")]));
  const { model, states } = await night({
    repository,
    features: [feature("a")],
    options: { goal: "Add a" },
    initializer: [() => tell("initializer", "Mind the hedge.", { cwd: repository.root }).then(submit), submit()],
  });
  expect([states.a, model.shown("initializer")]).toEqual(["passed", expect.stringContaining("Mind the hedge.")]);
});

describe("while an accept has the run", () => {
  /** The accept is frozen in the test of its merge until `goOn`. */
  async function accepting() {
    const built = await night({
      files: { ...FILES, "suite.sh": `sleep 1\n${FILES["suite.sh"]}` },
      features: [feature("a"), feature("b")],
    });
    built.sh("echo y > y.txt; git add y.txt; git commit -qm later");
    const { child, output, done } = startCli(built.root, ["accept"]);
    onTestFinished(() => child.kill("SIGKILL"));
    await until(() => output.stdout.includes("Testing the merge"));
    child.kill("SIGSTOP");
    return { ...built, goOn: () => child.kill("SIGCONT") && done };
  }

  test("an order is carried out after it", async () => {
    const { at, goOn, sh } = await accepting();
    expect(await requestChanges("a", "Document it.", at)).toEqual({ state: "queued" });
    await expect(requestChanges("a", "Again.", at)).rejects.toThrow("has not landed");
    expect((await goOn()).code).toBe(0);
    expect(sh("ls src")).toContain("a.js");
    expect(await status(at)).toMatchObject({ state: "paused", features: [{ passes: false }, { passes: true }] });
  });

  test("a drop goes first", async () => {
    const { at, goOn, sh } = await accepting();
    await drop("b", at);
    expect(await goOn()).toMatchObject({ code: 2, stderr: expect.stringContaining("A drop of b") });
    await accept(at);
    expect(sh("ls src")).toBe("a.js\narea.js\nbeds.txt");
  });

  test("a stop ends it", async () => {
    const { at, goOn, subjects, status: before } = await accepting();
    const stopping = stop(at);
    await until(() => new Inboxes(join(before.folder, "inbox")).read("orchestrator", 0).messages.length > 0);
    expect(await goOn()).toMatchObject({ code: 2, stderr: expect.stringContaining("Stopped on request") });
    expect([await stopping, subjects("main")]).toEqual([{ state: "done" }, ["start", "later"]]);
  });
});

test("an order that reaches a run as it ends is carried out", async () => {
  const content = JSON.stringify({ type: "dropped", feature: "b" });
  const message = {
    request_id: "late",
    from_agent: "human",
    to_agent: "orchestrator",
    content,
    status: "pending",
    timestamp: "",
    kind: "order",
  };
  let isSent = false;
  function onEvent({ type }, current) {
    if (type !== "end" || isSent) return;
    isSent = true;
    writeFileSync(join(current().folder, "inbox/orchestrator.jsonl"), `${JSON.stringify(message)}\n`);
  }
  const { states, subjects } = await night({ features: [feature("a"), feature("b")], options: { onEvent } });
  expect([states, subjects()]).toEqual([{ a: "passed", b: "dropped" }, ["start", "Add a"]]);
});

describe("with several runs", () => {
  async function another(cwd, id, steps = [build(id)]) {
    const { connection } = await modelFor({ workers: { [id]: [steps] } });
    return run({ cwd, connection, sandbox: hasSandbox, plan: planOf([feature(id)]), branch: `result-${id}` });
  }

  test("a live one is found behind one that finished later", async () => {
    const { root, folder, live, subjects } = await heldRun();
    const later = await another(root, "c");
    expect((await cli(root, ["status"])).stdout).toContain(
      `This is the run ${folder.id}. For another, add --run with one of: ${later.run}`,
    );
    expect((await cli(root, ["tell", "a", "Mind the hedge."])).stdout).toBe(`On ${folder.id}: The live run has it.\n`);
    await accept({ cwd: root });
    expect(subjects("main")).toEqual(["start", "Add c"]);
    expect(await requestChanges("c", "More.", { cwd: root })).toEqual({ state: "waiting", run: later.run });
    expect((await cli(root, ["stop"])).stdout).toContain(`coppice resume --run ${folder.id}`);
    expect((await live.done).code).toBe(3);
  });

  test("one that ended before the live one began is not meant, and resume names what is left", async () => {
    const { root, sh, status: old, model } = await night({ features: [feature("z")] });
    sh("git branch -m result older");
    const { folder, stop: end } = await heldRun({ repository: { root } });
    await expect(accept({ cwd: root })).rejects.toThrow(`${folder.id} is live`);
    await end("SIGINT");
    sh("git branch -M older result");
    await cli(root, ["resume", "--run", old.run], { model });
    expect((await cli(root, ["resume"], { model })).stdout).toContain(`coppice resume --run ${folder.id}`);
  });

  test("two live ones are not guessed between", async () => {
    const { root, folder, live } = await heldRun();
    const [busy, free] = [latch(), latch()];
    onTestFinished(free.open);
    const second = another(root, "c", [() => busy.open() ?? free.opened.then(() => build("c"))]);
    await busy.opened;
    for (const order of [() => stop({ cwd: root }), () => add("A hedge", { cwd: root })])
      await expect(order()).rejects.toThrow(new RegExp(`Several runs.*${folder.id}`));
    await stop({ cwd: root, run: folder.id });
    free.open();
    expect([(await live.done).code, (await second).state]).toEqual([3, "finished"]);
  });
});
