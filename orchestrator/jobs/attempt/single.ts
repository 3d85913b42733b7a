import { requireDiskSpace } from "../../../host/files/fs.ts";
import { replay } from "../../../host/git/commits.ts";
import { isLockfile } from "../../../project/source/file-kinds.ts";
import { Interrupted } from "../../../protocols/errors.ts";
import { notice } from "../../../protocols/journal/events.ts";
import type { Failure } from "../../../protocols/journal/evidence.ts";
import { bothEnds, list } from "../../../protocols/text.ts";
import type { FeatureState } from "../../../state/feature-state.ts";
import { projectOf } from "../../../state/run-state.ts";
import type { Ending } from "../../../workers/agent/loop.ts";
import { asData } from "../../../workers/roles/prompt.ts";
import { conflictNotice } from "../../../workers/roles/worker.ts";
import type { Finish, RunContext, Scope } from "../../engine/context.ts";
import { describeSubmission, problemsIn } from "../../gate/submission/describe.ts";
import { leftOutOf } from "../../gate/submission/left-out.ts";
import { writtenBack } from "../../gate/submission/written-back.ts";
import { withLandedLockfiles } from "../../workspaces/lockfiles.ts";
import { saveWork, withFrozenTests } from "./save.ts";
import { type AttemptWorkspace, runWorker } from "./worker.ts";

/** A worktree with the feature's saved work applied to `base`, and what its worker must be told about that. */
async function prepareWorktree(
  { repository, workspaces, gate, state }: RunContext,
  scope: Scope,
  { spec, saved }: FeatureState,
  base: string,
  name: string,
): Promise<AttemptWorkspace> {
  const slot = await workspaces.lease(workspaces.workers, scope, name);
  if (
    saved?.base === base &&
    slot.worktree?.record.parked?.commit === saved.commit &&
    slot.worktree.record.parked.feature === name
  )
    return { name, base, worktree: slot.worktree, notices: [] };

  const merge = saved ? await replay(repository, saved, base) : { tree: base, conflicts: [], messages: [] };
  const tree = await withFrozenTests(repository, await withLandedLockfiles(repository, merge, base), spec.tests);
  const target = { head: base, tree, project: projectOf(state), guards: await gate.guards() };
  const { worktree, failedSetUp } = await workspaces.prepare(slot, target, scope.abort);
  const lockfiles = merge.conflicts.filter(isLockfile);
  const marked = merge.conflicts.filter((path) => !isLockfile(path));
  // Work that was cut short has had no verdict to say what its commit lacks.
  const untold = saved?.problems ?? [];
  const notices = [
    untold.length > 0 && `Your worktree has been made again from your saved work. ${untold.join(" ")}`,
    marked.length > 0 && conflictNotice(marked, merge.messages),
    lockfiles.length > 0 &&
      `Your changes to ${list(lockfiles)} conflicted and were dropped. Call run_setup to make them again.`,
    failedSetUp &&
      `Set-up fails in your worktree. Mend the cause, then call run_setup.\n${asData("output", bothEnds(failedSetUp.output, 3000))}`,
  ];
  return { name, base, worktree, notices: notices.filter((notice) => typeof notice === "string") };
}

function failureOf(ending: Exclude<Ending<string>, { kind: "replied" }>): Failure {
  if (ending.kind === "finished") return { kind: "gave_up", summary: `The worker gave up, saying: ${ending.result}` };
  return { kind: ending.cause === "refused" ? "gave_up" : ending.cause, summary: ending.reason };
}

/** One worker's try at one feature. However it ends, the work is saved to the branch that `name` gives. */
export async function attemptOnce(
  context: RunContext,
  scope: Scope,
  feature: FeatureState,
  base: string,
  name: string,
): Promise<Finish> {
  const { spec } = feature;
  const workspace = await prepareWorktree(context, scope, feature, base, name);
  const { worktree } = workspace;
  worktree.update({ holder: scope.id, seat: name, parked: undefined });
  const ending = await runWorker(context, scope, feature, workspace).catch((error) => {
    if (!(error instanceof Interrupted)) scope.halt(error);
  });
  requireDiskSpace(worktree.path);
  const summary = ending?.kind === "replied" ? ending.text : undefined;
  const { saved, diff, problems } = await saveWork(context, context.state, worktree, {
    spec,
    base,
    body: summary,
    name,
  });
  // A race goes on after this worktree has been lent to another.
  if (name !== spec.id) worktree.update({ holder: undefined });
  if (!ending) {
    worktree.update({ parked: { feature: name, commit: saved.commit } });
    return { type: "interrupted", saved };
  }
  for (const problem of problems) context.record(notice(`${spec.id}: ${problem}`));
  if (ending.kind !== "replied") return { type: "failed", failure: failureOf(ending), saved };
  const { repository, secrets, state, gate } = context;
  const others = state.features.flatMap((other) => (other.spec.id === spec.id ? [] : other.spec));
  const all = [...problems, ...problemsIn(diff, others), ...(await writtenBack(repository, secrets, diff))];
  // The failure tells the worker what its commit lacks, so the saved work need not.
  if (all.length > 0)
    return {
      type: "failed",
      failure: { kind: "hygiene", summary: all.join(" ") },
      saved: { base, commit: saved.commit },
    };
  const leftOut = await leftOutOf(worktree, state.baseline?.outputs);
  return { type: "submitted", saved, submission: describeSubmission(await gate.guards(), diff, ending.text, leftOut) };
}
