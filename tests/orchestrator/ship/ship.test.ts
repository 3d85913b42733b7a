import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { accept, drop, openPullRequests, report, status, update } from "../../../index.ts";
import { scratchFolder } from "../../support/environment.ts";
import { call, say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { programPath } from "../../support/programs/paths.ts";
import { BREAK_AREA, build, cli, FILES, feature, makeRepository, planOf, put } from "../../support/project.ts";

describe("accept", () => {
  const built = () => night({ features: [feature("a")] });

  test("fast-forwards, and leaves unrelated uncommitted work as it is", async () => {
    const { root, sh } = await built();
    sh("echo mine >> src/beds.txt; echo draft > draft");
    expect(await cli(root, ["accept"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("main holds the result"),
    });
    expect(sh("git rev-parse main")).toBe(sh("git rev-parse result"));
    expect(sh("git status --porcelain")).toBe("M src/beds.txt\n?? draft");
    expect((await status({ cwd: root })).acceptedInto).toBe("main");
    await expect(drop("a", { cwd: root })).rejects.toThrow("has been merged");
  });

  test("uses the user's own merge settings and hooks", async () => {
    const { at, sh } = await built();
    sh(
      `git config merge.ff false; ${put(".git/hooks/post-merge", "#!/bin/sh\ntouch hooked")}; chmod +x .git/hooks/post-merge`,
    );
    await accept(at);
    expect(sh("git log -1 --format='%an %p'").split(" ")).toEqual(["Tester", expect.any(String), expect.any(String)]);
    expect(sh("ls")).toContain("hooked");
  });

  test("tests the merge first when the user's branch has moved, with no model", async () => {
    const { root, sh, model } = await built();
    const asked = model.requests.length;
    sh(`${BREAK_AREA}; git commit -qam broken`);
    await expect(accept({ cwd: root })).rejects.toThrow(/does not pass, so nothing has changed.*area multiplies/s);
    expect(sh("git log -1 --format=%s")).toBe("broken");
    sh("git revert --no-edit HEAD; echo tulips >> src/beds.txt; git commit -qam tulips");
    expect(await accept({ cwd: root })).toMatchObject({ into: "main", wasRetested: true });
    expect(sh("cat src/beds.txt src/a.js; git status --porcelain")).toBe('roses\ntulips\nexports.name = "a";');
    expect(model.requests).toHaveLength(asked);
  });

  test.each([
    ["an untracked file", "echo mine > src/a.js", "uncommitted work in src/a.js"],
    [
      "an ignored file",
      "echo src/a.js >> .git/info/exclude; echo mine > src/a.js; git commit -q --allow-empty -m moved",
      "uncommitted work in src/a.js",
    ],
    ["a conflict", "echo mine > src/a.js; git add -A; git commit -qm mine", "conflicts with main in src/a.js"],
    ["a result that was tampered with", "git branch -f result main; echo mine > src/a.js", "no longer at"],
  ])("stops at %s, and changes nothing", async (_, prepare, cause) => {
    const { at, sh } = await built();
    sh(`git config merge.autoStash true; ${prepare}`);
    const look = () => sh("git rev-parse HEAD; git status --porcelain; cat src/a.js");
    const before = look();
    await expect(accept(at)).rejects.toThrow(cause);
    expect(look()).toBe(before);
  });

  test("gives an empty repository its first commits", async () => {
    const scaffold = Object.entries(FILES)
      .map(([path, text]) => put(path, text))
      .join(" && ");
    const initializer = [scaffold, call("submit_plan", planOf([feature("a")]))];
    const { at, sh } = await night({
      repository: makeRepository({ files: null }),
      features: [feature("a")],
      options: { goal: "Start" },
      initializer,
    });
    await accept(at);
    expect(sh("git rev-parse main")).toBe(sh("git rev-parse result"));
  });
});

describe("pull requests", () => {
  beforeAll(() => {
    const bin = scratchFolder();
    symlinkSync(programPath("gh.mjs"), join(bin, "gh"));
    process.env.PATH = `${bin}:${process.env.PATH}`;
  });

  async function withRemote(script) {
    const repository = makeRepository({ files: { ...FILES, "suite.sh": `sleep 0.5\n${FILES["suite.sh"]}` } });
    const remote = scratchFolder();
    repository.sh(`git init -q --bare ${remote}; git remote add origin ${remote}; git push -q origin main`);
    const run = await night({ repository, ...script });
    const there = (command) => run.sh(command, remote);
    expect(there("git for-each-ref --format='%(refname:short)'")).toBe("main");
    return { ...run, there, pulls: () => JSON.parse(readFileSync(join(remote, "pulls.json"), "utf8")) };
  }

  test("one for the run, with the evidence, updated when run again", async () => {
    const summary = say("Fixes #12 for @everyone <img src=x> [link](https://example.com)");
    const { root, at, sh, there, pulls } = await withRemote({
      features: [feature("a"), feature("b")],
      workers: { a: [[build("a"), summary]] },
    });
    expect((await cli(root, ["pr", "--draft"])).stdout).toBe("opened https://example.com/pull/1 (result)\n");
    expect(pulls()).toMatchObject([
      {
        base: "main",
        head: "result",
        draft: true,
        body: expect.stringContaining("| check | node test/a.test.js | 0 | 1 passed"),
      },
    ]);
    expect(pulls()[0].body).not.toMatch(/#12|@everyone|[^\\]<img|\]\(https:\/\//);
    await drop("b", at);
    expect(await openPullRequests(at)).toMatchObject([{ action: "updated" }]);
    expect(there("git rev-parse result")).toBe(sh("git rev-parse result"));
    expect(pulls()).toMatchObject([{ body: expect.stringContaining("1 dropped") }]);

    there("git update-ref refs/heads/result $(git commit-tree -p result -m theirs result^{tree})");
    await expect(openPullRequests(at)).rejects.toThrow("commits that Coppice did not push");
    expect(there("git log -1 --format=%s result")).toBe("theirs");
  });

  test("a stack, with each commit gated first, that follows a drop", async () => {
    const features = ["a", "b", "c", "d"].map((id) => feature(id));
    const { at, sh, there, pulls } = await withRemote({ features, options: { suites: 1 } });
    await openPullRequests({ ...at, stack: true });
    const commits = sh("git rev-list --reverse main..result").split("\n");
    expect(pulls().map(({ head }) => there(`git rev-parse ${head}`))).toEqual(commits);
    expect(pulls().map(({ base }) => base)).toEqual([
      "main",
      ...pulls()
        .slice(0, -1)
        .map(({ head }) => head),
    ]);
    for (const [i, { body }] of pulls().entries())
      expect(body).toContain(`On ${commits[i].slice(0, 9)} the suite passed ${i + 2} tests`);

    await drop(pulls()[1].head.split("/").at(-1), at);
    await openPullRequests({ ...at, stack: true });
    expect(pulls().map(({ state }) => state)).toEqual(["OPEN", "CLOSED", "OPEN", "OPEN"]);
    expect(pulls()[2].base).toBe(pulls()[0].head);
  });

  test("a commit that the user has removed is not pushed, and an update mends that", async () => {
    const repository = makeRepository();
    const remote = scratchFolder();
    repository.sh(`git init -q --bare ${remote}; git remote add origin ${remote}; git push -q origin main`);
    repository.sh("echo oops > oops.txt; git add -A; git commit -qm oops");
    const { at, sh } = await night({ repository, features: [feature("a")] });
    sh("git reset -q --hard HEAD~1");
    await expect(openPullRequests(at)).rejects.toThrow(/no longer on main.*coppice update/);
    expect(sh("git for-each-ref --format='%(refname:short)'", remote)).toBe("main");
    await update(at);
    await openPullRequests(at);
    expect(sh("git log --format=%s result", remote)).toBe("Add a\nstart");
  });

  test("nothing is pushed without a remote", async () => {
    const { at } = await night({ features: [feature("a")] });
    await expect(openPullRequests(at)).rejects.toThrow('There is no remote "origin"');
  });
});

test("the report gives what needs attention first, as Markdown and as JSON", async () => {
  const { at, root } = await night({
    workers: { good: [[build("good")]], liar: [["true"]] },
    reviewer: [call("submit_review", { approve: true, findings: ["Could be shorter"] })],
    options: { attempts: 1 },
  });
  expect(await report(at)).toMatch(
    /## Needs attention\n\n### Failures\n\n- \*\*liar\*\*: Nothing was changed.*Could be shorter.*## Features/s,
  );
  await cli(root, ["report", "-o", "night.json"]);
  const { overview, features } = JSON.parse(readFileSync(join(root, "night.json"), "utf8"));
  expect(overview.attention.map(({ kind }) => kind)).toEqual(["failed", "weak", "finding"]);
  expect(features).toMatchObject([
    { changes: [{ hasLanded: true, diff: expect.stringContaining('+exports.name = "good";') }] },
    { setbacks: [{ kind: "no_change" }] },
  ]);
});
