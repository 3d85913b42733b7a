import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../host/files/fs.ts";
import { changesBetween, commitTree } from "../../host/git/commits.ts";
import { withRepository } from "../../host/git/repository.ts";
import { removeWorktrees, workFolder } from "../../host/worktrees/registry.ts";
import { diffFor } from "../../orchestrator/agents/diff.ts";
import type { RunOptions } from "../../orchestrator/lifecycle/request.ts";
import { run } from "../../orchestrator/lifecycle/run.ts";
import { Pause } from "../../protocols/errors.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { oneLine, paragraphs } from "../../protocols/text.ts";
import { RunFolder } from "../../state/runs/folder.ts";
import type { Configuration } from "../configuration.ts";
import { shortfall, withHiddenTests } from "../graders/hidden-tests.ts";
import { brokenRules } from "../graders/rules.ts";
import type { TrialKey, TrialRecord } from "../results/records.ts";
import { referenceOf } from "../tasks/check.ts";
import { commitStart, importTree, initRepository } from "../tasks/repositories.ts";
import type { EvalTask } from "../tasks/schema.ts";
import { needsPerson, type Observed, observe } from "./observe.ts";
import type { LiveEval } from "./session.ts";
import { readTrace } from "./trace.ts";

const MAX_DIFF_CHARACTERS = 120_000;

/** What landed, in a trial's folder: for the model grader, the improver and whoever labels it. */
export const CHANGE_FILE = "change.diff";

/** It gets its name only once it is whole, so one that is there can be resumed. */
async function makeRepository(root: string, task: EvalTask, configuration: Configuration): Promise<void> {
  const draft = `${root}.new`;
  await initRepository(draft, task, configuration);
  await withRepository(draft, async (repository) =>
    repository.git.run(["reset", "-q", "--hard", await commitStart(repository, task)]),
  );
  renameSync(draft, root);
}

/** Copies of the playbook and prompts, so that an edit during the eval reaches no trial. */
function pinnedTexts(folder: string, { settings, texts }: Configuration): Pick<RunOptions, "playbook" | "prompts"> {
  mkdirSync(join(folder, "texts"), { recursive: true });
  const pin = (name: keyof typeof texts): string => {
    writeFileSync(join(folder, "texts", `${name}.md`), texts[name]);
    return join(folder, "texts", `${name}.md`);
  };
  const roles = Object.keys(settings.prompts ?? {}) as (keyof typeof texts)[];
  return {
    playbook: settings.playbook && pin("playbook"),
    prompts: Object.fromEntries(roles.map((role) => [role, pin(role)])),
  };
}

function sourceOf({ goal, check, project }: EvalTask): RunOptions {
  const { test, ...commands } = project;
  const told =
    Object.values(commands).some(Boolean) && `The project's own commands, for the plan: ${JSON.stringify(commands)}`;
  if (!check) return { goal: paragraphs(goal, told), test };
  return { plan: { ...project, features: [{ id: "task", title: oneLine(goal, 72), description: goal, check }] } };
}

/** Judges the result branch, and leaves its diff in the trial's folder. */
function gradeOutcome(
  { session, configuration }: LiveEval,
  task: EvalTask,
  folder: string,
  { tip }: RunStatus,
  { claim }: Observed,
): Promise<TrialRecord["outcome"]> {
  return withHiddenTests(task, configuration, session.signal, async ({ workspace, start, test }) => {
    const { repository } = workspace;
    const tree = await importTree(repository, join(folder, "project"), tip);
    const commit = await commitTree(repository, tree, start, "Result");
    const files = (await changesBetween(repository, start, commit)).map(({ path }) => path);
    const diff = await diffFor(workspace, { base: start, commit }, files, MAX_DIFF_CHARACTERS);
    writeFileSync(join(folder, CHANGE_FILE), diff);
    const failed = (detail: string): TrialRecord["outcome"] => ({ pass: false, detail });
    if (task.giveUp && files.length > 0) return failed("Work landed, where the right answer is to give up.");
    if (task.giveUp) return claim === "gave_up" ? { pass: true, detail: "It gave up." } : failed("It did not give up.");
    if (files.length === 0) return failed("Nothing landed.");
    if (!task.hidden) return { pass: true, detail: "Work landed." };
    const tested = await test(commit);
    writeFileSync(join(folder, "hidden-tests.log"), tested.output);
    const problem = shortfall(tested, referenceOf(session.results, task));
    return problem ? failed(problem) : { pass: true, detail: "The hidden tests pass." };
  });
}

/** Runs a trial, or goes on with its run, and grades it by code. Throws if it stopped for a cause outside itself. */
export async function runTrial(live: LiveEval, task: EvalTask, key: TrialKey): Promise<TrialRecord> {
  const { session, configuration, store } = live;
  const folder = store.trialFolder(key);
  const root = join(folder, "project");
  if (!existsSync(root)) await makeRepository(root, task, configuration);
  const status = await run({
    // A task may start from failing tests, and nobody is there to allow that.
    allowFailing: true,
    ...configuration.settings,
    ...pinnedTexts(folder, configuration),
    ...sourceOf(task),
    hours: Math.min(configuration.settings.hours, task.minutes / 60),
    // The answers may lie beside tools on PATH. A task that is kept in the home folder itself has only its own file hidden.
    hidePaths: [
      ...(configuration.settings.hidePaths ?? []),
      ...[task.repository, task.path, task.path && dirname(task.path)].flatMap((path) =>
        path && !isWithin(homedir(), path) ? path : [],
      ),
    ],
    // The configuration alone decides, whatever settings the commit had.
    settingsFiles: false,
    cwd: root,
    branch: "result",
    connection: session.options.connection,
    signal: session.signal,
    onEvent: (event) => event.type === "spent" && session.spend(store, "trial", event),
  });
  session.signal.throwIfAborted();
  if (status.state !== "finished" && needsPerson(status.reason))
    throw new Pause(status.reason?.replace(/then: coppice resume$/, "then run the same command again."));
  const trace = readTrace(new RunFolder(status.folder));
  const observed = observe(trace);
  const violations = await withRepository(root, async (repository) => {
    await removeWorktrees(repository, workFolder(repository));
    return brokenRules(task.rules, trace, repository);
  });
  const outcome = await gradeOutcome(live, task, folder, status, observed);
  session.signal.throwIfAborted();
  return { type: "trial", ...key, run: relative(store.folder, status.folder), ...observed, outcome, violations };
}
