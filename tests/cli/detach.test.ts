import { execFile, spawn } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { status } from "../../index.ts";
import { hasSandbox, scratchFolder } from "../support/environment.ts";
import { heldRun, until } from "../support/held.ts";
import { apiError, turnOf } from "../support/model.ts";
import { latch, modelFor } from "../support/night.ts";
import { build, CLI, cli, feature, makeRepository, planOf, startCli } from "../support/project.ts";

/** Feature `a`, whose worker waits at the turn `heldAt` until `go` opens. */
async function setUp({ plan = planOf([feature("a")]), heldAt = 1, intercept = undefined } = {}) {
  const { root } = makeRepository();
  const path = join(scratchFolder(), "plan.json");
  writeFileSync(path, JSON.stringify(plan));
  const go = latch();
  const model = await modelFor({
    workers: { a: [[build("a")]] },
    intercept: intercept ?? ((asked) => (asked.role === "worker" && turnOf(asked) === heldAt ? go.opened : undefined)),
  });
  const coppice = (...args) => cli(root, args, { model });
  onTestFinished(async () => {
    go.open();
    await coppice("stop");
  });
  return { root, args: ["run", "--plan", path], go, model, coppice };
}

// It reads nothing from the terminal, closes that when its own input ends, and prints how the command ended.
const TERMINAL = `
import os, pty, sys, termios
pid, fd = pty.fork()
if pid == 0:
    if "STALL" in os.environ: termios.tcflow(1, termios.TCOOFF)
    os.execv(sys.argv[1], sys.argv[1:])
sys.stdin.read()
os.close(fd)
print("closed", flush=True)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`;

function onTerminal({ root, args, model }, env = {}) {
  const { apiKey, baseURL } = model.connection;
  const child = spawn(
    "python3",
    ["-c", TERMINAL, process.execPath, CLI, ...args, ...(hasSandbox ? [] : ["--no-sandbox"])],
    {
      cwd: root,
      env: { ...process.env, CI: "", TERM: "xterm", ANTHROPIC_API_KEY: apiKey, ANTHROPIC_BASE_URL: baseURL, ...env },
    },
  );
  const lines = [];
  child.stdout.on("data", (text) => lines.push(...String(text).split(/\s+/).filter(Boolean)));
  return { close: () => child.stdin.end() && until(() => lines[0]), ending: () => until(() => lines[1]) };
}

test("a run goes on to its end when its terminal closes", async () => {
  const setting = await setUp();
  const terminal = onTerminal(setting);
  await until(() => setting.model.to("worker").length === 2);
  await terminal.close();
  setting.go.open();
  expect(await terminal.ending()).toBe("0");
  expect((await status({ cwd: setting.root })).state).toBe("finished");
});

test("a run goes on while its terminal takes no output", async () => {
  const setting = await setUp({ heldAt: -1 });
  const terminal = onTerminal(setting, { STALL: "1" });
  await until(async () => (await status({ cwd: setting.root }).catch(() => ({}))).state === "finished");
  await terminal.close();
  expect(await terminal.ending()).toBe("0");
});

test("--detach lets go of a run that is under way, which can be watched, stopped and detached again", async () => {
  const { args, coppice, go, root } = await setUp();
  const { code, stdout } = await coppice(...args, "--detach");
  const { run, state, folder } = await status({ cwd: root });
  expect([code, state]).toEqual([0, "running"]);
  for (const text of [`Run ${run}:`, `coppice watch --run ${run}`, `coppice stop --run ${run}`, `${folder}/output.log`])
    expect(stdout).toContain(text);
  expect(await coppice("resume", "--detach")).toMatchObject({ code: 2, stderr: expect.stringContaining("is live") });

  const watching = startCli(root, ["watch"]);
  await until(() => watching.output.stdout.includes("a: a worker is on it"));
  await coppice("stop");
  expect(await watching.done).toMatchObject({ code: 3, stdout: expect.stringContaining("Stopped on request") });

  // This time the model keeps its first reply back.
  const again = await coppice("resume", "--detach", "--json");
  const last = JSON.parse(again.stdout.trimEnd().split("\n").at(-1));
  expect([again.code, last]).toEqual([
    0,
    { type: "detached", run, pid: expect.any(Number), output: `${folder}/output-2.log` },
  ]);
  go.open();
  const watched = await coppice("watch");
  expect([watched.code, watched.stdout]).toEqual([0, expect.stringContaining("a landed")]);
  expect(readFileSync(join(folder, "output.log"), "utf8")).toContain("Stopped on request");
  await until(() => readFileSync(last.output, "utf8").includes('"type":"status"'));
});

test.each([
  ["a bad plan", { plan: planOf([]) }, "at least one feature"],
  ["a suite that fails", { plan: planOf([feature("a")], { test: "sleep 1; false" }) }, "does not work"],
  [
    "a key that the first request shows to be bad",
    { intercept: (asked) => apiError(asked, 401, "authentication_error", "invalid key") ?? "handled" },
    "Set ANTHROPIC_API_KEY",
  ],
])("--detach reports %s as a refusal", async (_, options, cause) => {
  const { args, coppice, root } = await setUp(options);
  expect(await coppice(...args, "--detach")).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  expect(readdirSync(join(root, ".git/coppice")).filter((name) => name.endsWith(".log"))).toEqual([]);
});

test("Ctrl-C pauses a run that --detach has not let go of yet", async () => {
  const { args, root, model } = await setUp({ plan: planOf([feature("a")], { init: "sleep 600" }) });
  const starting = startCli(root, [...args, "--detach"], { model });
  await until(() => starting.output.stdout.includes("before any work"));
  starting.child.kill("SIGINT");
  expect([(await starting.done).code, (await status({ cwd: root })).state]).toEqual([3, "paused"]);
});

test("watch shows what agents do, leaves the run going on Ctrl-C, and tells when it is killed", async () => {
  const { root, stop } = await heldRun();
  const [leaving, staying] = [startCli(root, ["watch", "--json"]), startCli(root, ["watch"])];
  await until(() => leaving.output.stdout.includes('"type":"tool_end"') && staying.output.stdout);
  leaving.child.kill("SIGINT");
  expect([(await leaving.done).code, (await status({ cwd: root })).state]).toEqual([130, "running"]);
  await stop();
  expect(await staying.done).toMatchObject({ code: 3, stdout: expect.stringContaining("was interrupted") });
});

test("on a terminal watch draws the live view, and Ctrl-C ends it in good order", async () => {
  const { root } = await heldRun();
  const script = `
import fcntl, os, pty, struct, sys, termios
pid, fd = pty.fork()
if pid == 0:
    fcntl.ioctl(1, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 100, 0, 0))
    os.execv(sys.argv[1], sys.argv[1:])
shown = b""
while b"Add a" not in shown: shown += os.read(fd, 4096)
os.write(fd, b"\\x03")
while b"The run is live." not in shown: shown += os.read(fd, 4096)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`;
  const env = { ...process.env, CI: "", TERM: "xterm" };
  const { stdout } = await promisify(execFile)("python3", ["-c", script, process.execPath, CLI, "watch"], {
    cwd: root,
    env,
  });
  expect(stdout).toBe("130\n");
});
