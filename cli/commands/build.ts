import type { ResumeOptions, RunOptions } from "../../orchestrator/lifecycle/request.ts";
import { asDetached, detach } from "../detach.ts";
import { EXIT } from "../exit-status.ts";
import { type Start, showOwnRun, showRun } from "../view/show-run.ts";

type Flags = RunOptions & ResumeOptions & { json?: boolean; detach?: boolean };

async function start(name: "run" | "plan" | "resume", { json, detach: isDetached, ...flags }: Flags): Promise<void> {
  // Loaded late, so that a terminal that closes at once finds this process ready for it.
  const begin: Start = async (hooks) =>
    (await import("../../orchestrator/lifecycle/run.ts"))[name]({ ...flags, ...hooks });
  const here = isDetached ? asDetached(begin) : begin;
  await (here ? showOwnRun(json, here) : detach(json));
}

export const run = start.bind(undefined, "run");
export const plan = start.bind(undefined, "plan");
export const resume = start.bind(undefined, "resume");

export async function follow({ json, run }: Flags): Promise<void> {
  const { watch } = await import("../../orchestrator/report/watch.ts");
  const leaving = new AbortController();
  // Not `once`: the live view ends the process on a signal for which nobody else still listens.
  process.on("SIGINT", () => leaving.abort());
  process.stdout.once("error", () => leaving.abort());
  const { state } = await showRun(json, (hooks) => watch({ ...hooks, run, signal: leaving.signal }));
  if (state === "running") process.exitCode = EXIT.stoppedWatching;
}
