import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { drop, openPullRequests, update } from "../../../index.ts";
import { scratchFolder } from "../../support/environment.ts";
import { say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { programPath } from "../../support/programs/paths.ts";
import { build, cli, FILES, feature, makeRepository } from "../../support/project.ts";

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
