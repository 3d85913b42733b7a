import { join } from "node:path";
import { namesIn } from "../../host/files/fs.ts";
import { SHARED_HISTORY } from "../../host/worktrees/history-copy.ts";
import { removeWorktrees } from "../../host/worktrees/registry.ts";
import { Worktree } from "../../host/worktrees/worktree.ts";
import type { JobOf } from "../../protocols/journal/decisions.ts";
import { notice } from "../../protocols/journal/events.ts";
import { Inboxes } from "../../state/inbox.ts";
import { replayJournal } from "../../state/journal.ts";
import { findFeature } from "../../state/run-state.ts";
import { branchTip, removeStaleLocks } from "../../state/runs/branches.ts";
import type { LiveRun, RunStore } from "../engine/context.ts";
import { saveWork } from "../jobs/attempt/save.ts";

type Recovering = RunStore & Pick<LiveRun, "state" | "record">;
type Attempt = JobOf<"attempt"> & { id: number };

const LOST =
  "Your worktree was deleted while you were paused, and your latest edits with it. Look at the files, make again what is missing, and finish your task.";

/** The worktrees that are whole. The rest are removed, since git can add none while one is half made. */
async function sortOutWorktrees({ repository, state }: Recovering): Promise<Worktree[]> {
  const parent = state.header.worktrees;
  const whole: Worktree[] = [];
  for (const name of namesIn(parent)) {
    const worktree = Worktree.find(repository, join(parent, name));
    if (worktree) whole.push(worktree);
    else if (name !== SHARED_HISTORY) await removeWorktrees(repository, join(parent, name));
  }
  return whole;
}

/** Tells a worker and the user that an attempt's latest edits are gone. */
export async function reportLoss(
  { folder, record }: Pick<Recovering, "folder" | "record">,
  { id, feature }: Pick<Attempt, "id" | "feature">,
): Promise<void> {
  // A task, so that it makes even a worker go on who had just said that it was done.
  const draft = { request_id: `lost-${id}`, from_agent: "orchestrator", kind: "task", content: LOST } as const;
  await new Inboxes(folder.inboxes).send(feature, draft);
  record(
    notice(`The worktree of ${feature} is gone, with the edits made since it was last saved. Its worker is told.`),
  );
}

/** Of the attempts that have no worktree, those that had begun to work have lost edits. */
async function reportLosses(context: Recovering, attempts: readonly Attempt[]): Promise<void> {
  const lastTurn = new Map<string | undefined, number>();
  replayJournal(context.folder, (entry) => {
    if (entry.type === "spent" && entry.role === "worker") lastTurn.set(entry.feature, entry.seq);
  });
  for (const attempt of attempts.filter((job) => job.id < (lastTurn.get(job.feature) ?? 0))) {
    await reportLoss(context, attempt);
    context.record({ type: "interrupted", job: attempt.id });
  }
}

/** Brings the journal up to date with what a killed orchestrator had done but not yet written. Returns its worktrees. */
export async function recover(context: Recovering): Promise<Worktree[]> {
  const { repository, state, record } = context;
  removeStaleLocks(repository, state.header);
  const worktrees = await sortOutWorktrees(context);
  const withoutWorktree: Attempt[] = [];
  for (const job of state.jobs) {
    if (job.kind === "land" && (await branchTip(repository, state.header.branch)) === job.to)
      record({ type: "landed", job: job.id });
    if (job.kind !== "attempt") continue;
    const held = worktrees.filter(({ record: { holder } }) => holder === job.id);
    // The entrants of a race give their worktrees back as they finish, and other machines save as they go.
    const isAway = job.entrants || (job.machine && !job.hasUnsavedEdits);
    if (held.length === 0 && !isAway) withoutWorktree.push(job);
    const spec = findFeature(state, job.feature)?.spec ?? { id: job.feature, title: job.feature };
    for (const worktree of held) {
      const { seat: worker = job.feature } = worktree.record;
      const { saved } = await saveWork(context, state, worktree, { spec, base: job.base, name: worker });
      worktree.update({ parked: { feature: worker, commit: saved.commit }, holder: job.entrants ? undefined : job.id });
      if (!job.entrants) record({ type: "interrupted", job: job.id, saved });
    }
  }
  if (withoutWorktree.length > 0) await reportLosses(context, withoutWorktree);
  return worktrees;
}
