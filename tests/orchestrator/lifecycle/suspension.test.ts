import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../support/environment.ts";
import { until } from "../../support/held.ts";
import { modelFor, readJournal } from "../../support/night.ts";
import { build, cli, FILES, feature, makeRepository, planOf, startCli } from "../../support/project.ts";

const LIMIT_SECONDS = 11;

function treeOf(pid) {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid="], { encoding: "utf8" }).trim().split("\n");
  const pairs = rows.map((row) => row.trim().split(/\s+/).map(Number));
  const tree = new Set([pid]);
  for (const member of tree) for (const [child, parent] of pairs) if (parent === member) tree.add(child);
  return [...tree];
}

function signalAll(pids, signal) {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {} // It has ended since.
  }
}

/** Suspends a run for longer than its commands may take, in the middle of a suite for which `when` holds. */
async function suspendedRun(when, isWholeTree) {
  const signals = scratchFolder();
  const suite = `if ${when}; then echo waiting; until [ -e ${signals}/go ]; do sleep 0.1; done; fi; node test/all.js`;
  const { root } = makeRepository({ files: { ...FILES, "suite.sh": suite } });
  writeFileSync(join(root, "coppice.json"), JSON.stringify({ gateSeconds: LIMIT_SECONDS }));
  writeFileSync(join(signals, "plan.json"), JSON.stringify(planOf([feature("a")])));
  const model = await modelFor({ workers: { a: [[build("a")]] } });
  const live = startCli(root, ["run", "--plan", join(signals, "plan.json"), "--json", "--no-sandbox"], { model });
  onTestFinished(() => void live.child.kill("SIGKILL"));
  await until(() => live.output.stdout.includes('"lastLine":"waiting"'));
  const pids = isWholeTree ? treeOf(live.child.pid) : [live.child.pid];
  signalAll(pids, "SIGSTOP");
  await sleep((LIMIT_SECONDS + 1) * 1000);
  signalAll(pids, "SIGCONT");
  await until(() => live.output.stdout.includes("Coppice was suspended"));
  writeFileSync(join(signals, "go"), "");
  expect((await live.done).code).toBe(0);
  const status = JSON.parse((await cli(root, ["status", "--json"])).stdout);
  const journal = readJournal(status.folder);
  return { status, journal, suites: journal.filter(({ command }) => command === "sh suite.sh").length };
}

test.each([
  ["Coppice alone", false],
  ["its whole tree", true],
])("a suite that passes is not timed out, or run again, because %s was suspended", async (_, isWholeTree) => {
  const { status, journal, suites } = await suspendedRun("[ -e src/a.js ]", isWholeTree);
  expect([status.features[0].failedAttempts, suites]).toEqual([0, 2]);
  expect(status.features[0].evidence.steps.at(-1).ms).toBeLessThan(LIMIT_SECONDS * 1000);
  expect(journal.find(({ text }) => text?.includes("was suspended"))).toMatchObject({ downtime: true });
  expect(existsSync(join(status.folder, "activity.jsonl"))).toBe(false);
});

test("a baseline that went on while Coppice was suspended is timed again", async () => {
  expect((await suspendedRun("[ ! -e src/a.js ]", false)).suites).toBe(3);
});
