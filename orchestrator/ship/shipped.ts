import { changesBetween } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import { dependantsOf } from "../../state/holds.ts";
import { findFeature, landedChanges, type RunState } from "../../state/run-state.ts";
import { branchTip } from "../../state/runs/branches.ts";
import {
  branchesThatMerged,
  hasAll,
  hasNewFiles,
  heldAmong,
  isUndone,
  ownCommits,
  usersBranches,
} from "../../state/runs/merged.ts";

const refusal = (feature: string, branch: string): string =>
  `${feature} has been merged into ${branch}, and a drop would leave its code there. Revert it there first.`;

/** For what an update has made part of the base. Git may have pruned those commits since. */
async function objectionFromBase(repository: Repository, state: RunState, id: string): Promise<string | undefined> {
  const { base, baseBranch = "your branch" } = state;
  for (const change of findFeature(state, id)?.merged ?? []) {
    const head = (await branchTip(repository, baseBranch)) ?? base;
    if (!(await isUndone(repository, change, head).catch(() => false))) return refusal(id, baseBranch);
  }
  return undefined;
}

/** A drop changes only the result, so it cannot take back code that is on one of the user's branches. */
export async function objectionToDrop(
  repository: Repository,
  state: RunState,
  id: string,
): Promise<string | undefined> {
  const ids = [id, ...dependantsOf(state, id)];
  for (const feature of ids) {
    const problem = await objectionFromBase(repository, state, feature);
    if (problem) return problem;
  }
  const landed = ids.flatMap((feature) => landedChanges(state, feature).map((change) => ({ feature, change })));
  if (!landed[0]) return undefined;
  const others = await branchesThatMerged(repository, landed[0].change.commit);
  const places = { branch: state.header.branch, baseBranch: state.baseBranch, acceptedInto: state.accepted?.into };
  for (const [branch, head] of await usersBranches(repository, places, others)) {
    if (head === state.base) continue;
    const held = heldAmong(await ownCommits(repository, state, head));
    const changed = new Set((await changesBetween(repository, state.base, head)).map(({ path }) => path));
    const reverted = new Set<string>();
    for (const { feature, change } of landed) {
      const paths = await changesBetween(repository, change.base, change.commit);
      const isThere = async (): Promise<boolean> => {
        if (!paths.some(({ path }) => changed.has(path))) return false;
        // A revision of code that has been reverted no longer applies, so it cannot be seen to be undone.
        if (reverted.has(feature)) return hasAll(repository, [change], head);
        if (!held.has(change.commit)) return hasNewFiles(repository, change, head);
        return !(await isUndone(repository, change, head));
      };
      if (await isThere()) return refusal(feature, branch);
      if (held.has(change.commit)) reverted.add(feature);
    }
  }
  return undefined;
}
