import { expect, test } from "vitest";
import { clean, drop, retry, tell, update } from "../../../index.ts";
import { killRun } from "../../../scripts/kill/run.ts";
import { heldRun, scaleArea } from "../../support/held.ts";
import { call, say, turnOf } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, feature, makeRepository, planOf } from "../../support/project.ts";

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
