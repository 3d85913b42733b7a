import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readIfPresent } from "../../../host/files/fs.ts";
import { readBytes, writeBlob } from "../../../host/git/commits.ts";
import { openRepository } from "../../../host/git/repository.ts";
import { scratchFolder } from "../../support/environment.ts";
import { until } from "../../support/held.ts";
import { CLI, makeRepository } from "../../support/project.ts";

const LARGE = "x".repeat(100_000);

async function open() {
  const repository = await openRepository(makeRepository().root);
  onTestFinished(() => repository.git.close());
  return repository;
}

/** Git's arguments for a child that never ends, and the way to wait for its start and its end. */
function sleeper() {
  const file = join(scratchFolder(), "pid");
  const started = () => until(() => readIfPresent(file)?.trim());
  const isGone = (pid) => !spawnSync("ps", ["-o", "args=", "-p", pid], { encoding: "utf8" }).stdout.includes("sleep");
  return { args: ["-c", `alias.wait=!echo $$ > ${file}; exec sleep 600`, "wait"], started, isGone };
}

test("input of any size and kind arrives byte for byte", async () => {
  const repository = await open();
  const odd = "é 'a' $(b) %s \\c \\0101 \u00001\r\n\n";
  for (const content of ["", odd, odd.repeat(50_000), Buffer.alloc(0), randomBytes(1e6)]) {
    const { blob } = await writeBlob(repository, "file", content);
    expect((await readBytes(repository, blob))?.equals(Buffer.from(content))).toBe(true);
  }
});

test.each([
  ["small", "x"],
  ["large", LARGE],
])("with %s input, a failure throws unless it is allowed", async (_, stdin) => {
  const { git } = await open();
  const args = ["rev-parse", "-q", "--verify", "none"];
  await expect(git.run(args, { stdin })).rejects.toThrow("git rev-parse -q --verify none failed: it gave no reason");
  expect((await git.run(args, { stdin, allow: [1] })).status).toBe(1);
  expect(await git.text(["config", "core.hooksPath"], { stdin })).toBe("/dev/null");
});

test("a script's failure throws unless it is allowed", async () => {
  const { git } = await open();
  await expect(git.script("echo why >&2; exit 3", { allow: [1], name: "Tidying" })).rejects.toThrow(
    "Tidying failed: why",
  );
  expect((await git.script("exit 3", { allow: [3] })).status).toBe(3);
});

test("git with large input ends, with its children, when it is stopped", async () => {
  const { git } = await open();
  const { args, started, isGone } = sleeper();
  const stop = new AbortController();
  const running = git.run(args, { stdin: LARGE, signal: stop.signal });
  const pid = await started();
  stop.abort(new Error("Enough"));
  await expect(running).rejects.toThrow("Enough");
  await until(() => isGone(pid));
});

test("git with large input does not outlive Coppice", async () => {
  const { args, started, isGone } = sleeper();
  const script = `const { Git } = await import(${JSON.stringify(join(CLI, "../../host/git/git.js"))});
    await new Git("/").run(${JSON.stringify(args)}, { stdin: Buffer.alloc(9) });`;
  const parent = spawn(process.execPath, ["--input-type=module", "-e", script]);
  const pid = await started();
  parent.kill("SIGKILL");
  await until(() => isGone(pid));
});

test.runIf(process.platform === "linux")(
  "git with large input is done when it exits, whatever a filter has left running",
  async () => {
    const { git } = await open();
    const file = join(scratchFolder(), "pid");
    const filter = `setsid sh -c 'echo $$ > ${file}; exec sleep 600' >/dev/null </dev/null & until [ -s ${file} ]; do sleep 0.01; done; cat`;
    onTestFinished(() => process.kill(Number(readIfPresent(file))));
    writeFileSync(`${file}.attributes`, "* filter=f\n");
    const settings = ["-c", `core.attributesFile=${file}.attributes`, "-c", `filter.f.clean=${filter}`];
    const blob = await git.text([...settings, "hash-object", "--stdin", "--path=a"], { stdin: LARGE });
    expect(blob).toBe(await git.text(["hash-object", "--stdin"], { stdin: LARGE }));
  },
);
