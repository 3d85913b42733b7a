import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { readBlob, replay } from "../../../host/git/commits.ts";
import { openRepository } from "../../../host/git/repository.ts";
import { scratchFolder } from "../../support/environment.ts";
import { call } from "../../support/model.ts";
import { modelFor, night } from "../../support/night.ts";
import { build, cli, feature, makeRepository, planOf } from "../../support/project.ts";

afterEach(() => vi.unstubAllEnvs());

const STACK = /\n\s+at /;

/** Takes an object away, and returns what puts it back. */
function lose({ sh }, name) {
  const id = sh(`git rev-parse '${name}'`);
  const [path, away] = [`.git/objects/${id.slice(0, 2)}/${id.slice(2)}`, join(scratchFolder(), id)];
  sh(`mv ${path} ${away}`);
  return () => sh(`mv ${away} ${path}`);
}

test.each(["HEAD:src/beds.txt", "HEAD:src", "HEAD"])("without %s a run is refused before any spend", async (name) => {
  const repository = makeRepository();
  const [model, plan] = [await modelFor(), join(scratchFolder(), "plan.json")];
  writeFileSync(plan, JSON.stringify(planOf([feature("a")])));
  lose(repository, name);
  const { code, stderr } = await cli(repository.root, ["run", "--plan", plan], { model });
  expect([code, model.requests]).toEqual([2, []]);
  expect(stderr).toContain("git fsck");
  expect(stderr).not.toMatch(STACK);
});

test("a lost object is not taken for a missing file or for a conflict", async () => {
  const made = makeRepository();
  made.sh("for n in 1 2; do echo $n > $n; git add -A; git commit -qm $n; done");
  const [start, one, two] = made.sh("git rev-list --reverse HEAD").split("\n");
  const repository = await openRepository(made.root);
  onTestFinished(() => repository.git.close());
  for (const path of ["none", "src", "", "../x"]) expect(await readBlob(repository, `HEAD:${path}`)).toBeUndefined();
  lose(made, "HEAD:1");
  await expect(readBlob(repository, "HEAD:1")).rejects.toThrow("git fsck");
  lose(made, two);
  await expect(replay(repository, { base: start, commit: two }, one, true)).rejects.toThrow("git fsck");
});

test("an object that goes in the night pauses the run, and costs no attempt", async () => {
  const repository = makeRepository();
  let restore = () => "";
  const search = () => {
    restore = lose(repository, "HEAD:src/beds.txt");
    return call("search", { pattern: "roses" });
  };
  const { status, again } = await night({ repository, workers: { a: [[build("a")]] }, reviewer: [search] });
  expect(status).toMatchObject({ state: "paused", reason: expect.stringContaining("git fsck") });
  restore();
  expect((await again()).of.a).toMatchObject({ state: "passed", failedAttempts: 0 });

  lose(repository, "result:src/a.js");
  for (const command of ["status", "report"]) {
    const { stdout, stderr } = await cli(repository.root, [command]);
    expect(stderr).toBe("");
    expect(stdout).not.toMatch(STACK);
  }
});

test("a git that cannot save a worker's files pauses the run, and costs no attempt", async () => {
  const repository = makeRepository();
  const [bin, git] = [scratchFolder(), execFileSync("bash", ["-c", "command -v git"], { encoding: "utf8" }).trim()];
  const broken = join(bin, "broken");
  const failure = "echo 'error: insufficient permission for adding an object to repository database' >&2; exit 128";
  const wrapper = `#!/bin/sh\ncase "$*" in *'add --all'*) [ -e ${broken} ] && { ${failure}; };; esac\nexec ${git} "$@"\n`;
  writeFileSync(join(bin, "git"), wrapper, { mode: 0o755 });
  writeFileSync(broken, "");
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  const { status, again } = await night({ repository, workers: { a: [[build("a")]] } });
  expect(status).toMatchObject({
    state: "paused",
    reason: expect.stringMatching(/^git add .*insufficient permission/),
  });
  rmSync(broken);
  expect((await again()).of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
});
