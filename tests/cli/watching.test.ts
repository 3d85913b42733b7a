import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createProgressNarrator } from "../../cli/view/progress.ts";
import { summary } from "../../cli/view/summary.ts";
import { doctor, status } from "../../index.ts";
import { hasSandbox, scratchFolder } from "../support/environment.ts";
import { modelFor, night } from "../support/night.ts";
import { FILES, feature, makeRepository, planOf } from "../support/project.ts";
import { sandboxesFor } from "../support/sandboxes.ts";

afterEach(() => void vi.unstubAllEnvs());

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
const watchOf = (idleMs) => ({ step: "suite", log: join(scratchFolder(), "logs", "suite.log"), idleMs });
const until = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;

test("a log grows as its command runs, and never holds part of a secret", async () => {
  vi.stubEnv("SERVICE_KEY", "First-4f9a\nSecond-1c77");
  const events = [];
  const { exec, worktree } = await (await sandboxesFor())({ onProgress: (event) => events.push(event) });
  const watch = watchOf();
  const pieces = ["one\\nFirst-4f9a\\nSec", "ond-1c77\\ntwo\\nghp_0123", `${"x".repeat(36)}\\nthree`];
  const running = exec(
    pieces.map((text) => `printf '${text}'`).reduce((all, next, i) => `${all}; ${until(`go${i}`)}; ${next}`),
    60_000,
    watch,
  );
  for (const [i, text] of ["one\n", "one\n[redacted]\ntwo\n"].entries()) {
    await eventually(() => expect(readFileSync(watch.log, "utf8")).toBe(text));
    writeFileSync(join(worktree.path, `go${i + 1}`), "");
  }
  const { output } = await running;
  expect([output, readFileSync(watch.log, "utf8")]).toEqual(Array(2).fill("one\n[redacted]\ntwo\n[redacted]\nthree"));
  expect(events.slice(-2)).toMatchObject([
    { step: "suite", lastLine: "two", log: watch.log, ended: false },
    { lastLine: "three", ended: true },
  ]);
});

describe.skipIf(process.platform !== "linux").each([hasSandbox, false])("with sandbox %s", (sandbox) => {
  test("a silent and idle command is stopped as hung, whatever polls beside it", async () => {
    const services = [{ name: "db", command: "node -e 'setInterval(() => {}, 100)'", ready: "true" }];
    const { exec, sh } = await (await sandboxesFor({ sandbox }))({ services });
    const execution = await exec("echo 3 passing; node -e 'setInterval(() => {}, 50)'", 100_000, watchOf(1000));
    expect(execution).toMatchObject({ hung: true, timedOut: true, output: "3 passing\n" });
    expect(await sh("echo next")).toBe("next");
  });

  test("one that computes in short-lived processes, or prints, is left alone", async () => {
    const { exec } = await (await sandboxesFor({ sandbox }))();
    const computes = "while [ $SECONDS -lt 4 ]; do node -e 0; done";
    const prints = "while [ $SECONDS -lt 8 ]; do printf .; sleep 0.2; done";
    expect(await exec(`${computes}; ${prints}`, 100_000, watchOf(2000))).toMatchObject({
      exitCode: 0,
      timedOut: false,
    });
  });
});

test("the status of a live run shows set-up as it runs, and that of a finished run shows nothing", async () => {
  const repository = makeRepository();
  const signals = scratchFolder();
  const init = `echo fetching; ${until(`${signals}/go`)}`;
  const ending = night({ repository, features: [feature("a")], project: { init }, options: { readPaths: [signals] } });
  const look = () => status({ cwd: repository.root });
  await eventually(async () => expect((await look()).running[0].seconds).toBeGreaterThan(2));
  const live = await look();
  writeFileSync(join(signals, "go"), "");
  const { journal } = await ending;
  expect(live.running[0]).toMatchObject({
    step: "set-up",
    command: expect.stringMatching(/^echo/),
    lastLine: "fetching",
  });
  expect(summary(live)).toMatch(/▸ set-up, \d+ s: echo fetching.* → fetching\n {4}Log: /);
  expect([dirname(live.running[0].log), existsSync(live.running[0].log)]).toEqual([join(live.folder, "logs"), true]);
  expect(await look()).not.toHaveProperty("running");
  expect(journal.filter(({ type }) => type === "running")).toEqual([]);
});

test("doctor tells each finding when it is known, and what is running meanwhile", async () => {
  const signals = scratchFolder();
  const plan = planOf([feature("a")], { init: until(`${signals}/go`) });
  const { root } = makeRepository({ files: { ...FILES, "plan.json": JSON.stringify(plan) } });
  const told = new Set();
  function onEvent({ type, name }) {
    told.add(name ?? type);
    if (type === "running") writeFileSync(join(signals, "go"), "");
  }
  const { connection } = await modelFor({});
  await doctor({ cwd: root, plan: "plan.json", sandbox: hasSandbox, readPaths: [signals], connection, onEvent });
  expect([...told]).toEqual(["git", "settings", "sandbox", "credentials", "running", "set-up", "suite"]);
});

test("a plain view tells of a long command now and then, in text that a terminal does not obey", () => {
  const narrate = createProgressNarrator();
  const about = { step: "suite", command: "npm test", lastLine: "a\x1b[2J", log: "/a.log", ended: false };
  expect(Array.from({ length: 70 }, (_, seconds) => narrate({ ...about, seconds })).filter(Boolean)).toEqual(
    ["15 s", "45 s"].map((time) => `▸ suite, ${time}: npm test → a\ufffd[2J`),
  );
});
