import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as evals from "../../evals/index.ts";
import { isFolder } from "../../host/files/fs.ts";
import { Refusal } from "../../protocols/errors.ts";
import { count, list, oneLine, paragraphs, quote } from "../../protocols/text.ts";
import { EXIT } from "../exit-status.ts";
import { untilSignalled } from "../signals.ts";
import { say } from "../view/print.ts";

interface Output {
  json?: boolean;
  report?: string;
}

function showProgress(event: evals.EvalEvent): void {
  const line =
    event.type === "checked"
      ? `${event.task}: ${event.problem ?? "sound"}`
      : `${event.configuration}, ${event.task}, trial ${event.trial}: ${event.ending}. ${event.outcome.detail}`;
  process.stderr.write(`${oneLine(line)}\n`);
}

/** Runs with progress on standard error. The first Ctrl-C pauses, and the second exits at once. */
async function watched<Options extends Output, Result>(
  work: (options: Options) => Promise<Result>,
  flags: Options,
): Promise<Result> {
  if (flags.report && (isFolder(flags.report) || !isFolder(dirname(flags.report))))
    throw new Refusal(`Cannot write ${flags.report}. Give --report a file in a folder that exists.`);
  return untilSignalled((signal) => work({ ...flags, signal, onEvent: showProgress }));
}

const print = ({ json }: Output, value: unknown, text: string): void =>
  say(json ? JSON.stringify(value, null, 2) : text);

function describe(result: evals.EvalResult | evals.Comparison, flags: Output): string {
  if (flags.report) writeFileSync(flags.report, evals.evalReport(result, "html"));
  return evals.evalReport(result);
}

function show(result: evals.EvalResult | evals.Comparison, flags: Output): void {
  print(flags, result, describe(result, flags));
  if (result.paused) process.exitCode = EXIT.paused;
  else if ("verdict" in result && result.verdict === "regression") process.exitCode = EXIT.someDoNot;
}

export const run = async (flags: evals.EvalOptions & Output): Promise<void> =>
  show(await watched(evals.evaluate, flags), flags);

export const compare = async (flags: evals.CompareOptions & Output): Promise<void> =>
  show(await watched(evals.compareEvals, flags), flags);

export const report = async (flags: Output & { results: string; labels?: string[] }): Promise<void> =>
  show(await watched(async ({ results, labels }) => evals.readEval(results, { labels }), flags), flags);

export async function check(flags: evals.EvalOptions & Output): Promise<void> {
  const checks = await watched(evals.checkTasks, flags);
  const problems = checks.flatMap(({ task, problem }) => (problem ? [`✖ ${task}: ${problem}`] : []));
  const sound = `Sound: ${checks.length - problems.length} of ${count(checks.length, "task")}.`;
  print(flags, checks, paragraphs(...problems, sound));
  if (problems.length > 0) process.exitCode = EXIT.someDoNot;
}

export async function mine(flags: evals.MineOptions & Output): Promise<void> {
  const mining = await watched(evals.mineTasks, flags);
  const { tasks, rejected, looked, isStopped } = mining;
  const summary = `${count(tasks.length, "task")} in ${flags.out}, from ${count(looked, "commit")}; ${rejected.length} more did not hold up.`;
  const advice = paragraphs(
    // When most fail, the cause is mostly one: a wrong command, or a dependency that set-up leaves out.
    rejected.length > tasks.length && `The first of those: ${rejected[0]?.problem}`,
    tasks.length <= rejected.length && "Check --test and --init, or look further back with --commits.",
    tasks.length > 0 && "Each goal is a commit's message. Read them, and add what the hidden tests take for granted.",
  );
  print(flags, mining, paragraphs(summary, isStopped ? "Stopped. Go on with the same command." : advice));
  if (isStopped) process.exitCode = EXIT.paused;
  else if (tasks.length === 0) process.exitCode = EXIT.someDoNot;
}

export async function propose(flags: evals.EvalOptions & Output): Promise<void> {
  const found = await watched(evals.improve, flags);
  if (found.state === "paused") process.exitCode = EXIT.paused;
  if (found.state !== "proposed") return print(flags, found, found.reason);
  const next = `Nothing has been changed. To take this diff: coppice eval approve ${quote(found.folder)}`;
  const measured = `On the held-out tasks, ${describe(found.comparison, flags)}`;
  print(flags, found, paragraphs(measured, `The model's reason: ${found.why}`, found.diff, next));
}

export function approve({ proposal }: { proposal: string }): void {
  const written = evals.approveProposal(proposal);
  say(written.length > 0 ? `Wrote ${list(written)}.` : "That change is in place already.");
}
