import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { listRunFolders } from "../../state/runs/folder.ts";
import { scratchFolder } from "./environment.ts";
import { turnOf } from "./model.ts";
import { modelFor, readJournal } from "./night.ts";
import { build, feature, makeRepository, planOf, put, startCli, testCase } from "./project.ts";

export const until = (condition) => vi.waitUntil(condition, { timeout: 120_000, interval: 20 });

/** A change that the user's test does not allow, so that it is held for their yes. */
export const scaleArea = (factor) =>
  `${put("src/area.js", `exports.area = (w, d) => w * d * ${factor};`)} && ${put("test/area.test.js", testCase("area multiplies", `assert.equal(require("../src/area.js").area(2, 3), ${6 * factor});`))}`;

/**
 * The built command, live, with the worker of feature `a` stopped short: it has built the feature, and the model
 * keeps it waiting for its second turn. With `inCommand`, it is in a command that never ends instead.
 */
export async function heldRun({ repository = makeRepository(), inCommand = false, steps = [] } = {}) {
  const plan = join(scratchFolder(), "plan.json");
  writeFileSync(plan, JSON.stringify(planOf([feature("a")])));
  let isHolding = !inCommand;
  const model = await modelFor({
    workers: { a: [[build("a"), ...(inCommand ? ["echo once >> count.txt; sleep 600"] : steps)]] },
    async intercept(asked) {
      if (asked.role !== "worker" || turnOf(asked) !== 1 || !isHolding) return;
      await until(() => !isHolding);
    },
  });
  const release = () => {
    isHolding = false;
  };
  const start = (cwd = repository.root) => startCli(cwd, ["run", "--plan", plan, "--branch", "result"], { model });
  const live = start();
  onTestFinished(() => {
    release();
    live.child.kill("SIGKILL");
  });
  await until(() => model.to("worker").length === 2 || live.child.exitCode !== null);
  expect(live.child.exitCode, live.output.stdout + live.output.stderr).toBeNull();
  const [folder] = listRunFolders(join(repository.root, ".git"));
  const { worktrees } = readJournal(folder.path)[0];
  const slot = join(worktrees, "worker1");
  if (inCommand) await until(() => existsSync(join(slot, "garden", "count.txt")));
  const stop = async (signal = "SIGKILL") => {
    live.child.kill(signal);
    const result = await live.done;
    release();
    return result;
  };
  const again = async (cwd = undefined) => {
    const { code, stdout, stderr } = await start(cwd).done;
    return { code, output: stdout + stderr };
  };
  return { ...repository, model, live, folder, worktrees, slot, release, start, stop, again };
}
