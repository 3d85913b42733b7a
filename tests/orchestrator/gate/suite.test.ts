import { once as event } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { night } from "../../support/night.ts";
import { BREAK_AREA, build, FILES, feature, makeRepository, put, testCase } from "../../support/project.ts";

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

test("set-up runs again when dependencies change", async () => {
  const { states } = await night({
    files: { ...FILES, "requirements.txt": "spade\n" },
    project: { init: "mkdir -p vendor; cp requirements.txt vendor" },
    features: [feature("a", { check: "grep rake vendor/requirements.txt" })],
    workers: { a: [["echo rake >> requirements.txt"]] },
    options: once,
  });
  expect(states).toEqual({ a: "passed" });
});

test("declared caches outlive a checkout, and other ignored files do not", async () => {
  const { states } = await night({
    files: {
      ...FILES,
      ".gitignore": "out/\n*.local\n",
      "suite.sh": "[ ! -f src/a.js ] || [ -f out/kept -a ! -f x.local ]\n",
    },
    project: { caches: ["out"] },
    features: [feature("a", { check: "test -f src/a.js && mkdir -p out && touch out/kept x.local" })],
    options: once,
  });
  expect(states).toEqual({ a: "passed" });
});

test("a lockfile conflict is settled by making the lockfile again", async () => {
  const packageOf = (name) => JSON.stringify({ name, version: "1.0.0" });
  const lock = "npm install --package-lock-only --offline --no-audit --no-fund";
  const repository = makeRepository({
    files: {
      ...FILES,
      "package.json": JSON.stringify({ name: "garden", workspaces: ["p/*"] }),
      "p/z/package.json": packageOf("z"),
    },
  });
  repository.sh(`${lock} && git add -A && git commit -qm lock`);
  const add = (id) => [[build(id), put(`p/${id}/package.json`, packageOf(id)), lock]];
  const { status, sh } = await night({ repository, workers: { a: add("a"), b: add("b") }, options: once });
  expect(status.features).toMatchObject(Array(2).fill({ passes: true, conflicts: 0 }));
  const { packages } = JSON.parse(sh("git show result:package-lock.json"));
  expect(Object.keys(packages).filter((path) => path.startsWith("p/"))).toEqual(["p/a", "p/b", "p/z"]);
});

test("a secret, a dependency folder, a huge file and conflict markers are sent back, whatever the file's name", async () => {
  const odd = 'src/a "b"\tü.txt';
  const { of, sh, model } = await night({
    workers: {
      a: [
        [
          build("a"),
          "ln -sf area.js src/beds.txt",
          put(odd, "<<<<<<< ours"),
          `printf 'x\\rdiff --git a/x b/x\\nghp_%036d\\n' 7 > 'src/the key'`,
          put("node_modules/x/index.js", ""),
          "head -c 11000000 /dev/zero > big.bin",
        ],
        [put(odd, "fine"), "rm -rf 'src/the key' node_modules big.bin"],
      ],
    },
  });
  const told = model
    .to("worker")
    .at(-1)
    .body.messages.flatMap(({ content }) => content.map(({ text }) => text))
    .join();
  for (const part of ["left out: node_modules/.", "left out: big.bin.", `left in: ${odd}.`, "secret in: src/the key."])
    expect(told).toContain(part);
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 1 });
  expect(sh("git diff -z --name-only main result").split("\0")).toEqual([
    odd,
    "src/a.js",
    "src/beds.txt",
    "test/a.test.js",
    "",
  ]);
});
