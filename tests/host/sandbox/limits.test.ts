import { spawnSync } from "node:child_process";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { hasSandbox, isolates, scratchFolder } from "../../support/environment.ts";
import { night } from "../../support/night.ts";
import { build, feature } from "../../support/project.ts";
import { sandboxesFor } from "../../support/sandboxes.ts";

afterEach(() => void vi.unstubAllEnvs());

// Every hog here is bounded, so that a limit that fails does the machine no harm.
const hold = (mb) => `node -e 'const held = Buffer.alloc(${mb}e6, 1); setTimeout(() => held, 50_000)'`;

describe.skipIf(process.platform !== "linux").each([hasSandbox, false])("with sandbox %s", (sandbox) => {
  test.each([
    [{ memoryGb: 0.3 }, `${hold(200)} & ${hold(200)}`, /used over 300 MB of memory.*"memoryGb"/],
    [{ processes: 40 }, "for i in $(seq 100); do sleep 50 & done; wait", /over 40 processes.*"processes"/],
    [
      { diskGb: 0.05 },
      "mkdir out; for i in $(seq 100); do head -c 1M /dev/zero > out/$i; done",
      /wrote over 50 MB.*"diskGb".*deleted: out\//,
    ],
  ])("a hog of %j fails its own command, and is told why", async (limit, hog, why) => {
    const open = await sandboxesFor({ sandbox, ...limit });
    const [one, other] = [await open(), await open()];
    await one.sh("echo work > mine");
    await other.sh("sleep 50 & echo $! > pid");
    expect(await one.exec(hog)).toMatchObject({ exitCode: 137, timedOut: false, output: expect.stringMatching(why) });
    expect(await one.sh("cat mine")).toBe("work");
    expect(await other.sh("kill -0 $(cat pid) && echo alive")).toBe("alive");
  });
});

describe.skipIf(!isolates)("the disk", () => {
  test("making room spares source files, even those that the hog's command touched", async () => {
    const { sh } = await (await sandboxesFor({ diskGb: 0.05 }))();
    await sh("echo work > mine.js");
    const hog = "sed -i s/o/O/ mine.js src/beds.txt; head -c 30M /dev/zero > dump; head -c 30M /dev/zero > ~/dump";
    expect(await sh(hog)).toMatch(/deleted: [^ ]*dump, [^ ]*dump\. /);
    expect(await sh("cat mine.js src/beds.txt")).toBe("wOrk\nrOses");
  });

  test("new work is not deleted to make up for a tracked file that has grown", async () => {
    const { sh } = await (await sandboxesFor({ diskGb: 0.05 }))();
    expect(await sh("echo work > mine.js; head -c 60M /dev/zero >> src/beds.txt")).toContain("wrote over 50 MB");
    expect(await sh("cat mine.js")).toBe("work");
  });

  test("a file that was deleted while it is written counts", async () => {
    const { sh } = await (await sandboxesFor({ diskGb: 0.05 }))();
    expect(await sh("exec 4> log; rm log; head -c 200M /dev/zero >&4; sleep 50")).toContain("wrote over 50 MB");
  });
});

describe.skipIf(!isolates)("memory", () => {
  test("files in /tmp count, and a hog in the background is named at the next command", async () => {
    const { sh } = await (await sandboxesFor({ memoryGb: 0.1 }))();
    const idle = `sleep 50.${Math.floor(Math.random() * 1e9)}`;
    const isIdling = () => spawnSync("pgrep", ["-fx", idle]).status === 0;
    await sh(`${idle} & (sleep 2; head -c 300M /dev/zero > /tmp/big) & until pgrep -fx '${idle}'; do :; done`);
    await vi.waitFor(() => expect(isIdling()).toBe(false), { timeout: 40_000, interval: 200 });
    expect(await sh("ls /tmp/big")).toMatch(/^\[Before this command: .* 100 MB of memory.*No such file/s);
    expect(await sh("echo next")).toBe("next");
  });

  test("pages that forked processes share count once", async () => {
    const { exec } = await (await sandboxesFor({ memoryGb: 0.3 }))();
    const forks = `perl -e '$held = "x"; $held x= 100e6; fork; fork; fork; sleep 1; 1 while wait > 0'`;
    expect(await exec(forks)).toMatchObject({ exitCode: 0, output: "" });
  });
});

const mount = (folder, options) => spawnSync("mount", ["-t", "tmpfs", "-o", options, "tmpfs", folder]).status === 0;

test.for([
  ["one file", "size=40m", "yes > junk.log"],
  ["many files", "size=100m", "mkdir junk; for i in $(seq 2000); do head -c 50k /dev/zero > junk/$i; done; rm -r junk"],
  ["empty files", "size=100m,nr_inodes=5000", "mkdir junk; for i in $(seq 5000); do touch junk/$i; done; rm -r junk"],
])("a worker that fills a small disk with %s is stopped, and the night goes on", async ([, options, hog], { skip }) => {
  const disk = scratchFolder();
  skip(!mount(disk, options), "Only root can make a small disk.");
  onTestFinished(() => void spawnSync("umount", ["-l", disk]));
  vi.stubEnv("XDG_STATE_HOME", disk);
  const workers = { a: [[build("a"), hog, "rm -rf junk"]] };
  const { states, model, journal } = await night({ features: [feature("a"), feature("b")], workers });
  expect(states).toEqual({ a: "passed", b: "passed" });
  expect(journal).toContainEqual(
    expect.objectContaining({ type: "notice", text: expect.stringMatching(/^a: .*wrote over/) }),
  );
  expect(model.results("worker", "a")[1]).toMatch(/Coppice stopped.*wrote over.*deleted: junk/);
});
