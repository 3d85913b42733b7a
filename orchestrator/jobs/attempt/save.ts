import { readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../../host/digest.ts";
import { changesBetween, commitTree, replay, treeWith, writeBlob } from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { snapshot } from "../../../host/worktrees/snapshot.ts";
import type { Worktree } from "../../../host/worktrees/worktree.ts";
import type { Saved } from "../../../protocols/journal/evidence.ts";
import type { Feature } from "../../../protocols/plan/plan.ts";
import { clip, oneLine, paragraphs, printable } from "../../../protocols/text.ts";
import type { FeatureState } from "../../../state/feature-state.ts";
import { summaryOf } from "../../../state/feature-state.ts";
import type { RunState } from "../../../state/run-state.ts";
import { featureBranch, saveBranches } from "../../../state/runs/branches.ts";
import type { Checkpoint, RunStore } from "../../engine/context.ts";
import { withoutSecrets } from "../../gate/submission/added-secrets.ts";
import type { Diff } from "../../gate/submission/describe.ts";
import { applyFilters } from "../../gate/submission/filters.ts";
import { readPatches } from "../../gate/submission/patches.ts";

export const commitMessage = ({ id, title }: Pick<Feature, "id" | "title">, body: string): string =>
  paragraphs(oneLine(title, 1000), clip(printable(body).trim(), 2000), `Coppice-Feature: ${id}`);

/** `tree` with the feature's acceptance tests exactly as the plan has them. */
export async function withFrozenTests(repository: Repository, tree: string, tests: Feature["tests"]): Promise<string> {
  if (!tests) return tree;
  return treeWith(
    repository,
    tree,
    await Promise.all(Object.entries(tests).map(([path, text]) => writeBlob(repository, path, text))),
  );
}

export interface SavedWork {
  saved: Saved;
  diff: Diff;
  /** How the commit differs from what was in the worktree, in words for the worker. */
  problems: string[];
}

interface Saving {
  spec: Pick<Feature, "id" | "title" | "tests">;
  base: string;
  /** Of the commit message. The default says that the work is unfinished. */
  body?: string;
  /** Names the branch: the feature's id, except in a race. */
  name?: string;
}

const UNFINISHED = "Unfinished work, which has not been through the gate.";

/** Commits what is in a worker's worktree to its feature's branch. Nothing may be running there. */
export async function saveWork(
  { repository, secrets, folder }: RunStore,
  state: Pick<RunState, "base" | "header">,
  worktree: Worktree,
  { spec, base, body = UNFINISHED, name = spec.id }: Saving,
): Promise<SavedWork> {
  const { tree: left, problems } = await snapshot(worktree);
  let tree = await withFrozenTests(repository, left, spec.tests);
  let changes = await changesBetween(repository, base, tree);
  // A branch may be pushed, so neither a secret nor what a filter should hide reaches even this one.
  const filtered = await applyFilters(repository, state.base, tree, changes, join(folder.agent(name), "left-out"));
  if (filtered.tree !== tree) changes = await changesBetween(repository, base, filtered.tree);
  tree = filtered.tree;
  const patches = await readPatches(repository, base, tree, changes);
  const blanked = await withoutSecrets(repository, secrets, state.base, changes, patches);
  if (blanked.entries.length > 0) tree = await treeWith(repository, tree, blanked.entries);
  problems.push(...filtered.problems, ...blanked.problems);
  const commit = changes.length > 0 ? await commitTree(repository, tree, base, commitMessage(spec, body)) : base;
  await saveBranches(repository, [[featureBranch(state.header, name), commit]]);
  return { saved: { base, commit, ...(problems.length > 0 && { problems }) }, diff: { changes, patches }, problems };
}

/** Saves the work of a worker who goes on. Nothing may be running in its worktree. */
export async function checkpoint(worktree: Worktree, save: () => Promise<SavedWork>): Promise<Checkpoint> {
  // A file that is staged now and ignored later must not be committed.
  const index = join(worktree.record.gitDir, "index");
  const before = readFileSync(index);
  const { mtime } = statSync(index);
  const { saved, diff } = await save();
  writeFileSync(index, before);
  // Git reads again any file that is no older than its index.
  utimesSync(index, mtime, mtime);
  return { saved, digest: digestOf(JSON.stringify(diff.changes)) };
}

/** A feature's landings, and any revision that is under way, as one commit. Where they clash it has conflict markers. */
export async function joinWork(
  repository: Repository,
  feature: FeatureState,
  landed: readonly Saved[],
): Promise<{ saved?: Saved; conflicts: string[]; isJoined: boolean }> {
  const [first, ...later] = [...landed, ...(feature.phase !== "passed" && feature.saved ? [feature.saved] : [])];
  const conflicts: string[] = [];
  if (!first || later.length === 0) return { saved: first, conflicts, isJoined: false };
  let { base, commit } = first;
  for (const part of later) {
    const merge = await replay(repository, part, commit);
    conflicts.push(...merge.conflicts);
    commit = await commitTree(repository, merge.tree, base, commitMessage(feature.spec, summaryOf(feature)));
  }
  return { saved: { base, commit }, conflicts, isJoined: true };
}
