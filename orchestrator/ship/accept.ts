import { changesBetween, commitTree, type Merge, replay, resolveRef } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import { notice } from "../../protocols/journal/events.ts";
import type { Shown } from "../../protocols/report/account.ts";
import { count, list, paragraphs, short } from "../../protocols/text.ts";
import { isPassed } from "../../state/feature-state.ts";
import { applyChange, isAncestor, isUndone, type OwnCommit, ownCommits } from "../../state/runs/merged.ts";
import type { GateJob } from "../gate/index.ts";
import type { IdleRun } from "../lifecycle/open-run.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import { gitAsUser } from "./as-user.ts";
import { type Checkout, requireCheckout, requireNoNewFilter, requireNothingInTheWay } from "./checkout.ts";
import { commitMerge, mergeStyle } from "./merge-commit.ts";
import { requireNoDropWaiting, requireResult, unfinishedIn, withResult } from "./result.ts";

const UPDATE = "To have the result brought up to date, through the gate and its workers: coppice update";

export interface Acceptance {
  into: string;
  commit: string;
  /** The user's branch had moved, so the merge was tested first. */
  wasRetested: boolean;
  /** Features that do not pass. Of one that was reopened, what had landed before is merged. */
  unfinished: string[];
}

/** What the user's branch is to get. */
interface Delivery {
  /** The last of the run's commits, or of their copies. */
  last: string;
  /** Has the files that the branch will have. It is `last`, unless a merge is needed. */
  merged: string;
}

function treeOf({ tree, conflicts }: Merge, branch: string): string {
  if (conflicts.length === 0) return tree;
  throw new Refusal(`The result conflicts with ${branch} in ${list(conflicts)}. Nothing has changed.\n${UPDATE}`);
}

/** The run's commits as they are, if nothing else comes with them and none comes twice. Otherwise copies of those that are missing. */
async function prepare(
  { repository, state }: IdleRun,
  own: readonly OwnCommit[],
  { branch, head }: Checkout & { head: string },
  mayMerge: boolean,
): Promise<Delivery> {
  const { base, tip } = state;
  const missing = own.filter(({ held }) => !held);
  const shared = missing[0]?.parent;
  if (shared && !own.some(({ held }) => held === "copied") && (await isAncestor(repository, shared, head))) {
    if (shared === head) return { last: tip, merged: tip };
    if (mayMerge) {
      const tree = treeOf(await replay(repository, { base: shared, commit: tip }, head), branch);
      return {
        last: tip,
        merged: await commitTree(repository, tree, head, `${state.header.branch} merged into ${branch}`),
      };
    }
  }
  let last = head;
  for (const { parent = base, commit, message } of missing) {
    const tree = treeOf(await applyChange(repository, { base: parent, commit }, last), branch);
    const isEmpty = tree === (await repository.git.text(["rev-parse", `${last}^{tree}`]));
    if (!isEmpty) last = await commitTree(repository, tree, last, message);
  }
  return { last, merged: last };
}

async function requirePass(owned: IdleRun, job: GateJob, branch: string, commit: string): Promise<void> {
  owned.record(notice(`${branch} has moved since the run began. Testing the merge first.`));
  const features = owned.state.features.filter(isPassed).map(({ spec }) => spec);
  const verdict = await owned.gate.run(job, { commit, features, known: owned.state });
  if (!("kind" in verdict)) return;
  const cause = `Merged with ${branch}, the result does not pass, so nothing has changed. ${verdict.summary}`;
  throw new Refusal(paragraphs(cause, verdict.output, UPDATE));
}

async function fastForward(repository: Repository, from: string, to: string): Promise<void> {
  const flags = ["--ff-only", "--no-autostash", "--no-overwrite-ignore", "--commit", "--no-squash"];
  try {
    await gitAsUser(repository, ["merge", ...flags, to]);
  } catch (error) {
    const head = await resolveRef(repository, "HEAD");
    if (head === to) return;
    // Git writes the files before it moves the branch, which a lock or a hook can still refuse.
    if ((head ?? from) === from) await gitAsUser(repository, ["read-tree", "-m", "-u", to, from]).catch(() => {});
    throw error;
  }
}

/** Up to the last step, the checkout stays as it is. */
async function deliver(
  owned: IdleRun,
  job: GateJob,
  { branch, head }: Checkout,
  { last, merged }: Delivery,
  wantsCommit: boolean,
): Promise<void> {
  const { repository, state } = owned;
  const from = head ?? state.base;
  const notMerged = (error: unknown): never => {
    throw new Refusal(`${messageOf(error)}\nNothing has changed. Mend that, then accept again.`);
  };
  async function requireClearWay(): Promise<void> {
    job.abort.throwIfAborted();
    const now = await requireCheckout(owned, branch);
    if (now.head !== head)
      throw new Refusal(`${branch} moved while the merge was being made, so nothing has changed. Accept again.`);
    await requireNothingInTheWay(repository, from, merged);
    requireNoDropWaiting(owned);
  }
  await requireClearWay();
  await requireNoNewFilter(owned, from, await changesBetween(repository, from, merged));
  if (merged !== state.tip) await requirePass(owned, job, branch, merged);
  let commit = last;
  if (head && (wantsCommit || merged !== last)) {
    await requireClearWay();
    const subject = `Merge branch '${state.header.branch}' into ${branch}`;
    commit = await commitMerge(repository, `${merged}^{tree}`, [head, last], subject).catch(notMerged);
  }
  await requireClearWay();
  await fastForward(repository, from, commit).catch(notMerged);
}

/** Resolves to whether the merge was tested first. */
async function merge(owned: IdleRun, job: GateJob, { branch, head }: Checkout): Promise<boolean> {
  const { repository, state } = owned;
  const { header, base, tip } = state;
  const own = await ownCommits(repository, state, head ?? base);
  const missing = own.filter(({ held }) => !held);
  if (head && own.length > 0 && missing.length === 0) {
    if (!(await isUndone(repository, { base, commit: tip }, head))) return false;
    throw new Refusal(
      `The result was merged into ${branch}, and taken back there. To have it again, revert the commit that did that.`,
    );
  }
  await requireResult(owned);
  if (!head && !(header.unborn && base === header.base))
    throw new Refusal(
      `${branch} has no commit for the result to stand on. Switch to another, such as: git switch ${state.baseBranch ?? "main"}`,
    );
  owned.record(notice(`Merging ${count(missing.length, "commit")} of ${header.branch} into ${branch}.`));
  const style = await mergeStyle(repository, branch);
  const delivery = head ? await prepare(owned, own, { branch, head }, style !== "never") : { last: tip, merged: tip };
  if (delivery.last === head) return false;
  await deliver(owned, job, { branch, head }, delivery, style === "always");
  return delivery.merged !== tip;
}

/** Brings the run's own commits to the branch that the user is on, with their own git settings. It needs no model. */
export const accept = ({
  tip,
  into,
  ...options
}: ResumeOptions & Pick<Shown, "tip" | "into"> = {}): Promise<Acceptance> =>
  withResult(options, async (owned, job) => {
    const { repository, state } = owned;
    if ((tip ?? state.tip) !== state.tip)
      throw new Refusal(
        `The result has moved to ${short(state.tip)} since you were shown it, so nothing has changed. Look at it, then accept again.`,
      );
    const checkout = await requireCheckout(owned, into);
    const wasRetested = await merge(owned, job, checkout);
    owned.record({ type: "accepted", into: checkout.branch, commit: state.tip });
    const commit = (await resolveRef(repository, "HEAD")) ?? state.tip;
    return { into: checkout.branch, commit, wasRetested, unfinished: unfinishedIn(state) };
  });
