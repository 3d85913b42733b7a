import type { DoctorEvent } from "../../orchestrator/lifecycle/doctor.ts";
import type { ResumeOptions, RunOptions } from "../../orchestrator/lifecycle/request.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { asDetached, detach } from "../detach.ts";
import { EXIT } from "../exit.ts";
import { noteShown } from "../shown.ts";
import { createProgressNarrator } from "../view/running.ts";
import { say } from "../view/say.ts";
import { openView } from "../view/view.ts";
import { exitStatusOf, watch } from "../watch.ts";

export async function start(
  name: "run" | "plan" | "resume",
  { json, detach: isDetached, sandbox, ...flags }: RunOptions & ResumeOptions & { json?: boolean; detach?: boolean },
): Promise<void> {
  // Loaded late, so that a terminal that closes at once finds this process ready for it.
  const begin = async (hooks: RunOptions): Promise<RunStatus> =>
    (await import("../../orchestrator/lifecycle/run.ts"))[name]({
      ...flags,
      ...hooks,
      sandbox: sandbox ? undefined : false,
    });
  const here = isDetached ? asDetached(begin) : begin;
  await (here ? watch(json, here) : detach(json));
}

export async function follow({ json, run }: RunChoice & { json?: boolean }): Promise<void> {
  const [view, { watch: watchRun }] = await Promise.all([openView(json), import("../../orchestrator/report/watch.ts")]);
  const leaving = new AbortController();
  // Not `once`: the live view ends the process on a signal for which nobody else still listens.
  process.on("SIGINT", () => leaving.abort());
  process.stdout.once("error", () => leaving.abort());
  let status: RunStatus | undefined;
  try {
    status = await watchRun({ run, signal: leaving.signal, onEvent: view.onEvent });
    noteShown(status);
    process.exitCode = status.state === "running" ? EXIT.stoppedWatching : exitStatusOf(status);
  } finally {
    await view.close(status);
  }
}

export async function diagnose(flags: RunOptions): Promise<void> {
  const marks = { ok: "✔", failed: "✖", skipped: "-" };
  const narrate = createProgressNarrator();
  function onEvent(event: DoctorEvent): void {
    const line = event.type === "running" ? narrate(event) : `${marks[event.result]} ${event.name}: ${event.detail}`;
    if (line) say(line);
  }
  const found = await (await import("../../orchestrator/lifecycle/doctor.ts")).doctor({ ...flags, onEvent });
  process.exitCode = found.some(({ result }) => result === "failed") ? EXIT.refused : 0;
}

export async function cleanUp(choice: RunChoice): Promise<void> {
  const { removed, kept } = await (await import("../../orchestrator/lifecycle/clean.ts")).clean(choice);
  const lines = [...removed.map((what) => `Removed ${what}.`), ...kept.map((what) => `Kept ${what}`)];
  say(lines.join("\n") || "There is nothing to clean.");
}
