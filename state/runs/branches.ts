import { rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, readIfPresent, unlessMissing } from "../../host/files/fs.ts";
import { resolveRef } from "../../host/git/commits.ts";
import { GitError } from "../../host/git/git.ts";
import type { Repository } from "../../host/git/repository.ts";
import { Pause, Refusal } from "../../protocols/errors.ts";
import type { Header } from "../../protocols/journal/events.ts";
import { list, quote, short } from "../../protocols/text.ts";
import { isPassed } from "../feature-state.ts";
import type { RunState } from "../run-state.ts";

export const featureBranch = ({ id: run }: Pick<Header, "id">, feature: string): string =>
  `coppice-work/${run}/${feature}`;

export const isWorkBranch = (branch: string): boolean => branch.startsWith("coppice-work/");

const refOf = (branch: string): string => `refs/heads/${branch}`;

/** Holds a feature's work as it was handed in, while its branch is on a candidate. Git may prune what only a reflog names. */
const submittedRef = (branch: string): string => `refs/submitted/${branch}`;

export const branchTip = (repository: Repository, branch: string): Promise<string | undefined> =>
  resolveRef(repository, refOf(branch));

export async function requireFreeBranch(repository: Repository, branch: string, run: string): Promise<void> {
  const { git } = repository;
  const { status } = await git.run(["check-ref-format", refOf(branch)], { allow: [1] });
  if (status !== 0 || branch.startsWith("-") || branch === "HEAD" || isWorkBranch(branch)) {
    throw new Refusal(`"${branch}" cannot be the name of the result branch. Choose another with --branch.`);
  }
  const existing = (await git.text(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])).split("\n");
  if (existing.includes(branch) || (await isCheckedOut(repository, branch))) {
    throw new Refusal(`The branch "${branch}" exists and is not this run's. Choose another name with --branch.`);
  }
  // Git keeps branches in folders, so "a" and "a/b" cannot both exist.
  const wanted = [branch, featureBranch({ id: run }, "")];
  const inTheWay = existing.filter(
    (name) => name.startsWith(`${branch}/`) || wanted.some((own) => own.startsWith(`${name}/`)),
  );
  if (inTheWay.length > 0) {
    throw new Refusal(`Git cannot make this run's branches beside ${list(inTheWay)}. Rename that, or use --branch.`);
  }
}

/** Moving a branch under a checkout would show up there as changes that the user never made. */
export async function isCheckedOut({ git, commonDir, config }: Repository, branch: string): Promise<boolean> {
  if (config.has("extensions.refstorage")) {
    const worktrees = await git.exclusively(() => git.records(["worktree", "list", "--porcelain", "-z"]));
    return worktrees.includes(`branch ${refOf(branch)}`);
  }
  // Refs that are files can be read without starting a process.
  const linked = namesIn(join(commonDir, "worktrees"));
  return ["", ...linked.map((name) => join("worktrees", name))].some(
    (folder) => readIfPresent(join(commonDir, folder, "HEAD"))?.trim() === `ref: ${refOf(branch)}`,
  );
}

/** Moves the result branch only from where the run left it. Doing it twice is harmless. */
export async function moveResult(
  repository: Repository,
  branch: string,
  from: string | undefined,
  to: string,
): Promise<void> {
  const isInUse = await isCheckedOut(repository, branch);
  const args = ["update-ref", "--create-reflog", "-m", "coppice: land", refOf(branch), to, from ?? ""];
  const moved = isInUse ? undefined : await repository.git.run(args, { allow: [128] });
  if (moved?.status === 0) return;
  const actual = await branchTip(repository, branch);
  if (actual === to) return;
  if (isInUse) {
    throw new Pause(
      `The branch ${branch} is checked out, so it cannot move. Leave it (git switch --detach), then: coppice resume`,
    );
  }
  if (actual === from) throw new GitError(args, moved?.stderr ?? "");
  const name = /^[\w./-]+$/.test(branch) ? branch : quote(branch);
  const putBack = from ? `git branch -f ${name} ${short(from)}` : `git branch -D ${name}`;
  const cause = actual
    ? `Something else changed the branch ${branch}. Keep its commits under another name, then`
    : `The branch ${branch} was deleted. To go on`;
  throw new Pause(`${cause}: ${putBack} && coppice resume`);
}

const SAVED = "coppice: save";

export type Move = [branch: string, commit: string, submitted?: string];

/** Where a person has moved one of Coppice's branches to, if they were the last to move it. */
function movedByHand({ commonDir }: Repository, branch: string): string | undefined {
  const last = readIfPresent(join(commonDir, "logs", refOf(branch)))
    ?.trimEnd()
    .split("\n")
    .at(-1);
  return last?.endsWith(`\t${SAVED}`) ? undefined : last?.split(" ")[1];
}

/**
 * Coppice's earlier commits stay in the reflog. A branch that the user has checked out is left as it is,
 * and their commits on it are kept under another name.
 */
export async function saveBranches(repository: Repository, moves: readonly Move[]): Promise<void> {
  let stdin = "";
  for (const [branch, commit, submitted = commit] of moves) {
    if (submitted !== commit) stdin += `update ${submittedRef(branch)} ${submitted}\n`;
    const aside = (at: string): string => `update ${refOf(`${branch}@${short(at)}`)} ${at}\n`;
    const theirs = movedByHand(repository, branch);
    if (await isCheckedOut(repository, branch)) stdin += aside(commit);
    else stdin += `${theirs ? aside(theirs) : ""}update ${refOf(branch)} ${commit}\n`;
  }
  if (stdin) await repository.git.run(["update-ref", "--create-reflog", "-m", SAVED, "--stdin"], { stdin });
}

/** A git that was killed leaves its lock behind. Only the run's owner may call this. */
export function removeStaleLocks({ commonDir }: Repository, header: Header): void {
  const locks = [refOf, submittedRef]
    .map((ref) => join(commonDir, ref(featureBranch(header, ""))))
    .flatMap((folder) => namesIn(folder).map((name) => join(folder, name)))
    .filter((path) => path.endsWith(".lock"));
  for (const lock of [join(commonDir, `${refOf(header.branch)}.lock`), ...locks]) unlessMissing(() => rmSync(lock));
}

/** Removes the branches of landed features, where they still point at what landed and the result branch holds that. */
export async function removeLandedBranches(repository: Repository, { header, features }: RunState): Promise<string[]> {
  if (!(await branchTip(repository, header.branch))) return [];
  const args = ["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", `--merged=${refOf(header.branch)}`];
  const merged = new Set((await repository.git.text([...args, refOf(featureBranch(header, ""))])).split("\n"));
  const removed: string[] = [];
  let stdin = "";
  for (const { spec, landed } of features.filter(isPassed)) {
    const branch = featureBranch(header, spec.id);
    if (!merged.has(`${branch} ${landed.commit}`) || (await isCheckedOut(repository, branch))) continue;
    removed.push(branch);
    stdin += `delete ${refOf(branch)} ${landed.commit}\ndelete ${submittedRef(branch)}\n`;
  }
  await repository.git.run(["update-ref", "--stdin"], { stdin });
  return removed;
}

/** The branch that the user's checkout is on. */
export const currentBranch = async ({ git }: Repository): Promise<string | undefined> =>
  (await git.text(["symbolic-ref", "-q", "HEAD"], { allow: [1] })).replace(/^refs\/heads\//, "") || undefined;
