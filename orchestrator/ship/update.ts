import { changesBetween, commitTree, readMessage, treeWith } from "../../host/git/commits.ts";
import { Refusal } from "../../protocols/errors.ts";
import { notice, type Updated } from "../../protocols/journal/events.ts";
import type { GatePass } from "../../protocols/journal/evidence.ts";
import type { Shown } from "../../protocols/report/account.ts";
import { paragraphs, short, unfinishedAmong } from "../../protocols/text.ts";
import { isHandedIn } from "../../state/feature-state.ts";
import { featureOf, landedChanges, projectOf } from "../../state/run-state.ts";
import { featureBranch, isCheckedOut, saveBranches } from "../../state/runs/branches.ts";
import { applyChange, heldAmong, ownCommits } from "../../state/runs/merged.ts";
import { readGuards } from "../gate/guards.ts";
import type { GateJob } from "../gate/index.ts";
import { takeBaseline } from "../gate/steps/baseline.ts";
import { describeSubmission } from "../gate/submission/describe.ts";
import { readPatches } from "../gate/submission/patches.ts";
import { joinWork } from "../jobs/attempt/save.ts";
import { noteBaseline } from "../jobs/baseline.ts";
import type { IdleRun } from "../lifecycle/open-run.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import { runGateOnly } from "../lifecycle/run.ts";
import { requireCheckout, requireNoNewFilter } from "./checkout.ts";
import { requireNoDropWaiting, requireTip, unfinishedIn, withResult } from "./result.ts";

export interface Update {
  /** The user's branch, and its commit, on which the run now stands. */
  onto: string;
  commit: string;
  /** `waiting`: the rest needs `resume`. */
  state: "done" | "waiting";
  /** Features that have not landed on it. */
  unfinished: string[];
}

/** The user's commit with the run's scaffold on top, if it has one. Where they clash, the user's files stand. */
async function originOn({ repository, state }: IdleRun, head: string, held: ReadonlySet<string>): Promise<string> {
  const { base, origin } = state;
  if (origin === base || held.has(origin)) return head;
  const { tree, conflicts } = await applyChange(repository, { base, commit: origin }, head);
  const clashes = (await changesBetween(repository, head, tree)).filter(({ path }) => conflicts.includes(path));
  const settled = await treeWith(
    repository,
    tree,
    clashes.map(({ before }) => before),
  );
  if ((await changesBetween(repository, head, settled)).length === 0) return head;
  return commitTree(repository, settled, head, await readMessage(repository, origin));
}

async function baselineOn(owned: IdleRun, job: GateJob, branch: string, commit: string): Promise<GatePass> {
  const project = projectOf(owned.state);
  const guards = await readGuards(owned.repository, commit, project);
  const features = owned.state.features.flatMap(({ spec, phase }) => (phase === "dropped" ? [] : [spec]));
  const result = await owned.gate.use(job, (workspace) => takeBaseline(workspace, commit, features), {
    project,
    guards,
  });
  if (!("kind" in result)) return result;
  throw new Refusal(
    paragraphs(
      `The project does not work on ${branch}, even without the run's features, so nothing has changed. ${result.summary}`,
      result.output,
      "Mend that and commit, then update again.",
    ),
  );
}

/** The gate takes one change for a feature, so its landings and any revision under way are put together. */
async function carry(
  owned: IdleRun,
  id: string,
  origin: string,
  held: ReadonlySet<string>,
): Promise<Updated["carried"][number]> {
  const { repository, state } = owned;
  const feature = featureOf(state, id);
  const landed = landedChanges(state, id);
  const missing = landed.filter(({ commit }) => !held.has(commit));
  const {
    saved = { base: origin, commit: origin },
    conflicts,
    isJoined,
  } = await joinWork(repository, feature, missing);
  const carried = { feature: id, saved, conflicts, merged: landed.filter(({ commit }) => held.has(commit)) };
  if (!isJoined) return carried;
  const { base, commit } = saved;
  const { summary = "", flags = [] } = feature.submission ?? {};
  const changes = await changesBetween(repository, base, commit);
  const patches = await readPatches(repository, base, commit, changes);
  const submission = describeSubmission(await owned.gate.guards(), { changes, patches }, summary, []);
  return { ...carried, submission: { ...submission, flags } };
}

/** All that it changes is one line of the journal, from which any start goes on. */
async function move(owned: IdleRun, job: GateJob, into: string | undefined): Promise<Pick<Update, "onto" | "commit">> {
  const { repository, state } = owned;
  const { branch, head } = await requireCheckout(owned, into);
  if (!head) throw new Refusal(`${branch} has no commit to move the run onto. Take the result with: coppice accept`);
  if (head === state.base) return { onto: branch, commit: head };
  const own = await ownCommits(repository, state, head);
  const held = heldAmong(own);
  if (own.length > 0 && held.size === own.length && unfinishedIn(state).length === 0)
    throw new Refusal(`${branch} holds the whole result already, so there is nothing to update.`);
  await requireTip(owned);
  if (await isCheckedOut(repository, state.header.branch))
    throw new Refusal(
      `The branch ${state.header.branch} is checked out, so it cannot move. Leave it there (git switch --detach), then update again.`,
    );
  // This work can land with no worker, so it is not saved again under the new attributes.
  const finished = [
    ...own.flatMap(({ parent = state.base, commit }) => (held.has(commit) ? [] : { base: parent, commit })),
    ...state.features.flatMap((each) => (isHandedIn(each) || each.phase === "suspect" ? (each.saved ?? []) : [])),
  ];
  const changes = await Promise.all(finished.map(({ base, commit }) => changesBetween(repository, base, commit)));
  await requireNoNewFilter(owned, head, changes.flat());

  owned.record(notice(`Moving the run onto ${branch}, at ${short(head)}. Running set-up and the suite there first.`));
  const baseline = await baselineOn(owned, job, branch, await originOn(owned, head, held));
  const carried: Updated["carried"] = [];
  for (const id of new Set(state.history.map(({ feature }) => feature)))
    carried.push(await carry(owned, id, baseline.commit, held));
  job.abort.throwIfAborted();
  requireNoDropWaiting(owned);
  // The result branch is about to let go of these commits.
  await saveBranches(
    repository,
    carried.map(({ feature, saved }) => [featureBranch(state.header, feature), saved.commit]),
  );
  owned.record({ type: "updated", base: head, baseBranch: branch, baseline, carried });
  noteBaseline(owned, baseline);
  return { onto: branch, commit: head };
}

/**
 * Moves a run onto the commit that the user is on. Features that still apply and pass land again with no model.
 * The others go back to their workers, who start at the next `resume`.
 */
export async function update({ into, ...options }: ResumeOptions & Pick<Shown, "into"> = {}): Promise<Update> {
  const { run, ...moved } = await withResult(options, async (owned, job) => ({
    ...(await move(owned, job, into)),
    run: owned.folder.id,
  }));
  const { state, features } = await runGateOnly({ ...options, run });
  const unfinished = unfinishedAmong(features);
  return { ...moved, state: state === "finished" ? "done" : "waiting", unfinished };
}
