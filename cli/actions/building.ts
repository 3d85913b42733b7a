import type { ResumeOptions, RunOptions } from "../../orchestrator/request.ts";
import { plan, resume, run } from "../../orchestrator/run.ts";
import type { RunChoice } from "../../state/read-status.ts";
import { EXIT } from "../exit.ts";
import { say } from "../view/say.ts";
import { watch } from "../watch.ts";

export async function start(
  name: "run" | "plan" | "resume",
  { json, sandbox, ...flags }: RunOptions & ResumeOptions & { json?: boolean },
): Promise<void> {
  await watch(json, (hooks) =>
    ({ run, plan, resume })[name]({ ...flags, ...hooks, sandbox: sandbox ? undefined : false }),
  );
}

export async function diagnose(flags: RunOptions): Promise<void> {
  const found = await (await import("../../orchestrator/doctor.ts")).doctor(flags);
  const marks = { ok: "✔", failed: "✖", skipped: "-" };
  for (const { name, result, detail } of found) say(`${marks[result]} ${name}: ${detail}`);
  process.exitCode = found.some(({ result }) => result === "failed") ? EXIT.refused : 0;
}

export async function cleanUp(choice: RunChoice): Promise<void> {
  const { removed, kept } = await (await import("../../orchestrator/clean.ts")).clean(choice);
  const lines = [...removed.map((what) => `Removed ${what}.`), ...kept.map((what) => `Kept ${what}`)];
  say(lines.join("\n") || "There is nothing to clean.");
}
