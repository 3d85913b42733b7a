import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openRepository } from "../../host/git/repository.ts";
import { Secrets } from "../../host/secrets.ts";
import { HistoryCopy } from "../../host/worktrees/history-copy.ts";
import { workFolder } from "../../host/worktrees/registry.ts";
import { Worktree } from "../../host/worktrees/worktree.ts";
import { chooseConfinement } from "../../project/environment/confinement.ts";
import { Sandboxes } from "../../project/environment/sandboxes.ts";
import { resolveSettings } from "../../protocols/settings/settings.ts";
import { hasSandbox } from "./environment.ts";
import { makeRepository } from "./project.ts";

/** Sandboxes on a repository, without a run. Each `open` gives a runner in a new worktree. */
export async function sandboxesFor(input = {}, { root } = makeRepository()) {
  const repository = await openRepository(root);
  const settings = resolveSettings({ sandbox: hasSandbox }, input);
  const sandboxes = new Sandboxes(repository, settings, new Secrets(process.env), await chooseConfinement(settings));
  const history = new HistoryCopy(repository);
  const runners = [];
  onTestFinished(async () => {
    await Promise.all(runners.map((runner) => runner.close()));
    await repository.git.close();
  });
  return async function open(opening = {}) {
    const folder = join(workFolder(repository), "run", `worker${runners.length}`);
    const worktree = await Worktree.create(repository, folder, "HEAD", []);
    await worktree.checkout("HEAD", "HEAD", []);
    const head = await repository.git.text(["rev-parse", "HEAD"]);
    await history.show(worktree, head, head);
    const runner = sandboxes.open(worktree, { onCommand: () => {}, ...opening });
    runners.push(runner);
    const exec = (command, timeoutMs = 60_000, watch = undefined) =>
      runner.exec(command, { timeoutMs, watch, signal: new AbortController().signal });
    return { worktree, runner, exec, sh: async (command) => (await exec(command)).output.trim() };
  };
}

/** A sandbox that confines nothing and has no limits. */
export const plainShell = (argv, env) => ({ argv, env, resources: () => [], remark() {}, async close() {} });
