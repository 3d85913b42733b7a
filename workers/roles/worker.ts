import type { Failure } from "../../protocols/journal/evidence.ts";
import type { Feature, Project } from "../../protocols/plan/plan.ts";
import { bothEnds, list, oneLine, paragraphs } from "../../protocols/text.ts";
import { asData, bullets, describeFeature } from "./prompt.ts";

const MAX_DEPENDENCIES_SHOWN = 10;

export const WORKER_ROLE = `You build one feature of a larger plan, in a git worktree of your own. Other workers build other features at the same time. No person is watching: settle small doubts yourself, and ask the lead only if a wrong guess would waste the work.

Read the code that you will touch, and follow its conventions. Make the smallest change that does the whole feature, with tests that would fail without it. Run the feature's check. When it passes, reply without a tool call: say in a few lines what you changed and what others should know. That becomes the commit message.

Coppice then commits your worktree and tests it in a clean checkout. It lands only if the check passes with your change and fails without it, the whole suite passes, the existing tests pass as they stood, and a reviewer approves the diff. Otherwise it comes back to you with the reason. So never weaken, skip or remove a test or its runner, and never write code that recognises a test. If the feature cannot be done honestly, call give_up: that is a good outcome.

Dependencies are installed. You can write only to the worktree and $TMPDIR, and have no network. Ignored files are not committed. Git is read-only: \`git diff HEAD\` and \`git status\` show your change.`;

/** The same for every worker of a run, so that they share one cached prefix. */
export function runContext(
  goal: string | undefined,
  { test, build, lint, typecheck, services = [], notes }: Project,
  failing: readonly string[] = [],
): string {
  const commands = Object.entries({ build, lint, typecheck, suite: test }).filter(([, command]) => command);
  return paragraphs(
    goal && `The plan's goal:\n${asData("goal", bothEnds(goal, 2000))}`,
    `Beside your check, these must pass:\n${bullets(commands.map(([name, command]) => `${name}: ${command}`))}`,
    failing.length > 0 &&
      `These tests failed before the run. Leave them unless your feature is to mend them:\n${asData("output", list(failing, 30))}`,
    services.length > 0 && `Already running for you: ${list(services.map(({ name }) => name))}.`,
    notes && `From the planner:\n${asData("notes", notes)}`,
  );
}

export interface Dependency {
  id: string;
  title: string;
  files: readonly string[];
}

export function firstTask(feature: Feature, dependencies: readonly Dependency[], progressFile: string): string {
  const frozen = Object.keys(feature.tests ?? {});
  const shown = dependencies
    .slice(-MAX_DEPENDENCIES_SHOWN)
    .map(({ id, title, files }) => `${id}, ${oneLine(title, 100)}: ${list(files, 6)}`);
  return paragraphs(
    describeFeature(feature),
    feature.markedDone &&
      "It is said to be done, which nobody has checked. Write the tests that its check needs, and build only what they show to be missing.",
    frozen.length > 0 && `Its acceptance tests are in your worktree, and cannot be changed: ${list(frozen)}`,
    shown.length > 0 && `It builds on these, which are in your worktree:\n${bullets(shown)}`,
    `The other features and their state: ${progressFile}`,
  );
}

export const describeFailure = ({ summary, output }: Failure): string =>
  paragraphs(summary, output && asData("output", output));

function whyAgain(failure: Failure): string {
  if (failure.kind === "conflict")
    return "Other work reached the branch first, and yours has been applied on top of it.";
  if (failure.kind === "gave_up") return "The feature was given up, and you are asked to try again.";
  return paragraphs(
    `The feature is not done. ${describeFailure(failure)}`,
    failure.kind === "changed_tests" &&
      "Keep the existing tests passing as they are. If the feature really must change what they expect, say why and finish again: a person will then decide.",
  );
}

export function nextTask(failure: Failure | undefined, advice: string | undefined): string {
  return paragraphs(
    failure && whyAgain(failure),
    advice && `Advice, to follow where the rules allow:\n${asData("message", advice)}`,
    "Your edits are in the worktree, on top of what has landed since; ignored files and servers have been reset. Finish the feature and run its check. Then reply without a tool call, and describe the whole change, not only this repair.",
  );
}

export const leftOutNotice = (files: readonly string[]): string =>
  `Git ignores these new files, so they will not be committed: ${list(files, 20)}. If the feature needs one, move it or change .gitignore. Then finish again, and describe the whole change.`;

export function conflictNotice(files: readonly string[], messages: readonly string[]): string {
  return paragraphs(
    `Your change conflicts with other work in: ${list(files, 30)}. Resolve it so that both keep working, and remove the markers. Above ======= is the other work; below it is yours. \`git diff HEAD\` shows the markers, and \`git log -p -3 -- FILE\` the other work. Editing the files is enough: there is nothing to stage or continue.`,
    messages.length > 0 && asData("output", bothEnds(messages.join("\n"), 2000)),
  );
}
