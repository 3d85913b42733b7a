import { execFile, spawnSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { Inboxes } from "../../../state/inbox.ts";
import { scratchFolder } from "../../support/environment.ts";
import { heldRun } from "../../support/held.ts";
import { night } from "../../support/night.ts";
import { BREAK_AREA, build, CLI, cli, feature, makeRepository } from "../../support/project.ts";

const branchesOf = (sh) => sh("git branch --format='%(refname:short)'").split("\n");

test("a finished run gives its worktrees back, and clean leaves all that is the user's or has not landed", async () => {
  const repository = makeRepository();
  const [mine, unplugged] = [scratchFolder(), scratchFolder()];
  repository.sh(`git worktree add -q -b mine '${mine}'; git worktree add -q --detach '${unplugged}'`);
  writeFileSync(join(mine, "draft"), "mine");
  rmSync(unplugged, { recursive: true });
  const listed = repository.sh("git worktree list");
  const { root, sh, of, journal, status } = await night({
    repository,
    workers: { good: [[build("good")]], bad: [[build("bad"), BREAK_AREA]], built_on: [[build("built_on")]] },
    options: { attempts: 1 },
  });
  expect(existsSync(journal[0].worktrees)).toBe(false);
  expect(sh("git worktree list")).toBe(listed);

  sh(`git branch -f ${of.built_on.branch} $(git commit-tree -p ${of.built_on.branch} -m mine main^{tree})`);
  expect(await cli(root, ["clean"])).toMatchObject({
    code: 0,
    stdout: `Removed the branch ${of.good.branch}.\nRemoved the package caches.\n`,
  });
  expect(branchesOf(sh)).toEqual([of.bad.branch, of.built_on.branch, "main", "mine", "result"]);
  expect(sh("git worktree list")).toBe(listed);
  expect([join(mine, "draft"), status.folder].map(existsSync)).toEqual([true, true]);
  expect((await cli(root, ["clean"])).stdout).toBe("There is nothing to clean.\n");
});

test("clean leaves a live run alone, and saves a killed run's edits before it removes anything", async () => {
  const { root, sh, stop, again, slot, worktrees, folder } = await heldRun();
  expect((await cli(root, ["clean"])).stdout).toMatch(/^Kept .* is live in process/);
  expect(existsSync(join(slot, "garden/src/a.js"))).toBe(true);

  await stop();
  expect((await cli(root, ["clean"])).stdout).toContain(`Removed the worktrees of ${folder.id}.`);
  expect(existsSync(worktrees)).toBe(false);
  expect(sh("git worktree list").split("\n")).toHaveLength(1);
  expect(sh(`git show coppice-work/${folder.id}/a:src/a.js`)).toBe('exports.name = "a";');
  expect((await again()).code).toBe(0);
});

test("clean carries out an order that was sent while it had the run", async () => {
  const { root, status, subjects } = await night({ features: [feature("a"), feature("b")] });
  const content = JSON.stringify({ type: "dropped", feature: "b" });
  await new Inboxes(join(status.folder, "inbox")).send("orchestrator", { from_agent: "human", kind: "order", content });
  await cli(root, ["clean"]);
  expect(subjects()).toEqual(["start", "Add a"]);
});

const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "tmpfs", "/mnt"]).status === 0;

test.skipIf(!canMount).each(["gate1/garden/vendor", "../caches"])(
  "on a disk that %s fills, resume loses nothing, and clean makes the room to save a killed run's edits",
  async (hog) => {
    const { root, stop, worktrees, folder, model } = await heldRun();
    await stop();
    const disk = scratchFolder();
    const coppice = `'${process.execPath}' '${CLI}'`;
    // The repository and the worktrees move to one small disk, under their own paths.
    const script = `mount -t tmpfs -o size=80m tmpfs '${disk}'
    mkdir -p '${worktrees}/${hog}'; [ '${hog}' != ../caches ] || rm -rf '${worktrees}'/gate*
    cp -a '${root}' '${disk}/root'; mount --bind '${disk}/root' '${root}'
    cp -a '${worktrees}/..' '${disk}/state'; mount --bind '${disk}/state' '${dirname(worktrees)}'
    cd '${root}'; cat /dev/zero > '${worktrees}/${hog}/big' || true
    ${coppice} resume || echo "resume: $?"
    ${coppice} clean
    git show coppice-work/${folder.id}/a:src/a.js
    ${coppice} resume`;
    const env = { ...process.env, ANTHROPIC_API_KEY: model.connection.apiKey, ANTHROPIC_BASE_URL: model.url };
    const { stdout, stderr } = await promisify(execFile)("unshare", ["-rm", "bash", "-ec", script], { env });
    expect(stderr).toMatch(/disk.* is full/);
    expect(stdout).toMatch(/resume: 2\n.*Removed the worktrees of .*exports.name = "a";.*a landed/s);
  },
);

test("clean keeps worktrees whose edits are on no branch, and those of another copy of the repository", async () => {
  const { root, sh, stop, slot } = await heldRun();
  await stop("SIGINT");
  writeFileSync(join(slot, "garden/mine.txt"), "mine");
  expect((await cli(root, ["clean"])).stdout).toMatch(/^Kept .* has changes that are on no branch/);
  sh(`cp -a . '${root}-copy'`);
  expect((await cli(`${root}-copy`, ["clean"])).stdout).toMatch(/^Kept .* belongs to another copy/);
  writeFileSync(join(slot, "record.json"), "{");
  expect((await cli(root, ["clean"])).stdout).toMatch(/^Kept .*record.json is damaged/);
  expect(existsSync(join(slot, "garden/src/a.js"))).toBe(true);
});

test.skipIf(!canMount)("what cannot be removed from the trash is named, and the rest is cleaned", async () => {
  const { root, journal } = await night({ features: [feature("a")] });
  const stuck = join(dirname(journal[0].worktrees), "trash", "stuck");
  const script = `mkdir -p '${stuck}'; mount -t tmpfs tmpfs '${stuck}'; '${process.execPath}' '${CLI}' clean || true`;
  const { stdout } = await promisify(execFile)("unshare", ["-rm", "bash", "-ec", script], { cwd: root });
  expect(stdout).toMatch(/Removed the branch .*Removed the package caches.*trash\/stuck/s);
});
