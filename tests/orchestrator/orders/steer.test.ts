import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { add, answer, drop, report, requestChanges, retry, status, stop, tell } from "../../../index.ts";
import { scratchFolder } from "../../support/environment.ts";
import { call, say } from "../../support/model.ts";
import { latch, modelFor, night } from "../../support/night.ts";
import { build, cli, feature, makeRepository, planOf, put, startCli, testCase } from "../../support/project.ts";

const statesAt = async (at) => Object.fromEntries((await status(at)).features.map(({ id, state }) => [id, state]));

describe("drop", () => {
  test("rebuilds the result without a feature and its dependants, and gates it with no model", async () => {
    const features = [feature("a"), feature("b", { dependsOn: ["a"] }), feature("c")];
    const { at, subjects, sh, model, of, again } = await night({ features, options: { workers: 1 } });
    const asked = model.requests.length;
    expect(await drop("a", { cwd: at.cwd })).toEqual({ state: "done" });
    expect(subjects()).toEqual(["start", "Add c"]);
    expect((await status(at)).features).toMatchObject([
      { state: "dropped", passes: false },
      { state: "dropped", passes: false },
      { passes: true, evidence: { commit: sh("git rev-parse result"), steps: [{ tests: { passed: 2 } }] } },
    ]);
    expect(sh(`git show ${of.b.branch}:src/b.js`)).toContain("exports.name");
    expect((await cli(at.cwd, ["resume"])).code).toBe(0);
    expect(model.requests).toHaveLength(asked);

    await retry("a", "", at);
    expect((await again()).states).toEqual({ a: "passed", b: "dropped", c: "passed" });
  });

  test.each([
    ["needs its code", put("src/b.js", 'require("./a.js"); exports.name = "b";'), "The check of b fails"],
    ["edits its lines", "echo '// b' >> src/a.js", "b builds on it in src/a.js"],
  ])("changes nothing when a later feature %s", async (_, command, cause) => {
    const features = [feature("a"), feature("b", { touches: ["src/a.js"] })];
    const { at, sh } = await night({ features, workers: { b: [[build("b"), command]] }, options: { workers: 1 } });
    const tip = sh("git rev-parse result");
    await expect(drop("a", at)).rejects.toThrow(cause);
    expect([sh("git rev-parse result"), await statesAt(at)]).toEqual([tip, { a: "passed", b: "passed" }]);
    await drop("b", at);
    await drop("a", at);
    expect(sh("git rev-parse result")).toBe(sh("git rev-parse main"));
  });

  test("works while other features are being built on top", async () => {
    const repository = makeRepository();
    const at = { cwd: repository.root };
    const dropA = async () => {
      await vi.waitFor(async () => expect((await statesAt(at)).a).toBe("passed"), { timeout: 60_000 });
      expect(await drop("a", at)).toEqual({ state: "live" });
      await vi.waitFor(async () => expect((await statesAt(at)).a).toBe("dropped"), { timeout: 60_000 });
      return build("b");
    };
    const features = [feature("a"), feature("b", { touches: ["src/a.js"] })];
    const { states, subjects, sh } = await night({
      repository,
      features,
      workers: { b: [[dropA]] },
      options: { workers: 1 },
    });
    expect(states).toEqual({ a: "dropped", b: "passed" });
    expect(subjects()).toEqual(["start", "Add b"]);
    expect(sh("git ls-tree -r --name-only result")).not.toContain("src/a.js");
  });
});

test("a request for changes reopens a feature with the comment, and lands as a further commit", async () => {
  const { at, again, subjects, sh, model } = await night({
    workers: { a: [[build("a")], ["true"], ["echo '// documented' >> src/a.js"]] },
  });
  expect(await requestChanges("a", "Document it.", at)).toEqual({ state: "waiting" });
  expect((await status(at)).features[0].passes).toBe(false);
  expect((await again()).of.a).toMatchObject({
    passes: true,
    failedAttempts: 1,
    evidence: { before: "failed_to_load" },
  });
  expect(subjects()).toEqual(["start", "Add a", "Add a"]);
  expect(sh("git show result:src/a.js")).toContain("documented");
  for (const role of ["worker", "reviewer"]) expect(model.shown(role)).toContain("Document it.");
  await drop("a", at);
  expect(subjects()).toEqual(["start"]);
});

test("warnings about a feature's first commit last through a revision", async () => {
  const editsTest = "echo '// checked' >> test/area.test.js";
  const { at, again, root } = await night({
    workers: { a: [[build("a"), editsTest], ["echo '// documented' >> src/a.js"]] },
    intercept: ({ role, body }) =>
      role === "reviewer" && !JSON.stringify(body).includes("Document it.")
        ? call("submit_review", { approve: true, findings: ["Could be shorter"] })
        : undefined,
  });
  const warnings = { flags: ["It edits existing tests: test/area.test.js"], findings: ["Could be shorter"] };
  await requestChanges("a", "Document it.", at);
  expect((await cli(root, ["status"])).stdout).toContain(warnings.flags[0]);
  expect(await report(at)).toMatch(/Needs attention.*area\.test\.js.*Could be shorter.*## Features/s);
  expect((await again()).of.a).toMatchObject({ passes: true, evidence: warnings });
});

test("an answer closes its question and wakes the lead", async () => {
  const { at, again, model } = await night({
    features: [feature("a")],
    lead: [call("ask_human", { question: "Metric or imperial?" })],
  });
  await expect(answer("q2", "Metric.", at)).rejects.toThrow("Open: q1.");
  await answer("q1", "Metric.", at);
  expect((await again()).status.questions).toEqual([]);
  expect(model.shown("lead")).toContain(
    'The person who started this run says: You asked \\"Metric or imperial?\\". Metric.',
  );
});

test("tell, add and stop steer a live run from another process", async () => {
  const { root, subjects } = makeRepository();
  const [busy, told, stopping] = [latch(), latch(), latch()];
  const wait = () => busy.open() ?? told.opened.then(() => build("a"));
  const model = await modelFor({
    workers: { a: [[wait, () => stopping.open() ?? "sleep 600"]], b: [[build("b")]] },
    lead: [call("add_features", { features: [feature("b")] }), say("Added.")],
  });
  const plan = join(scratchFolder(), "plan.json");
  writeFileSync(plan, JSON.stringify(planOf([feature("a")])));
  const live = startCli(root, ["run", "--plan", plan, "--branch", "result"], { model });
  const following = busy.opened.then(() => cli(root, ["logs", "a", "-f"]));
  await busy.opened;
  expect(await cli(root, ["tell", "a", "Mind the hedge."])).toMatchObject({
    code: 0,
    stdout: "The live run has it.\n",
  });
  expect(await cli(root, ["tell", "z", "Hello"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Known: lead, a."),
  });
  await cli(root, ["add", "A module b"]);
  await vi.waitFor(() => expect(live.output.stdout).toContain("b landed"), { timeout: 60_000 });
  told.open();
  await stopping.opened;
  await vi.waitFor(
    () =>
      expect(
        readFileSync(
          join(root, ".git/coppice/runs", live.output.stdout.match(/Run (\S+):/)[1], "journal.jsonl"),
          "utf8",
        ),
      ).toContain("sleep 600"),
    { timeout: 60_000 },
  );
  expect(await stop({ cwd: root })).toEqual({ state: "done" });
  expect((await live.done).code).toBe(3);
  expect(model.shown("worker", "a")).toContain("says: Mind the hedge.");
  expect(model.to("lead")[0].text).toContain("A module b");
  expect((await following).stdout).toMatch(/Feature a: Add a.*Mind the hedge.*bash sleep 600/s);
  await expect(stop({ cwd: root })).rejects.toThrow("is not live");

  expect((await cli(root, ["resume"], { model })).code).toBe(0);
  expect(subjects()).toEqual(["start", "Add b", "Add a"]);
  await expect(tell("a", "More", { cwd: root })).rejects.toThrow("coppice revise a");
  expect((await cli(root, ["logs"])).stdout).toMatch(/b landed.*The run is paused.*a landed.*The run is finished/s);
  expect((await cli(root, ["runs"])).stdout).toMatch(/finished · 2 of 2 features pass · \$[\d.]+ · result/);
});

test("a feature that comes with its check needs no lead", async () => {
  const intercept = ({ role, feature: id, body }) =>
    role === "worker" && id.startsWith("added-") && body.messages.length === 1
      ? put("test/hedge.test.js", testCase("hedge", 'require("../hedge.js");')).concat(" && touch hedge.js")
      : undefined;
  const { at, again, subjects } = await night({ features: [feature("a")], intercept });
  await add("Plant a hedge", { ...at, check: "node test/hedge.test.js" });
  await again();
  expect(subjects()).toEqual(["start", "Add a", "Plant a hedge"]);
});

test("notifications go to a webhook and a command, as text, and a dead one holds nothing up", async () => {
  const received = [];
  const answered = latch();
  const server = createServer(async (request, response) => {
    received.push(await json(request));
    // The question's notification is not answered until the run is over.
    if (received.length === 2) answered.open();
    await answered.opened;
    response.writeHead(500).end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close());
  const file = join(scratchFolder(), "news");
  const { again, journal } = await night({
    features: [feature("a")],
    lead: [call("ask_human", { question: "<!channel> $(echo run)?" })],
    options: {
      notifyUrl: `http://127.0.0.1:${server.address().port}/secret-path`,
      notifyCommand: `echo "$COPPICE_EVENT: $COPPICE_TEXT" >> ${file}`,
    },
  });
  await again();
  expect(received.sort((a, b) => b.event.localeCompare(a.event))).toMatchObject([
    { event: "question", text: expect.stringContaining("&lt;!channel&gt; $(echo run)?") },
    { event: "finished", branch: "result", text: expect.stringContaining("1 of 1 feature pass") },
  ]);
  expect(readFileSync(file, "utf8")).toMatch(/question: .*<!channel> \$\(echo run\)\?/);
  expect(journal.at(-1).text).toBe("A notification was not delivered: the webhook answered 500");
});

test("a reader that does not read cannot hold up the run", async () => {
  const { root, subjects } = makeRepository();
  const model = await modelFor({
    workers: { a: [[...Array.from({ length: 60 }, (_, i) => `: ${"x".repeat(3900 + i)}`), build("a")]] },
  });
  const plan = join(scratchFolder(), "plan.json");
  writeFileSync(plan, JSON.stringify(planOf([feature("a")])));
  const { child, done } = startCli(root, ["run", "--plan", plan, "--branch", "result", "--json"], { model });
  child.stdout.pause();
  await vi.waitFor(() => expect(subjects()).toContain("Add a"), { timeout: 120_000, interval: 300 });
  child.stdout.resume();
  expect((await done).stdout.trimEnd().split("\n").at(-1)).toContain('"state":"finished"');
});
