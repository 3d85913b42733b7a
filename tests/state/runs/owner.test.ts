import { spawnSync } from "node:child_process";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Journal } from "../../../state/journal.ts";
import { RunFolder } from "../../../state/runs/folder.ts";
import { becomeOwner, liveOwner } from "../../../state/runs/owner.ts";
import { isolates, scratchFolder } from "../../support/environment.ts";
import { heldRun } from "../../support/held.ts";
import { readJournal } from "../../support/night.ts";
import { CLI, makeRepository } from "../../support/project.ts";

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
