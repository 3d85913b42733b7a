import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Repository } from "../../host/git/repository.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import { gitAsUser, runAsUser } from "./as-user.ts";

// `git merge` refuses to work beside a staged edit, stops halfway when a hook or a signature fails, and may give
// another tree than the one that was tested. So the commit is made apart, and the checkout only fast-forwards.

/**
 * This hook expects the merged files in the checkout. They are put there through an index of their own, and the
 * trap takes them away again even if Coppice is killed. The arguments are a folder, HEAD and the merged tree.
 */
const PRE_MERGE_COMMIT = `set -e
test -x "$(git rev-parse --git-path hooks/pre-merge-commit)" || exit 0
export GIT_INDEX_FILE="$1/index"
git diff-tree -r -z --name-only --no-renames "$2" "$3" > "$1/paths"
git read-tree "$2"
git update-index -q --refresh || true
git read-tree -m -u "$2" "$3"
trap 'test ! -s "$1/paths" || git -c core.hooksPath=/dev/null --literal-pathspecs restore -q --source="$2" --staged --worktree --pathspec-from-file="$1/paths" --pathspec-file-nul' EXIT
git hook run pre-merge-commit`;

const setting = (repository: Repository, key: string, ...flags: string[]): Promise<string> =>
  gitAsUser(repository, ["config", "--get", "--default=", ...flags, key]);

/** Whether the user's settings want a merge commit always, never, or where the branch has moved. */
export async function mergeStyle(repository: Repository, branch: string): Promise<"always" | "never" | "if needed"> {
  const flags = (await setting(repository, `branch.${branch}.mergeOptions`)).split(/\s+/);
  const flag = flags.findLast((each) => ["--ff", "--no-ff", "--ff-only"].includes(each));
  const ff = await setting(repository, "merge.ff");
  if (flag ? flag === "--ff-only" : ff === "only") return "never";
  return (flag ? flag === "--no-ff" : /^(false|no|off|0)$/i.test(ff)) ? "always" : "if needed";
}

/** Makes a merge commit as the user's git would, with their name, hooks and signature. It moves no branch. */
export async function commitMerge(
  repository: Repository,
  tree: string,
  [head, other]: readonly [string, string],
  subject: string,
): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "coppice-merge-"));
  const file = join(folder, "MERGE_MSG");
  const hook = (name: string, running: Promise<string>): Promise<string> =>
    running.catch((error) => {
      throw new Refusal(`Your ${name} hook refused the merge.${messageOf(error).replace(/^`[^`]*` failed:/, "")}`);
    });
  const onMessage = (name: string, ...more: string[]): Promise<string> =>
    hook(name, gitAsUser(repository, ["hook", "run", "--ignore-missing", name, "--", file, ...more]));
  try {
    writeFileSync(file, `${subject}\n`);
    await hook("pre-merge-commit", runAsUser(repository, ["bash", "-c", PRE_MERGE_COMMIT, "bash", folder, head, tree]));
    await onMessage("prepare-commit-msg", "merge");
    await onMessage("commit-msg");
    const signing = (await setting(repository, "commit.gpgSign", "--type=bool")) === "true" ? ["-S"] : [];
    const message = readFileSync(file, "utf8");
    return await gitAsUser(repository, ["commit-tree", ...signing, "-p", head, "-p", other, tree], message);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
