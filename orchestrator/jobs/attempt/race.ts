import { appendFileSync, copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { withDefer } from "../../../host/defer.ts";
import { digestOf } from "../../../host/digest.ts";
import { readMessage } from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";
import type { JobOf } from "../../../protocols/journal/decisions.ts";
import { notice } from "../../../protocols/journal/events.ts";
import type { Saved } from "../../../protocols/journal/evidence.ts";
import type { Feature } from "../../../protocols/plan/plan.ts";
import { count, paragraphs } from "../../../protocols/text.ts";
import type { FeatureState } from "../../../state/feature-state.ts";
import { featureOf } from "../../../state/run-state.ts";
import { branchTip, featureBranch, saveBranches } from "../../../state/runs/branches.ts";
import { turnCap } from "../../../workers/agent/hooks.ts";
import { asData, describeFeature } from "../../../workers/roles/prompt.ts";
import { CHOOSER_ROLE, submitChoice } from "../../../workers/roles/reviewer.ts";
import { ToolError } from "../../../workers/tools/tool.ts";
import { diffFor } from "../../agents/diff.ts";
import { runToFinish } from "../../agents/open.ts";
import { type Finish, knownTo, type RunContext, type Scope } from "../../engine/context.ts";
import { attemptOnce } from "./single.ts";

const MAX_DIFFS = 160_000;
const CHOOSER_TURNS = 10;

interface Entrant {
  name: string;
  finish: Finish;
}
type Finalist = Entrant & { finish: Extract<Finish, { type: "submitted" }> };

/** The journal knows only the winner. Until then an entrant's work is found on its branch. */
async function savedWork(repository: Repository, branch: string, spec: Feature): Promise<Saved | undefined> {
  const commit = await branchTip(repository, branch);
  if (!commit) return undefined;
  const log = await readMessage(repository, commit, "%P%n%B");
  // With no edits, the branch is at the commit that it began on.
  return { base: log.includes(`\nCoppice-Feature: ${spec.id}\n`) ? (log.split("\n")[0] ?? commit) : commit, commit };
}

/** Entrants wait for worktrees like any worker, so a race keeps to `workers`. */
async function enter(
  context: RunContext,
  scope: Scope,
  feature: FeatureState,
  base: string,
  name: string,
): Promise<Entrant> {
  const saved = await savedWork(context.repository, featureBranch(context.state.header, name), feature.spec);
  const own = saved ? { ...feature, saved } : feature;
  return { name, finish: await withDefer((defer) => attemptOnce(context, { ...scope, defer }, own, base, name)) };
}

async function choose(
  context: RunContext,
  scope: Scope,
  { spec }: FeatureState,
  finalists: readonly Finalist[],
): Promise<Entrant | undefined> {
  if (finalists.length < 2) return finalists[0];
  const digest = digestOf(JSON.stringify([spec, finalists.map(({ finish }) => finish.submission.digest)]));
  const tool = submitChoice(async ({ best }) => {
    const finish = finalists[best - 1];
    if (finish) return { finish };
    throw new ToolError("bad_input", `There is no change ${best}.`, `Choose from 1 to ${finalists.length}.`);
  });
  const path = context.folder.file("reviews", `${spec.id}-choice-${digest.slice(0, 12)}.jsonl`);
  const agent = context.agents.open(scope, {
    role: "reviewer",
    feature: spec.id,
    path,
    prompt: CHOOSER_ROLE,
    tools: [tool],
    isOwnPrompt: true,
  });
  const { transcript } = agent;
  const diffs = finalists.map(async ({ finish: { saved, submission } }, i) =>
    asData("diff", await diffFor(context, saved, submission.files, MAX_DIFFS / finalists.length), `change="${i + 1}"`),
  );
  const task = paragraphs(describeFeature(spec), ...(await Promise.all(diffs)));
  if (transcript.turns.length === 0) transcript.assign(task);
  const ending = await runToFinish(
    agent,
    [turnCap(transcript, () => CHOOSER_TURNS - transcript.replies, "")],
    "Choose with submit_choice.",
  );
  return ending.kind === "finished" ? ending.result : finalists[0];
}

/** The winner becomes the feature's worker, and its work goes through the whole gate like any other. */
async function adoptWinner(
  { repository, folder, state }: RunContext,
  id: string,
  { name, finish }: Entrant,
): Promise<void> {
  mkdirSync(folder.agent(id), { recursive: true });
  const [from = "", to = ""] = [name, id].map((agent) => join(folder.agent(agent), "transcript.jsonl"));
  appendFileSync(from, "");
  copyFileSync(from, to);
  if ("saved" in finish && finish.saved)
    await saveBranches(repository, [[featureBranch(state.header, id), finish.saved.commit]]);
}

export async function race(
  context: RunContext,
  { feature: id, base, entrants = 1 }: JobOf<"attempt">,
  scope: Scope,
): Promise<Finish> {
  const feature = featureOf(context.state, id);
  const settled = await Promise.allSettled(
    Array.from({ length: entrants }, (_, i) => enter(context, scope, feature, base, `${id}+${i + 1}`)),
  );
  const entries = settled.map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
  if (entries.some(({ finish }) => finish.type === "interrupted")) return { type: "interrupted" };
  const submitted = entries.filter((entry): entry is Finalist => entry.finish.type === "submitted");
  const finalists: Finalist[] = [];
  for (const entry of submitted) {
    const input = { commit: entry.finish.saved.commit, features: [feature.spec], known: knownTo(context) };
    if (!("kind" in (await context.gate.run(scope, input)))) finalists.push(entry);
  }
  const winner = (await choose(context, scope, feature, finalists)) ?? submitted[0] ?? (entries[0] as Entrant);
  await adoptWinner(context, id, winner);
  context.record(
    notice(`${id}: ${finalists.length} of ${count(entrants, "attempt")} passed the tests, and ${winner.name} goes on.`),
  );
  return winner.finish;
}
