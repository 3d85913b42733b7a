import type { DoctorEvent } from "../../orchestrator/doctor.ts";
import type { ResumeOptions, RunOptions } from "../../orchestrator/request.ts";
import { plan, resume, run } from "../../orchestrator/run.ts";
import type { RunChoice } from "../../state/read-status.ts";
import { EXIT } from "../exit.ts";
import { createProgressNarrator } from "../view/running.ts";
import { say } from "../view/say.ts";
import { watch } from "../watch.ts";
import { nameUnfinishedRuns } from "./statuses.ts";

export async function start(
  name: "run" | "plan" | "resume",
  { json, sandbox, ...flags }: RunOptions & ResumeOptions & { json?: boolean },
): Promise<void> {
  const { state } = await watch(json, (hooks) =>
    ({ run, plan, resume })[name]({ ...flags, ...hooks, sandbox: sandbox ? undefined : false }),
  );
  if (name === "resume" && state === "finished" && !json && !flags.run) await nameUnfinishedRuns();
}

export async function diagnose(flags: RunOptions): Promise<void> {
  const marks = { ok: "✔", failed: "✖", skipped: "-" };
  const narrate = createProgressNarrator();
  function onEvent(event: DoctorEvent): void {
    const line = event.type === "running" ? narrate(event) : `${marks[event.result]} ${event.name}: ${event.detail}`;
    if (line) say(line);
  }
  const found = await (await import("../../orchestrator/doctor.ts")).doctor({ ...flags, onEvent });
  process.exitCode = found.some(({ result }) => result === "failed") ? EXIT.refused : 0;
}

export async function cleanUp(choice: RunChoice): Promise<void> {
  const { removed, kept } = await (await import("../../orchestrator/clean.ts")).clean(choice);
  const lines = [...removed.map((what) => `Removed ${what}.`), ...kept.map((what) => `Kept ${what}`)];
  say(lines.join("\n") || "There is nothing to clean.");
}
