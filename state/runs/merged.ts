import { ABSENT, changesBetween, commitTree, type Merge, replay } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import type { Saved } from "../../protocols/journal/evidence.ts";
import { branchTip, currentBranch, isWorkBranch } from "./branches.ts";

// People merge, squash, rebase and reset by hand, so git is asked what their branches hold, and not the journal.

const MAX_COMMITS_READ = 2000;
const MAX_COMMITS_TRIED = 20;

interface Logged {
  commit: string;
  parent: string | undefined;
  /** Its author's time and its subject, which a rebase and a cherry-pick keep. */
  stamp: string;
  message: string;
  paths: Set<string>;
}

/** One of the run's own commits, and how a branch has it: as it is, or as a copy or a part of a squash. */
export interface OwnCommit extends Logged {
  held?: "itself" | "copied";
}

/** What a run made: the commits from `base` to `tip`. */
export interface Result {
  base: string;
  tip: string;
}

/** The newest first. */
async function log({ git }: Repository, ...range: string[]): Promise<Logged[]> {
  const flags = ["-z", "--root", "--name-only", "--no-renames", "--no-show-signature", "--diff-merges=first-parent"];
  const output = await git.text(["log", ...flags, "--format=%x00%H %P%n%at %s%n%B", ...range, "--"]);
  return (output ? output.slice(1).split("\0\0") : []).map((record) => {
    const [text = "", ...paths] = record.replace("\0\n", "\0").split("\0");
    const [ids = "", stamp = "", ...lines] = text.split("\n");
    const [commit = "", parent] = ids.split(" ");
    const message = lines.join("\n");
    return { commit, parent: parent || undefined, stamp, message, paths: new Set(paths.filter(Boolean)) };
  });
}

export const isAncestor = async ({ git }: Repository, commit: string, of: string): Promise<boolean> =>
  (await git.run(["merge-base", "--is-ancestor", commit, of], { allow: [1] })).status === 0;

/** Applies the difference between two commits, even where the scaffold of an empty repository has no parent. */
export async function applyChange(repository: Repository, { base, commit }: Saved, onto: string): Promise<Merge> {
  return replay(repository, { base, commit: await commitTree(repository, `${commit}^{tree}`, base, "Change") }, onto);
}

/** The files that a change would alter in a commit. Undefined if it conflicts there. */
async function effectOf(repository: Repository, change: Saved, onto: string): Promise<string[] | undefined> {
  const { tree, conflicts } = await applyChange(repository, change, onto);
  return conflicts.length > 0 ? undefined : (await changesBetween(repository, onto, tree)).map(({ path }) => path);
}

export async function hasAll(repository: Repository, changes: readonly Saved[], commit: string): Promise<boolean> {
  for (const change of changes) if ((await effectOf(repository, change, commit))?.length !== 0) return false;
  return true;
}

/** Whether one of these commits has the changes, and its parent does not. */
async function isMadeByAny(repository: Repository, changes: Saved[], commits: readonly Logged[]): Promise<boolean> {
  const isIn = (commit: string): Promise<boolean> => hasAll(repository, changes, commit);
  for (const { commit, parent } of commits) if ((await isIn(commit)) && !(parent && (await isIn(parent)))) return true;
  return false;
}

/** The run's own commits, the oldest first, each with how `head` holds it. */
export async function ownCommits(repository: Repository, { base, tip }: Result, head: string): Promise<OwnCommit[]> {
  const own: OwnCommit[] = await log(repository, tip, `^${base}`);
  const lacking = new Set((await repository.git.text(["rev-list", tip, `^${base}`, `^${head}`])).split("\n"));
  const theirs = lacking.has(tip) ? await log(repository, `-${MAX_COMMITS_READ}`, head, `^${base}`, `^${tip}`) : [];
  const lasting = new Set((await changesBetween(repository, base, tip)).map(({ path }) => path));
  // The sum of the commits does not show what the last one takes back of an earlier one.
  const allUpTo = ({ commit, parent = base }: Logged): Saved[] => [
    { base, commit },
    { base: parent, commit },
  ];
  let isRestCopied = own[0] !== undefined && theirs.length > 0 && (await hasAll(repository, allUpTo(own[0]), head));
  for (const each of own) {
    const { commit, parent = base, stamp } = each;
    if (!lacking.has(commit)) {
      each.held = "itself";
      continue;
    }
    const needed = [...each.paths].filter((path) => lasting.has(path));
    const likely = theirs.filter(({ paths }) => needed.every((path) => paths.has(path)));
    const change = { base: parent, commit };
    // One that goes back to an earlier state looks like the copy of that state, which is older than it.
    const since = likely.filter((other) => Number.parseInt(other.stamp, 10) >= Number.parseInt(stamp, 10));
    const isDue = !isRestCopied && since.length < likely.length && (await effectOf(repository, change, head))?.length;
    const tried = (isDue ? since : likely).slice(0, MAX_COMMITS_TRIED);
    isRestCopied ||= await isMadeByAny(repository, allUpTo(each), tried);
    // A copy whose conflicts were resolved by hand differs in content, but still says where it came from.
    const isNamed = likely.some((other) => other.stamp === stamp || other.message.includes(commit));
    if (isRestCopied || isNamed || (await isMadeByAny(repository, [change], tried))) each.held = "copied";
  }
  return own.reverse();
}

export const heldAmong = (own: readonly OwnCommit[]): Set<string> =>
  new Set(own.flatMap(({ commit, held }) => (held ? [commit] : [])));

/** Whether all of a change has been taken back in `head`, as by a revert. */
export async function isUndone(repository: Repository, change: Saved, head: string): Promise<boolean> {
  const paths = new Set((await changesBetween(repository, change.base, change.commit)).map(({ path }) => path));
  const gone = (await changesBetween(repository, change.base, head)).filter(
    ({ path, after }) => paths.has(path) && after.mode === ABSENT,
  );
  const { tree, conflicts } = await applyChange(repository, change, head);
  const altered = (await changesBetween(repository, head, tree)).map(({ path }) => path);
  // An edit conflicts with the removal of its file, and is gone with it.
  const isGone = (path: string): boolean => gone.some((each) => each.path === path);
  return paths.size > 0 && conflicts.every(isGone) && altered.length === paths.size;
}

/** Whether `head` has a change's new files, as it does when only a part was picked over. */
export async function hasNewFiles(repository: Repository, { base, commit }: Saved, head: string): Promise<boolean> {
  const added = (await changesBetween(repository, base, commit)).filter(({ before }) => before.mode === ABSENT);
  const different = new Set((await changesBetween(repository, commit, head)).map(({ path }) => path));
  return added.length > 0 && added.every(({ path }) => !different.has(path));
}

interface ResultBranches {
  branch: string;
  baseBranch?: string;
  acceptedInto?: string;
}

/** The branches that have a commit and have had a merge. One that was only made from the result, as a backup, has not. */
export async function branchesThatMerged({ git }: Repository, commit: string): Promise<string[]> {
  const names = await git.text(["for-each-ref", "--format=%(refname:lstrip=2)", `--contains=${commit}`, "refs/heads"]);
  const found: string[] = [];
  for (const name of names.split("\n").filter((each) => each && !isWorkBranch(each))) {
    const moves = await git.text(["log", "-g", "--no-show-signature", "--format=%gs", `refs/heads/${name}`, "--"]);
    if (/^(merge|pull|commit \(merge\))/m.test(moves)) found.push(name);
  }
  return found;
}

/** Where the user may have merged a run, by name, with the commit that each is at. */
export async function usersBranches(
  repository: Repository,
  { branch, baseBranch, acceptedInto }: ResultBranches,
  others: readonly string[] = [],
): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  for (const name of new Set([acceptedInto, baseBranch, await currentBranch(repository), ...others])) {
    const commit = name && name !== branch && !isWorkBranch(name) && (await branchTip(repository, name));
    if (name && commit) found.set(name, commit);
  }
  return found;
}

/** The user's branch that holds all of a result. */
export async function mergedInto(repository: Repository, run: Result & ResultBranches): Promise<string | undefined> {
  if (run.tip === run.base) return undefined;
  const branches = await usersBranches(repository, run);
  for (const [name, head] of branches) {
    if (head !== run.base && (await ownCommits(repository, run, head)).every(({ held }) => held)) return name;
  }
  // A branch that has been deleted since cannot say otherwise.
  return branches.has(run.acceptedInto ?? "") ? undefined : run.acceptedInto;
}
