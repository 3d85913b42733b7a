import { existsSync, lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessMissing } from "../../host/files/fs.ts";
import { ABSENT, changesBetween, type FileChange, resolveRef } from "../../host/git/commits.ts";
import { cleanBlob, filtersFor } from "../../host/git/filters.ts";
import type { Repository } from "../../host/git/repository.ts";
import { Refusal } from "../../protocols/errors.ts";
import { list } from "../../protocols/text.ts";
import { currentBranch, isWorkBranch } from "../../state/runs/branches.ts";
import type { IdleRun } from "../lifecycle/open-run.ts";
import { gitAsUser } from "./as-user.ts";

/** What git leaves in its folder while each of these is under way. */
const OPERATIONS = {
  "rebase-apply/applying": "am",
  "rebase-apply": "rebase",
  "rebase-merge": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  sequencer: "cherry-pick",
};

export interface Checkout {
  branch: string;
  /** Undefined on a branch with no commit. */
  head: string | undefined;
}

export const gitDirOf = ({ git }: Repository): Promise<string> => git.text(["rev-parse", "--absolute-git-dir"]);

/** The user's branch, which must be `expected` if they were shown one. */
export async function requireCheckout({ repository, state }: IdleRun, expected: string | undefined): Promise<Checkout> {
  const gitDir = await gitDirOf(repository);
  const [, operation] = Object.entries(OPERATIONS).find(([mark]) => existsSync(join(gitDir, mark))) ?? [];
  if (operation)
    throw new Refusal(
      `A git ${operation} is under way in your checkout. Finish it, or end it with: git ${operation} --abort`,
    );
  const branch = await currentBranch(repository);
  if (!branch || branch === state.header.branch || isWorkBranch(branch))
    throw new Refusal(
      `Switch to the branch that should get the result, such as: git switch ${state.baseBranch ?? "main"}`,
    );
  if ((expected ?? branch) !== branch)
    throw new Refusal(
      `Your checkout is now on ${branch}, not on ${expected}, so nothing has changed. Switch back, or give the order again.`,
    );
  return { branch, head: await resolveRef(repository, "HEAD") };
}

/** The files on disk where a new one must go: at its path, below it, or in place of one of its folders. */
function occupants(root: string, path: string): string[] {
  const stats = unlessMissing(() => lstatSync(join(root, path)));
  if (stats?.isDirectory()) return readdirSync(join(root, path)).flatMap((name) => occupants(root, `${path}/${name}`));
  for (let folder = dirname(path); folder !== "."; folder = dirname(folder))
    if (unlessMissing(() => lstatSync(join(root, folder)))?.isDirectory() === false) return [folder];
  return stats ? [path] : [];
}

/** Git protects most of this itself, but only after the tests and the hooks have run. */
export async function requireNothingInTheWay(repository: Repository, from: string, to: string): Promise<void> {
  const { root } = repository;
  const incoming = await changesBetween(repository, from, to);
  const status = ["--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames", "-uno"];
  const records = (await gitAsUser(repository, status)).split("\0");
  const pathOf = (record: string): string => record.replace(/^(1( \S+){7}|u( \S+){9}) /, "");
  const unmerged = records.filter((record) => record.startsWith("u ")).map(pathOf);
  if (unmerged.length > 0)
    throw new Refusal(`You have unresolved conflicts in ${list(unmerged)}. Resolve them, then accept again.`);
  const edited = new Set(records.map(pathOf));
  // A disk that ignores case finds a file under its new name too. On any other, git itself still refuses.
  const removed = new Set(incoming.filter(({ after }) => after.mode === ABSENT).map(({ path }) => path.toLowerCase()));
  const inTheWay = incoming.flatMap(({ path, before }) => {
    if (edited.has(path)) return [path];
    return before.mode === ABSENT ? occupants(root, path).filter((other) => !removed.has(other.toLowerCase())) : [];
  });
  if (inTheWay.length > 0)
    throw new Refusal(
      `You have uncommitted work in ${list([...new Set(inTheWay)])}, which the result changes too. Commit, stash or move it, then accept again.`,
    );
}

/** A run stores files by the attributes of its base. Since then, the user may have begun to encrypt some of their paths. */
export async function requireNoNewFilter(
  { repository, state }: IdleRun,
  head: string,
  changes: readonly FileChange[],
): Promise<void> {
  const files = changes.map(({ after }) => after).filter(({ mode }) => mode.startsWith("100"));
  if (head === state.base || files.length === 0) return;
  const paths = files.map(({ path }) => path);
  const [then, now] = await Promise.all([
    filtersFor(repository, state.base, paths),
    filtersFor(repository, head, paths),
  ]);
  const exposed = new Set<string>();
  for (const file of files) {
    const name = now.get(file.path);
    if (name && name !== then.get(file.path) && "refusal" in (await cleanBlob(repository, name, file)))
      exposed.add(file.path);
  }
  if (exposed.size > 0)
    throw new Refusal(
      `The run has ${list([...exposed])} as plain text, and your branch now gives that a git filter which may encrypt. Nothing has changed.\nDrop the feature that wrote it. To build that again: coppice update, then coppice retry`,
    );
}
