import type { CommandRecord, Failure } from "../../../protocols/journal/evidence.ts";
import { failureOf } from "../failure.ts";
import type { GateWorkspace } from "../workspace.ts";
/** Runs lint and typecheck, where the plan has them. */
export async function lintAndTypecheck(
  workspace: GateWorkspace,
): Promise<{ records: CommandRecord[]; failure?: Failure }> {
  const records = [...workspace.built];
  for (const step of ["lint", "typecheck"] as const) {
    const command = workspace.project[step];
    if (!command) continue;
    const run = await workspace.run(step, command);
    records.push(run.record);
    if (run.exitCode !== 0) return { records, failure: failureOf(step, `The ${step} step fails.`, run) };
  }
  return { records };
}
