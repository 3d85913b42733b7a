import type { DoctorEvent } from "../../orchestrator/lifecycle/doctor.ts";
import type { RunOptions } from "../../orchestrator/lifecycle/request.ts";
import { describePrivileges, trustCommand } from "../../project/settings/consent.ts";
import { type Trust, type TrustOptions, trust } from "../../project/settings/trust.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { EXIT } from "../exit-status.ts";
import { say } from "../view/print.ts";
import { createProgressNarrator } from "../view/progress.ts";

function describeTrust({ file, isOwn, settings }: Trust, { revoke }: TrustOptions): string {
  const own = `Git does not know ${file}, so it is your own, and is obeyed without trust.`;
  if (revoke)
    return isOwn ? own : `${file} is no longer trusted. A run that is live keeps its settings until it stops.`;
  const trusted = settings.filter(({ isTrusted }) => isTrusted);
  const open = settings.filter(({ isTrusted }) => !isTrusted);
  const lines = [
    isOwn && own,
    trusted.length > 0 && `Trusted in ${file}, until they change:\n${describePrivileges(trusted)}`,
    trusted.length > 0 && !isOwn && `To take that back: ${trustCommand(file)} --revoke`,
    open.length > 0 && `Not trusted in ${file}:\n${describePrivileges(open)}\nTo allow them: ${trustCommand(file)}`,
  ];
  return lines.filter(Boolean).join("\n") || `Nothing in ${file} needs trust.`;
}

export async function giveTrust({ files, ...flags }: TrustOptions & { files: string[] }): Promise<void> {
  for (const file of files.length > 0 ? files : [undefined]) say(describeTrust(await trust({ ...flags, file }), flags));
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
