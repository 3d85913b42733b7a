import { changesBetween, commitTree, type Merge, replay, treeWith } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import { snapshot } from "../../host/worktrees/snapshot.ts";
import { isLockfile } from "../../project/source/file-kinds.ts";
import type { Failure, Saved } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import { list } from "../../protocols/text.ts";
import { type FeatureState, hasWork, type Work } from "../../state/feature-state.ts";
import { type Candidate, featureOf } from "../../state/run-state.ts";
import { featureBranch, type Move, saveBranches } from "../../state/runs/branches.ts";
import type { Finish, Perform, RunContext } from "../engine/context.ts";
import type { GateJob } from "../gate/index.ts";
import { regenerateScript, withLandedLockfiles } from "../workspaces/lockfiles.ts";
import { commitMessage } from "./attempt/save.ts";

type Stacking = Pick<RunContext, "repository" | "workspaces" | "gate">;

/** A lockfile is derived from its manifests, so a conflict there is settled by deriving it again. */
function regenerateLockfiles(
  { repository, workspaces, gate }: Stacking,
  job: GateJob,
  merge: Merge,
  onto: string,
): Promise<string | undefined> {
  return gate.use(job, async ({ slot }) => {
    const start = await withLandedLockfiles(repository, merge, onto);
    slot.worktree?.update({ setUp: undefined });
    const worktree = await workspaces.checkout(slot, onto, start);
    workspaces.copyUserFiles(worktree);
    const { exitCode } = await workspaces.runWithNetwork(
      worktree,
      regenerateScript(merge.conflicts),
      "gate",
      job.abort,
    );
    if (exitCode !== 0) return undefined;
    const changes = await changesBetween(repository, start, (await snapshot(worktree)).tree);
    return treeWith(
      repository,
      start,
      changes.filter(({ path }) => merge.conflicts.includes(path)).map(({ after }) => after),
    );
  });
}

/** The end of a chain of candidates. */
export interface ChainEnd {
  commit: string;
  /** Saves asking git, when it is known. */
  tree?: string;
}

/** `isAfterBase` says that `parent` descends from the work's base. */
export async function candidateOn(
  context: Stacking,
  job: GateJob,
  saved: Saved,
  message: string,
  parent: ChainEnd,
  isAfterBase = false,
): Promise<ChainEnd | Failure> {
  const { repository } = context;
  if (saved.base === parent.commit) return { commit: saved.commit };
  if (saved.base === saved.commit) return parent;
  const merge = await replay(repository, saved, parent.commit, isAfterBase);
  const { conflicts: files } = merge;
  const tree =
    files.length === 0
      ? merge.tree
      : files.every(isLockfile) && (await regenerateLockfiles(context, job, merge, parent.commit));
  if (!tree) return { kind: "conflict", summary: `It conflicts with other work in ${list(files)}.`, files };
  const isAlreadyThere =
    tree === (parent.tree ?? (await repository.git.text(["rev-parse", `${parent.commit}^{tree}`])));
  return { commit: isAlreadyThere ? parent.commit : await commitTree(repository, tree, parent.commit, message), tree };
}

/** The candidate with which a conflict begins. Nothing if it is there already with what has landed. */
async function causeOfConflict(
  repository: Repository,
  { dependsOn }: Feature,
  saved: Saved,
  ahead: readonly Candidate[],
): Promise<string | undefined> {
  const clashes = async (commit: string, lockfilesCount: boolean): Promise<boolean> =>
    (await replay(repository, saved, commit)).conflicts.some((path) => lockfilesCount || !isLockfile(path));
  const [first, last] = [ahead[0], ahead.at(-1)];
  if (!first || !last) return undefined;
  // Lockfiles are made again, unless that is what failed.
  const lockfilesCount = !(await clashes(last.commit, false));
  // The work makes no sense on less than it was built on. Place -1 is the tip.
  let low = ahead.findLastIndex(({ feature, commit }) => commit === saved.base || dependsOn.includes(feature));
  let high = ahead.length - 1;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await clashes(ahead[middle]?.commit ?? first.parent, lockfilesCount)) high = middle;
    else low = middle + 1;
  }
  return ahead[high]?.feature;
}

/** Makes a candidate of each submission, each on top of the one before. */
export const stack: Perform<"stack"> = async (context, { features, onto }, scope) => {
  const { repository, state } = context;
  const result: Extract<Finish, { type: "stacked" }> = { type: "stacked", candidates: [] };
  const moved: Move[] = [];
  let last: ChainEnd = { commit: onto };
  const left = features.map((id) => featureOf(state, id)).filter(hasWork);
  let stopped: { spec: Feature; saved: Saved; failure: Failure } | undefined;
  for (let i = 0; i < left.length; i++) {
    const { spec, saved, submission, baseGone } = left[i] as FeatureState & Work;
    const { id } = spec;
    if (left.some((other) => spec.dependsOn.includes(other.spec.id))) continue;
    const made = await candidateOn(context, scope, saved, commitMessage(spec, submission.summary), last, !baseGone);
    scope.abort.throwIfAborted();
    if ("kind" in made) {
      stopped = { spec, saved, failure: made };
      // What it was built on may be among the rest, so it gets another try after each of them.
      if (baseGone) continue;
      break;
    }
    const [parent, { commit }] = [last.commit, made];
    // Even the saved commit itself: the branch may be on an earlier candidate.
    moved.push([featureBranch(state.header, id), commit, saved.commit]);
    result.candidates.push({ feature: id, parent, commit, saved: baseGone ? { base: parent, commit } : undefined });
    left.splice(i, 1);
    [last, stopped, i] = [made, undefined, -1];
  }
  if (stopped) {
    const { spec, saved, failure } = stopped;
    const behind = await causeOfConflict(repository, spec, saved, [...state.queue, ...result.candidates]);
    result.stopped = { feature: spec.id, failure, behind };
  }
  await saveBranches(repository, moved);
  return result;
};
