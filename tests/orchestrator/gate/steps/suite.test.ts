import { once as event } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { night } from "../../../support/night.ts";
import { BREAK_AREA, build, FILES, feature, put, testCase } from "../../../support/project.ts";

const once = { attempts: 1 };

/** `toss` is an expression that is true or false as `isHeads` says of the nth call, counted over all sandboxes. */
async function coin(isHeads) {
  let tosses = 0;
  const server = createServer((socket) => socket.end(isHeads(++tosses) ? "heads" : "tails")).listen(0, "127.0.0.1");
  await event(server, "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const toss = `(require("child_process").execFileSync("bash", ["-c", "cat < /dev/tcp/127.0.0.1/${port}"]) == "heads")`;
  return { toss, options: { ...once, forwardPorts: [port] } };
}

test.each([
  ["the suite", "node test/a.test.js"],
  ["the check too", "node test/a.test.js && sh suite.sh"],
])("an old flake in %s is reported, and costs no attempt", async (_, check) => {
  const { toss, options } = await coin((n) => n % 2 === 1);
  const { of, status } = await night({
    files: { ...FILES, "test/weather.test.js": testCase("weather", `assert.ok(${toss});`) },
    features: [feature("a", { check })],
    options,
  });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
  expect(status.flaky).toEqual(["test/weather.test.js > weather"]);
});

test.each([
  ["its own test", (toss) => put("src/a.js", `exports.name = Date.now() && ${toss} && "a";`), "The check of a"],
  [
    "an old test",
    (toss) => put("src/area.js", `exports.area = (w, d) => Date.now() && ${toss} && w * d;`),
    "area multiplies",
  ],
])("a change that makes %s flaky does not get through by luck", async (_, change, name) => {
  const { toss, options } = await coin((n) => n % 2 === 1);
  const { of, status } = await night({ workers: { a: [[build("a"), change(toss)]] }, options });
  expect(of.a.failure).toMatchObject({ kind: "flaky", summary: expect.stringContaining(name) });
  expect(status.flaky).toEqual([]);
});

test("a change that failed and is handed in again unchanged must pass many times", async () => {
  const { toss, options } = await coin((n) => n % 2 === 0);
  const { of } = await night({
    workers: { a: [[build("a"), put("src/a.js", `exports.name = ${toss} && "a";`)]] },
    options: { ...options, attempts: 2 },
  });
  expect(of.a).toMatchObject({ state: "failed", failure: { kind: "flaky" } });
});

test("a hang is stopped after gateSeconds, and is not run again", async () => {
  const { of, journal } = await night({
    files: { ...FILES, "suite.sh": "if [ -f src/a.js ]; then sleep 600; fi\n" },
    features: [feature("a", { check: "test -f src/a.js" })],
    options: { ...once, gateSeconds: 4 },
  });
  expect(of.a.failure.summary).toMatch(/was stopped after \d+ s \(the setting gateSeconds\)/);
  expect(journal.filter(({ command }) => command === "sh suite.sh")).toHaveLength(2);
});

/** A suite that lets the queue fill up behind the first candidate, so that the rest are tried as one batch. */
async function batched(ids, { files = FILES, features = [], ...script }) {
  let stacked = 0;
  let open = () => {};
  const isFull = new Promise((resolve) => {
    open = resolve;
  });
  const server = createServer((socket) => void isFull.then(() => socket.end())).listen(0, "127.0.0.1");
  await event(server, "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const onEvent = ({ type, candidates }) => {
    if (type === "stacked") stacked += candidates.length;
    if (stacked > ids.length) open();
  };
  return night({
    files: {
      ...files,
      "suite.sh": `[ ! -f src/first.js ] || bash -c 'cat < /dev/tcp/127.0.0.1/${port}'\n${files["suite.sh"]}`,
    },
    features: ["first", ...ids].map((id, i) =>
      feature(id, { ...features.find((each) => each.id === id), dependsOn: i > 0 ? ["first"] : [] }),
    ),
    ...script,
    options: { ...once, workers: 1, suites: 1, forwardPorts: [port], onEvent },
  });
}

test("a bad candidate in a batch is found, and the evidence of the rest names the commit that was tested", async () => {
  const { states, of, sh, journal } = await batched(["a", "b", "bad", "c"], {
    workers: { bad: [[build("bad"), BREAK_AREA]] },
  });
  expect(
    journal.some(({ job }) => job?.kind === "trial" && ["a", "b", "bad", "c"].every((id) => job.features.includes(id))),
  ).toBe(true);
  expect(states).toEqual({ first: "passed", a: "passed", b: "passed", bad: "failed", c: "passed" });
  expect([of.a.evidence.commit, of.a.evidence.check.commit]).toEqual([of.b.commit, of.b.commit]);
  expect(sh("git reflog show --format=%H result")).not.toContain(of.a.commit);
});

test.each([
  ["an ignored file", "name.local"],
  ["a change to a dependency", "vendor/name"],
])("%s that one check leaves neither helps nor hinders the next", async (_, path) => {
  const { states } = await batched(["litter", "leans", "trips"], {
    project: { init: "mkdir -p vendor; : > vendor/name" },
    features: [
      { id: "litter", check: `node test/litter.test.js && echo left > ${path}` },
      { id: "leans", check: `node test/leans.test.js && test -s ${path}` },
      { id: "trips", check: `node test/trips.test.js && test ! -s ${path}` },
    ],
  });
  expect(states).toEqual({ first: "passed", litter: "passed", leans: "failed", trips: "passed" });
});
