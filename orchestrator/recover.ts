import { readdirSync } from "node:fs";
import { join } from "node:path";
import { branchTip, removeStaleLocks } from "../state/branches.ts";
import { unlessMissing } from "../state/files.ts";
import { findFeature } from "../state/run-state.ts";
import { Worktree } from "../state/worktrees/worktree.ts";
import type { RunContext } from "./context.ts";
import { saveWork, UNFINISHED } from "./jobs/save.ts";

type Recovering = Pick<RunContext, "repository" | "state" | "record">;

function worktreesOf({ repository, state }: Pick<RunContext, "repository" | "state">): Worktree[] {
  const { worktrees } = state.header;
  return (unlessMissing(() => readdirSync(worktrees)) ?? []).flatMap(
    (name) => Worktree.find(repository, join(worktrees, name)) ?? [],
  );
}

/** Brings the journal up to date with what a killed orchestrator had done but not yet written. */
export async function recover(context: Recovering): Promise<void> {
  const { repository, state, record } = context;
  removeStaleLocks(repository, state.header);
  const worktrees = worktreesOf(context);
  for (const job of state.jobs) {
    if (job.kind === "land" && (await branchTip(repository, state.header.branch)) === job.to)
      record({ type: "landed", job: job.id });
    const worktree = worktrees.find(({ record: { holder } }) => holder === job.id);
    if (job.kind !== "attempt" || !worktree) continue;
    const spec = findFeature(state, job.feature)?.spec ?? { id: job.feature, title: job.feature };
    const { saved } = await saveWork(context, worktree, spec, job.base, UNFINISHED);
    worktree.update({ parked: { feature: job.feature, commit: saved.commit } });
    record({ type: "interrupted", job: job.id, saved });
  }
}
