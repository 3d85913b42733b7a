import { spawn, spawnSync } from "node:child_process";
import { appendFileSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readIfPresent } from "../../../host/files.ts";
import { Runner } from "../../../host/sandbox/runner.ts";
import { Secrets } from "../../../host/secrets.ts";
import { clean, drop, retry, tell, update } from "../../../index.ts";
import { killRun } from "../../../scripts/kill/run.ts";
import { Journal } from "../../../state/journal.ts";
import { RunFolder } from "../../../state/runs/folder.ts";
import { becomeOwner, liveOwner } from "../../../state/runs/owner.ts";
import { isolates, scratchFolder } from "../../support/environment.ts";
import { heldRun, scaleArea, until } from "../../support/held.ts";
import { call, say, turnOf } from "../../support/model.ts";
import { night, readJournal } from "../../support/night.ts";
import { build, CLI, cli, feature, makeRepository, planOf } from "../../support/project.ts";
import { plainShell } from "../../support/sandboxes.ts";

const STACK_TRACE = /\n\s+at /;
const transcriptOf = ({ folder }) => join(folder.agent("a"), "transcript.jsonl");
const withLine = (number, line) => (text) =>
  text
    .split("\n")
    .toSpliced(number - 1, 1, ...line)
    .join("\n");

test("a run that is killed at seeded moments loses nothing and repeats nothing", async () => {
  const { kills, problems } = await killRun(1, 8);
  expect(problems).toEqual([]);
  expect(kills.length).toBeGreaterThan(0);
}, 600_000);

test("Ctrl-C pauses with the edits on a branch, and a finished run costs nothing to start again", async () => {
  const { stop, again, sh, folder, model, subjects } = await heldRun();
  expect((await stop("SIGINT")).code).toBe(3);
  expect(sh(`git show coppice-work/${folder.id}/a:src/a.js`)).toBe('exports.name = "a";');
  expect((await again()).code).toBe(0);
  expect(model.to("worker").map(turnOf)).toEqual([0, 1, 1]);
  const paid = model.requests.length;
  expect((await again()).code).toBe(0);
  expect(model.requests).toHaveLength(paid);
  expect(subjects()).toEqual(["start", "Add a"]);
});

test("a command cut short by a kill is answered as interrupted, and not run again", async () => {
  const { stop, again, sh, model } = await heldRun({ inCommand: true });
  await stop();
  expect((await again()).code).toBe(0);
  expect(model.results("worker")[1]).toMatch(/^interrupted/);
  expect(sh("git show result:count.txt")).toBe("once");
});

test("git does not outlive the process that started it", async () => {
  const file = join(scratchFolder(), "pid");
  const script = `const { Git } = await import(${JSON.stringify(join(CLI, "../../host/git/git.js"))});
    await new Git("/").script(${JSON.stringify(`sh -c 'echo $$ > ${file}; exec sleep 600'`)});`;
  const parent = spawn(process.execPath, ["--input-type=module", "-e", script]);
  const pid = await until(() => readIfPresent(file)?.trim());
  parent.kill("SIGKILL");
  await until(() => !spawnSync("ps", ["-o", "args=", "-p", pid], { encoding: "utf8" }).stdout.includes("sleep 600"));
});

test("a sandbox that fails to start is started again, and the command runs once", async () => {
  const starts = [["false"], ["bash", "--norc"]];
  const runner = new Runner({
    cwd: scratchFolder(),
    start: async () => plainShell(starts.shift(), process.env),
    services: [],
    secrets: new Secrets({}, []),
    onCommand() {},
  });
  const signal = new AbortController().signal;
  const result = await runner.exec("echo ran >> log; cat log", { timeoutMs: 60_000, signal });
  await runner.close();
  expect([result.exitCode, result.output.trim()]).toEqual([0, "ran"]);
});

test("a second orchestrator is refused while the first lives, even frozen, and starts once it is killed", async () => {
  const { live, stop, again } = await heldRun();
  const refusal = { code: 2, output: expect.stringContaining(`is live in process ${live.child.pid}`) };
  expect(await again()).toEqual(refusal);
  live.child.kill("SIGSTOP");
  expect(await again()).toEqual(refusal);
  await stop();
  expect((await again()).code).toBe(0);
});

test("a run stays live without its owner file, at a long path, after a move and from another namespace", async () => {
  const repository = makeRepository({ name: "garden-".repeat(30) });
  const { live, folder, root, release } = await heldRun({ repository });
  live.child.kill("SIGSTOP");
  rmSync(folder.file("owner"));
  const moved = `${root}-moved`;
  renameSync(root, moved);
  const scratch = process.env.COPPICE_TEST_SCRATCH;
  const container = ["bwrap", "--unshare-all", "--dev-bind", "/", "/", "--proc", "/proc", "--tmpfs", "/tmp"];
  const seen = [scratch, join(CLI, "../../..")].flatMap((path) => ["--bind", path, path]);
  for (const before of [[], ...(isolates ? [[...container, ...seen]] : [])]) {
    const coppice = (...args) => {
      const [program, ...rest] = [...before, process.execPath, CLI, ...args];
      return spawnSync(program, rest, { cwd: moved, encoding: "utf8" });
    };
    expect(coppice("resume")).toMatchObject({ status: 2, stderr: expect.stringContaining("live in another process") });
    expect(JSON.parse(coppice("status", "--json").stdout).state).toBe("running");
    expect(coppice("clean").stdout).toMatch(/^Kept .* is live/);
  }
  renameSync(moved, root);
  live.child.kill("SIGCONT");
  release();
  expect((await live.done).code).toBe(0);
});

test("an owner file that names a living process does not make a killed run live", async () => {
  const { stop, again, folder } = await heldRun();
  await stop();
  writeFileSync(folder.file("owner"), `${process.pid}\n`);
  expect((await again()).code).toBe(0);
});

test("of many who want a run at once exactly one gets it, whoever asks about it meanwhile", async () => {
  const folder = new RunFolder(scratchFolder());
  const asking = Array.from({ length: 8 }, () => liveOwner(folder));
  const claims = await Promise.allSettled(Array.from({ length: 8 }, () => becomeOwner(folder)));
  await Promise.all(asking);
  const releases = claims.flatMap(({ value }) => value ?? []);
  expect(releases).toHaveLength(1);
  releases[0]();
  expect(await liveOwner(folder)).toBeUndefined();
});

test("a journal that has gained a second writer stays whole, and the first gives way", async () => {
  const { live, folder, release, again } = await heldRun();
  live.child.kill("SIGSTOP");
  const second = new Journal(folder);
  second.append({ type: "notice", text: "From another machine." });
  second.close();
  live.child.kill("SIGCONT");
  release();
  expect(await live.done).toMatchObject({ code: 3, stdout: expect.stringContaining("writes no more to it") });
  expect(readJournal(folder.path).at(-1).text).toBe("From another machine.");
  expect((await again()).code).toBe(0);
});

test("an initializer that refused gets a new conversation on resume, with the user's advice", async () => {
  const { status, again, at, model } = await night({
    features: [feature("a")],
    options: { goal: "Add a" },
    initializer: [
      ({ body }) =>
        JSON.stringify(body).includes("It is my own garden")
          ? call("submit_plan", planOf([feature("a")]))
          : { ...say("No."), stop: "refusal" },
    ],
  });
  expect(status).toMatchObject({ state: "paused", reason: expect.stringContaining("coppice tell initializer") });
  expect([(await again()).status.state, model.to("initializer").length]).toEqual(["paused", 2]);
  await tell("initializer", "It is my own garden", { cwd: at.cwd });
  expect((await again()).states).toEqual({ a: "passed" });
});

test("damage to a state file is reported, and nothing is built on it", async () => {
  const run = await heldRun();
  const { stop, again, folder, slot, model, subjects } = run;
  await stop();
  const record = join(slot, "record.json");
  const results = folder.file(readJournal(folder.path).find(({ baseline }) => baseline).baseline.results);
  const damages = [
    [folder.journal, withLine(4, ["{oops"]), /is damaged at line 4 .*Restore it/],
    [folder.journal, withLine(4, []), /is damaged at line 4 \(a line is missing/],
    [folder.journal, (text) => text.replace(/"worktrees":"[^"]*/, "$&/other"), /did not make the folder/],
    [record, () => "", /is damaged .*delete that folder/],
    [record, () => "{}", /is damaged .*delete that folder/],
    [transcriptOf(run), withLine(3, ['{"type":"assistant"}']), /is damaged at line 3 .*with its edits kept/],
    [results, () => "{}", /is damaged .*Restore it/],
  ];
  for (const [path, damage, message] of damages) {
    const whole = readFileSync(path, "utf8");
    writeFileSync(path, damage(whole));
    const { code, output } = await again();
    expect(output).toContain(path);
    expect(output).toMatch(message);
    expect(output).not.toMatch(STACK_TRACE);
    expect([2, 3]).toContain(code);
    expect(subjects()).toEqual(["start"]);
    writeFileSync(path, whole);
  }
  expect((await again()).code).toBe(0);
  expect(model.to("worker").map(turnOf)).toEqual([0, 1, 1]);
});

test("torn last lines are reported and cost only themselves", async () => {
  const run = await heldRun();
  await run.stop();
  for (const path of [run.folder.journal, transcriptOf(run)]) appendFileSync(path, '{"type":"assi');
  const { code, output } = await run.again();
  expect(output).toContain("The journal's last line was cut short");
  expect(output).toContain(`The last line of ${transcriptOf(run)} was cut short`);
  expect(code).toBe(0);
  expect(run.model.to("worker").map(turnOf)).toEqual([0, 1, 1]);
});

test("without its transcript a worker starts a new conversation on the edits that it had made", async () => {
  const run = await heldRun({ inCommand: true });
  await run.stop();
  rmSync(transcriptOf(run));
  run.model.requests.length = 0;
  const { child, done } = run.start();
  await until(() => run.model.to("worker").length > 0);
  child.kill("SIGINT");
  await done;
  expect(run.model.to("worker")[0].text).toContain("Add a");
  expect(run.sh(`git show coppice-work/${run.folder.id}/a:count.txt`)).toContain("once");
});

test("when worktrees are deleted after a kill, the user and the worker are told what is lost", async () => {
  const { stop, again, worktrees, model, root, sh } = await heldRun({ steps: [build("a")] });
  await stop();
  rmSync(worktrees, { recursive: true });
  const { code, output } = await again();
  expect(output).toContain("The worktree of a is gone");
  expect(model.shown("worker")).toContain("Your worktree was deleted");
  expect(code).toBe(0);
  expect(JSON.parse((await cli(root, ["status", "--json"])).stdout).features[0].failedAttempts).toBe(0);
  expect(sh("git worktree list").split("\n")).toHaveLength(1);
});

test("worktrees that are deleted after a pause are made again from the saved work", async () => {
  const { stop, again, worktrees, sh } = await heldRun();
  await stop("SIGINT");
  rmSync(worktrees, { recursive: true });
  sh("git worktree prune && git gc -q --prune=now");
  const { code, output } = await again();
  expect(output).not.toContain("is gone");
  expect(code).toBe(0);
});

test("a killed run goes on with its edits after the repository has moved, but not in a copy", async () => {
  const { stop, again, root, sh, worktrees } = await heldRun();
  await stop();
  // What a kill in the middle of `git worktree add` leaves.
  sh(`mkdir -p '${worktrees}/worker2/garden' .git/worktrees/half; cd .git/worktrees/half
    echo '${worktrees}/worker2/garden/.git' > gitdir; touch commondir locked`);
  sh(`cp -a . '${root}-copy'`);
  expect(await again(`${root}-copy`)).toEqual({ code: 2, output: expect.stringContaining("another copy") });
  renameSync(root, `${root}-moved`);
  expect((await again(`${root}-moved`)).code).toBe(0);
  expect(sh("git show result:src/a.js", `${root}-moved`)).toBe('exports.name = "a";');
});

test.each([
  ["checks out", "git switch -q result", /is checked out.*\((git switch --detach)\)/],
  [
    "moves",
    "git branch -f result $(git commit-tree -p main -m mine main^{tree})",
    /changed the branch result.*(git branch -f result \w+)/,
  ],
  ["deletes", "git branch -qD result", /result was deleted.*(git branch -f result \w+)/],
])("if the user %s the result branch, the run pauses and names the way on", async (_, meddling, message) => {
  const repository = makeRepository();
  const look = () => repository.sh("git status --porcelain; git branch --list result -v");
  let left = "";
  const meddle = () => {
    repository.sh(meddling);
    left = look();
    return build("a");
  };
  const { status, sh, again, subjects } = await night({ repository, workers: { a: [[meddle]] } });
  expect(status).toMatchObject({ state: "paused", reason: expect.stringMatching(message) });
  expect(look()).toBe(left);
  sh(status.reason.match(message)[1]);
  expect((await again()).of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
  expect(subjects()).toEqual(["start", "Add a"]);
});

const PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now";

test("work that waits, or is dropped after a clean, outlasts the reflog and the run's first commit", async () => {
  const { at, sh, again, of } = await night({
    workers: { a: [[build("a")]], b: [[build("b")]], c: [[build("c"), scaleArea(10)], ["true"]] },
    options: { attempts: 1 },
  });
  expect(of.c.state).toBe("held");
  const last = sh("git log -1 --format=%s result").at(-1);
  await clean(at);
  sh(PRUNE);
  await drop(last, at);
  sh("git commit -q --amend -m reworded");
  await update(at);
  sh(PRUNE);
  for (const id of [last, "c"]) await retry(id, "", at);
  expect((await again()).states).toEqual({ a: "passed", b: "passed", c: "held" });
});

test("the user may commit, rewrite their branch and collect garbage during a run", async () => {
  const repository = makeRepository();
  const meddle = () => {
    repository.sh(`echo tulips >> src/beds.txt; git commit -qam mine --amend; ${PRUNE}`);
    return "true";
  };
  const { states, subjects, sh } = await night({
    repository,
    features: [feature("a")],
    workers: { a: [[build("a"), meddle]] },
  });
  expect(states).toEqual({ a: "passed" });
  expect([subjects(), subjects("main")]).toEqual([["start", "Add a"], ["mine"]]);
  expect(sh("git fsck --no-dangling; git show result:src/beds.txt")).toBe("roses");
});
