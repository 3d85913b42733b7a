import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { Redis } from "ioredis";
import { describe, expect, onTestFinished, test } from "vitest";
import { status, tell } from "../../../index.ts";
import { isolates, scratchFolder } from "../../support/environment.ts";
import { scaleArea } from "../../support/held.ts";
import { call, turnOf } from "../../support/model.ts";
import { latch, modelFor, readJournal } from "../../support/night.ts";
import { BREAK_AREA, build, cli, FILES, feature, MEND_AREA, makeRepository, planOf } from "../../support/project.ts";
import { hasRedis, makeFleet, PASSWORD, until } from "../../support/servers/fleet.ts";
import { serve } from "../../support/servers/json.ts";

const machineOf = ({ response }) => response.req.headers.authorization.split("-")[2];
/** A second run of the first step would show as a second line. */
const stepsOf = (id) => [[`echo once >> src/${id}.log`, build(id), `node test/${id}.test.js`]];
const settings = { leaseSeconds: 3 };

async function fleetFor(options = {}) {
  const fleet = await makeFleet(options);
  onTestFinished(fleet.close);
  return fleet;
}

function redisFor({ url }) {
  const client = new Redis(url).on("error", () => {});
  onTestFinished(() => client.disconnect());
  return client;
}

async function expectAllLandedOnce(fleet, run, ids) {
  const { code, stdout, stderr } = await run.done;
  expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: "" });
  expect(fleet.subjects().sort()).toEqual([...ids.map((id) => `Add ${id}`), "start"]);
  for (const id of ids) expect(fleet.sh(`git show result:src/${id}.log`)).toBe("once");
  const ended = await status({ cwd: fleet.root });
  expect(ended.features.map(({ failedAttempts }) => failedAttempts)).toEqual(ids.map(() => 0));
  expect(fleet.remoteRefs()).toBe("");
  return ended;
}

describe.skipIf(!hasRedis)("with a queue", () => {
  test("a machine tests held work as if it had a yes, so that its dependant is ready too", async () => {
    const fleet = await fleetFor();
    const model = await modelFor({ workers: { a: [[build("a"), scaleArea(2)], []], b: [[build("b")]] } });
    await fleet.startMachine("only", model);
    await fleet.startRun(planOf([feature("a"), feature("b", { dependsOn: ["a"] })]), model).done;
    expect((await status({ cwd: fleet.root })).features).toMatchObject([{ state: "held" }, { landsWith: ["a"] }]);
  });

  test("machines build and test, and mail, transcripts, spend and evidence reach the coordinator", async () => {
    const fleet = await fleetFor();
    const intercept = async (asked) => {
      if (asked.role !== "worker" || asked.feature !== "a" || turnOf(asked) > 0) return;
      await tell("a", "Mind the roses", { cwd: fleet.root });
    };
    const keys = new Set();
    const model = await modelFor({
      workers: {
        a: [[call("send_message", { to: "lead", content: "Which bed?" }), build("a")]],
        b: [[build("b"), BREAK_AREA], [MEND_AREA]],
        c: [["cat src/a.js", build("c")]],
      },
      intercept: (asked) => keys.add(`${asked.role} ${machineOf(asked)}`) && intercept(asked),
    });
    const traffic = [];
    const spy = redisFor(fleet).on("pmessageBuffer", (_, __, data) => traffic.push(gunzipSync(data).toString()));
    await spy.psubscribe("*");
    const [maker, tester] = await Promise.all([
      fleet.startMachine("maker", model, { args: ["--workers", "2", "--suites", "0"] }),
      fleet.startMachine("tester", model, { args: ["--workers", "0"] }),
    ]);
    const plan = planOf([feature("a"), feature("b"), feature("c", { dependsOn: ["a"] })]);
    const notifyUrl = "http://127.0.0.1:1/Hook-secret";
    const { code, stdout } = await fleet.startRun(plan, model, { settings: { notifyUrl } }).done;

    expect(code, stdout).toBe(0);
    const { features, folder, spendUsd } = await status({ cwd: fleet.root });
    expect(features.map(({ failedAttempts, evidence }) => [failedAttempts, evidence.check.machine])).toEqual([
      [0, "tester"],
      [1, "tester"],
      [0, "tester"],
    ]);
    expect(readFileSync(join(folder, features[0].evidence.check.log), "utf8")).toContain("a has a name");
    expect((await cli(fleet.root, ["status"])).stdout).toContain("on the machine tester");
    expect((await cli(fleet.root, ["logs", "b"])).stdout).toMatch(/The suite fails.*Finished b/s);
    expect(model.shown("worker", "a").split("Mind the roses")).toHaveLength(2);
    expect(model.shown("lead")).toContain("Which bed?");
    expect(model.results("worker", "c")[0]).toContain('exports.name = "a"');
    expect([...keys].sort()).toEqual(["lead for", "reviewer for", "worker maker"]);
    const spent = readJournal(folder).filter(({ type }) => type === "spent");
    expect(spent).toHaveLength(model.requests.length);
    expect(spendUsd).toBeGreaterThan(0);
    expect(fleet.remoteRefs()).toBe("");

    for (const { child } of [maker, tester]) child.kill("SIGINT");
    const left = await Promise.all([maker.done, tester.done]);
    expect(left.map((each) => [each.code, each.stderr])).toEqual([
      [0, ""],
      [0, ""],
    ]);
    expect(JSON.stringify([traffic, left, stdout, readJournal(folder)])).not.toMatch(/Queue-p|Key-of-|dummy-key/);
    expect(JSON.stringify(traffic)).not.toContain("Hook-secret");
  });

  const DISASTERS = {
    "a machine is killed": ({ machine }) => machine.child.kill("SIGKILL"),
    "a machine leaves": ({ machine }) => machine.child.kill("SIGINT"),
    async "a machine is frozen and comes back"({ machine, run, answerLate }) {
      machine.child.kill("SIGSTOP");
      await until(() => run.output.stdout.includes("went silent"));
      answerLate();
      machine.child.kill("SIGCONT");
    },
    async "the server restarts"({ fleet, answerLate }) {
      fleet.redis.kill("SIGKILL");
      await once(fleet.redis, "exit");
      answerLate();
      await fleet.startRedis();
    },
    async "the git remote is away"({ fleet, run, machine, answerLate }) {
      fleet.git.kill("SIGKILL");
      answerLate();
      await until(() => (run.output.stdout + machine.output.stdout).includes("git remote is away"));
      await fleet.startGit();
    },
    async "the coordinator is killed"({ run, restart }) {
      run.child.kill("SIGKILL");
      await run.done;
      restart();
    },
  };

  test.each(Object.keys(DISASTERS))("nothing is lost and nothing lands twice when %s", async (name) => {
    const fleet = await fleetFor();
    const ids = ["a", "b", "c"];
    const [reached, late] = [latch(), latch()];
    let isFirst = true;
    const intercept = async (asked) => {
      if (!isFirst || asked.feature !== "a" || turnOf(asked) !== 2) return undefined;
      isFirst = false;
      reached.open(machineOf(asked));
      await late.opened;
      return name.includes("frozen") ? "echo from-the-frozen-one >> src/a.log" : undefined;
    };
    const model = await modelFor({ workers: Object.fromEntries(ids.map((id) => [id, stepsOf(id)])), intercept });
    const [one, two] = await Promise.all(["one", "two"].map((each) => fleet.startMachine(each, model)));
    const start = () => fleet.startRun(planOf(ids.map((id) => feature(id))), model, { settings });
    let run = start();
    const restart = () => {
      run = start();
    };
    await DISASTERS[name]({ fleet, machine: { one, two }[await reached.opened], run, restart, answerLate: late.open });

    await expectAllLandedOnce(fleet, run, ids);
    // At most the turn in flight is paid for again.
    expect(model.to("worker", "a").length).toBeLessThanOrEqual(5);
  });

  test("a machine on which the suite cannot pass blames no candidate, and one that joins takes over", async () => {
    const fleet = await fleetFor({
      files: { ...FILES, "suite.sh": `[ -z "$BROKEN" ] || exit 1\n${FILES["suite.sh"]}` },
    });
    const model = await modelFor({ workers: { a: stepsOf("a") } });
    const plan = planOf([feature("a")]);
    await fleet.startMachine("broken", model, { settings: { env: ["BROKEN"] }, env: { BROKEN: "1" } });
    expect(await fleet.startRun(plan, model).done).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/broken cannot do its (trial|prove): What has landed does not pass there/),
    });
    const run = fleet.startRun(plan, model);
    await fleet.startMachine("sound", model);
    expect((await expectAllLandedOnce(fleet, run, ["a"])).features[0].evidence.check.machine).toBe("sound");
  });

  test("the budget holds across machines, and a race runs on one", async () => {
    const fleet = await fleetFor();
    const intercept = ({ body }) =>
      body.tools[0].name === "submit_choice" ? call("submit_choice", { best: 2 }) : undefined;
    const model = await modelFor({ workers: { a: stepsOf("a") }, intercept });
    await fleet.startMachine("one", model);
    const plan = planOf([feature("a", { difficulty: "hard" })]);
    const paused = await fleet.startRun(plan, model, { settings: { bestOf: 2, budget: 0.001 } }).done;
    expect([paused.code, model.requests.length]).toEqual([3, 1]);
    await expectAllLandedOnce(fleet, fleet.startRun(plan, model, { settings: { bestOf: 2 } }), ["a"]);
    expect(model.to("worker")).toHaveLength(8);
  });

  test.skipIf(!isolates)("neither commands nor set-up can reach a queue that has no password", async () => {
    const fleet = await fleetFor({ password: "" });
    const other = await serve(() => ({ reached: true }));
    const tunnel = (port) =>
      `exec 3<>/dev/tcp/127.0.0.1/\${http_proxy##*:}; printf 'CONNECT 127.0.0.1:${port} HTTP/1.1\\r\\n\\r\\n' >&3; head -1 <&3`;
    const direct = `(exec 3<>/dev/tcp/127.0.0.1/${fleet.redisPort}) 2>&1 || true`;
    const model = await modelFor({ workers: { a: [[direct, call("run_setup"), ...stepsOf("a")[0]]] } });
    await fleet.startMachine("one", model);
    const init = [direct, tunnel(fleet.redisPort), tunnel(new URL(other).port)].join("\n");
    await expectAllLandedOnce(fleet, fleet.startRun(planOf([feature("a")], { init }), model), ["a"]);
    expect(model.results("worker").slice(0, 2)).toEqual([
      expect.stringContaining("refused"),
      expect.stringMatching(/refused.* 403 .* 403 /s),
    ]);
  });

  test("TLS works, and another version is named on both sides", async () => {
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(scratchFolder(), name));
    const subject = ["-subj", "/CN=queue", "-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject],
      { stdio: "ignore" },
    );
    const redis = (port) => [
      "--port",
      0,
      "--tls-port",
      port,
      "--tls-cert-file",
      cert,
      "--tls-key-file",
      key,
      "--tls-auth-clients",
      "no",
    ];
    const fleet = await fleetFor({ scheme: "rediss", redis });
    const stranger = new Redis(fleet.url, { tls: { ca: readFileSync(cert) } });
    onTestFinished(() => stranger.disconnect());
    const model = await modelFor({ workers: { a: stepsOf("a") } });
    const env = { NODE_EXTRA_CA_CERTS: cert };
    const run = fleet.startRun(planOf([feature("a")]), model, { env });
    const idle = await fleet.startMachine("idle", model, { env, args: ["--workers", "0"] });
    const presence = gzipSync(JSON.stringify({ name: "old", version: "0.0.1", attempts: 1, suites: 1 }));
    await until(async () => {
      for (const channel of ["machines", "coordinators"]) await stranger.publish(`coppice:${channel}`, presence);
      return (
        [run, idle].every(({ output }) => output.stdout.includes("old has Coppice 0.0.1")) &&
        run.output.stdout.includes("No machine offers attempts")
      );
    });
    await fleet.startMachine("one", model, { env });
    await expectAllLandedOnce(fleet, run, ["a"]);
  });

  test("Ctrl-C ends both sides while the server is down and the remote is frozen", async () => {
    const fleet = await fleetFor();
    const reached = latch();
    const model = await modelFor({ intercept: () => reached.open() ?? "handled" });
    const machine = await fleet.startMachine("one", model);
    const run = fleet.startRun(planOf([feature("a")]), model);
    await reached.opened;
    fleet.git.kill("SIGSTOP");
    fleet.redis.kill("SIGKILL");
    await until(() => run.output.stdout.includes("server is away"));
    for (const { child } of [machine, run]) child.kill("SIGINT");
    expect(await machine.done).toMatchObject({ code: 0, stderr: "" });
    expect(await run.done).toMatchObject({
      code: 3,
      stderr: "",
      stdout: expect.stringContaining("still on the remote"),
    });
  });

  test("bad input is refused before any spend, without the password", async () => {
    const fleet = await fleetFor();
    const model = await modelFor();
    const { root } = makeRepository();
    const wrong = fleet.url.replace("4711", "4712");
    for (const [args, cause] of [
      [["worker", "--queue", wrong], "WRONGPASS"],
      [["worker", "--queue", `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:1`], "ECONNREFUSED"],
      [["worker", "--queue", `:${PASSWORD}@host`], "must be like"],
      [["worker", "--queue", fleet.url, "--workers", "0", "--suites", "0"], "nothing to offer"],
      [["run", "Add a", "--queue", fleet.url], "needs --remote"],
      [["run", "Add a", "--queue", fleet.url, "--remote", "nowhere"], "remote cannot be used"],
    ]) {
      const { code, stdout, stderr } = await cli(root, args, { model });
      expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
      expect(stdout + stderr).not.toContain("Queue-p");
    }
    expect(model.requests).toEqual([]);
  });
});
