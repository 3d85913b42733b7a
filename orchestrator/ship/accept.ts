import { lstatSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../protocols/errors.ts";
import { list, paragraphs, short } from "../../protocols/text.ts";
import { runAsUser } from "../../state/as-user.ts";
import { branchTip, currentBranch } from "../../state/branches.ts";
import { ABSENT, changesBetween, commitTree, replay, resolveRef } from "../../state/commits.ts";
import { unlessMissing } from "../../state/files.ts";
import type { RunContext, Scope } from "../context.ts";
import { testCommit } from "../gate/test-commit.ts";
import { withIdleRun } from "../opening.ts";
import type { ResumeOptions } from "../request.ts";

export interface Acceptance {
  into: string;
  commit: string;
  /** The user's branch had moved, so the merge was tested first. */
  wasRetested: boolean;
  /** Features that do not pass. Of one that was reopened, what had landed before is merged. */
  unfinished: string[];
}

/** The tip, once it is sure to be what the gate left on the result branch. */
export async function requireResult({ repository, state }: RunContext): Promise<string> {
  const { tip, header, history, dropping } = state;
  if (!history.some(({ commit, parent }) => commit !== parent))
    throw new Refusal("Nothing has landed in this run. See why with: coppice status");
  if (dropping || state.branchAt !== tip) throw new Refusal("A drop is not finished. Finish it with: coppice resume");
  const actual = await branchTip(repository, header.branch);
  if (actual === tip) return tip;
  throw new Refusal(
    `The branch ${header.branch} is no longer at ${short(tip)}, which is what was tested. Put it back, or use git yourself.`,
  );
}

/** Git protects most of this itself, but would write over ignored files, and could be set to stash. */
async function requireNothingInTheWay({ repository }: RunContext, from: string, to: string): Promise<void> {
  const incoming = await changesBetween(repository, from, to);
  const status = await runAsUser(repository.root, [
    "git",
    "--no-optional-locks",
    "status",
    "--porcelain=v2",
    "-z",
    "--no-renames",
    "-uno",
  ]);
  const edited = new Set(status.split("\0").map((record) => record.replace(/^(1( \S+){7}|u( \S+){9}) /, "")));
  const isTaken = (path: string): boolean =>
    unlessMissing(() => lstatSync(join(repository.root, path)))?.isDirectory() === false;
  const inTheWay = incoming
    .filter(({ path, before }) => edited.has(path) || (before.mode === ABSENT && isTaken(path)))
    .map(({ path }) => path);
  if (inTheWay.length > 0)
    throw new Refusal(
      `You have uncommitted work in ${list(inTheWay)}, which the result changes too. Commit or stash it, then accept again.`,
    );
}

async function merge(context: RunContext, scope: Scope): Promise<Omit<Acceptance, "unfinished">> {
  const { repository, state } = context;
  const { git, root } = repository;
  const tip = await requireResult(context);
  const into = await currentBranch(repository);
  if (!into || into === state.header.branch)
    throw new Refusal(
      `Switch to the branch that should get the result, such as: git switch ${state.header.baseBranch ?? "main"}`,
    );
  const head = await resolveRef(repository, "HEAD");
  const shared = head && (await git.text(["merge-base", head, tip], { allow: [1] }));
  if (shared === "")
    throw new Refusal(`${into} and the result have no commit in common. Pick the commits over with git cherry-pick.`);
  if (head && shared === tip) return { into, commit: head, wasRetested: false };

  const hasMoved = head !== undefined && shared !== undefined && shared !== head;
  let merged = tip;
  if (hasMoved) {
    const { tree, conflicts } = await replay(repository, { base: shared, commit: tip }, head);
    if (conflicts.length > 0)
      throw new Refusal(
        `The result conflicts with ${into} in ${list(conflicts)}. Nothing has changed. To resolve it yourself: git merge ${state.header.branch}`,
      );
    merged = await commitTree(repository, tree, head, `${state.header.branch} merged into ${into}`);
  }
  await requireNothingInTheWay(context, head ?? state.header.base, merged);
  if (hasMoved) {
    context.record({ type: "notice", text: `${into} has moved since the run began. Testing the merge first.` });
    const passing = state.features.filter(({ phase }) => phase === "passed").map(({ spec }) => spec);
    const failure = await testCommit(context, scope, merged, passing);
    if (failure)
      throw new Refusal(
        paragraphs(
          `Merged with ${into}, the result does not pass, so nothing has changed. ${failure.summary}`,
          failure.output,
        ),
      );
  }
  if (head !== (await resolveRef(repository, "HEAD")) || into !== (await currentBranch(repository))) {
    throw new Refusal("Your checkout moved while the merge was being tested. Accept again.");
  }
  await runAsUser(root, [
    "git",
    "merge",
    "--no-edit",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--commit",
    "--no-squash",
    `refs/heads/${state.header.branch}`,
  ]);
  return { into, commit: (await resolveRef(repository, "HEAD")) ?? tip, wasRetested: hasMoved };
}

/** Merges the result into the branch that the user is on, with their own git settings. It needs no model. */
export const accept = (options: ResumeOptions = {}): Promise<Acceptance> =>
  withIdleRun(options, async (context, scope) => {
    const acceptance = await merge(context, scope);
    context.record({ type: "accepted", into: acceptance.into, commit: context.state.tip });
    const open = context.state.features.filter(({ phase }) => phase !== "passed" && phase !== "dropped");
    return { ...acceptance, unfinished: open.map(({ spec }) => spec.id) };
  });
