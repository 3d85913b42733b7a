import { z } from "zod";
import { resolveRef } from "../../host/git/commits.ts";
import { Refusal } from "../../protocols/errors.ts";
import { notice } from "../../protocols/journal/events.ts";
import { clip, list, oneLine, paragraphs, short } from "../../protocols/text.ts";
import { featureOf, type Landing } from "../../state/run-state.ts";
import { branchTip, currentBranch } from "../../state/runs/branches.ts";
import { isAncestor } from "../../state/runs/merged.ts";
import { evidenceOf, statusOf } from "../../state/status.ts";
import type { GateJob } from "../gate/index.ts";
import { inputForLanding, isGated } from "../jobs/rebuild.ts";
import type { IdleRun } from "../lifecycle/open-run.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";
import { featureMarkdown, runMarkdown } from "../report/markdown.ts";
import { gitAsUser, runAsUser } from "./as-user.ts";
import { requireNoDropWaiting, requireResult, withResult } from "./result.ts";

// GitHub's limits are 65,536 and 256.
const MAX_BODY = 60_000;
const MAX_TITLE = 200;
const MAX_STACK = 100;

export interface PullRequestOptions extends ResumeOptions {
  /** One pull request for each feature, each based on the one before. */
  stack?: boolean;
  /** The default is `origin`. */
  remote?: string;
  /** The branch to merge into. The default is the one that the run began on. */
  base?: string;
  draft?: boolean;
}

export interface PullRequest {
  branch: string;
  url: string;
  action: "opened" | "updated" | "closed" | "merged";
}

interface Proposal {
  branch: string;
  commit: string;
  title: string;
  body: string;
}

const foundSchema = z.array(z.object({ url: z.string(), state: z.string(), headRefOid: z.string() }));
const stackPrefix = ({ state }: IdleRun): string => `coppice-pr/${state.header.id}/`;

/** A pull request can be merged alone, so each commit must have been through the gate itself. */
async function stackProposals(owned: IdleRun, job: GateJob): Promise<Proposal[]> {
  const hasCommit = ({ commit, parent }: Landing): boolean => commit !== parent;
  if (owned.state.history.filter(hasCommit).length > MAX_STACK)
    throw new Refusal(`A stack holds at most ${MAX_STACK} pull requests. Leave out --stack to open one.`);
  for (const [position, landing] of owned.state.history.entries()) {
    if (isGated(landing) || !hasCommit(landing)) continue;
    owned.record(notice(`Testing ${landing.feature} on its own commit, ${short(landing.commit)}.`));
    const { seq, history } = owned.state;
    const pass = await owned.gate.run(
      { ...job, id: seq },
      inputForLanding(owned.state, history.slice(0, position + 1)),
    );
    if ("kind" in pass) {
      throw new Refusal(
        `${landing.feature} passed only together with later features, so nothing was pushed. ${pass.summary}\nLeave out --stack to open one pull request.`,
      );
    }
    owned.record({ type: "verified", trial: pass });
  }
  const { state } = owned;
  const { features } = statusOf(state, "");
  const landings = state.history.filter(hasCommit);
  return landings.map(({ feature: id, commit, pass }, i) => {
    const earlier = landings.slice(0, i).filter(({ feature }) => feature === id).length;
    const feature = featureOf(state, id);
    const shown = features
      .filter((each) => each.id === id)
      .map((each) =>
        featureMarkdown({
          ...each,
          evidence: feature.proof && evidenceOf({ ...feature, proof: feature.proof, landed: { commit, pass } }),
        }),
      );
    return {
      branch: `${stackPrefix(owned)}${id}${earlier > 0 ? `+${earlier}` : ""}`,
      commit,
      title: feature.spec.title + (earlier > 0 ? " (follow-up)" : ""),
      body: paragraphs(`Part ${i + 1} of ${landings.length} of the Coppice run \`${state.header.id}\`.`, ...shown),
    };
  });
}

/** A push takes along the user's commits under the result, so they must still be the user's. */
async function requireBaseKept({ repository, state }: IdleRun, remote: string, target: string): Promise<void> {
  const { base, baseBranch, header } = state;
  if (!baseBranch || (header.unborn && base === header.base)) return;
  const current = await currentBranch(repository);
  // A branch that is gone may have been renamed, or merged.
  const refs = (await branchTip(repository, baseBranch))
    ? [`heads/${baseBranch}`]
    : [
        `heads/${target}`,
        `remotes/${remote}/${target}`,
        ...(current && current !== header.branch ? [`heads/${current}`] : []),
      ];
  for (const ref of refs) {
    const head = await resolveRef(repository, `refs/${ref}`);
    if (head && (await isAncestor(repository, base, head))) return;
  }
  throw new Refusal(
    `The result stands on ${short(base)}, which is no longer on ${baseBranch}. A push would bring it back, so nothing was pushed. On the branch that should get the result, run: coppice update`,
  );
}

/** Overwrites only what Coppice itself pushed before, so that nobody else's commits are lost. */
async function push(owned: IdleRun, remote: string, proposals: readonly Proposal[]): Promise<void> {
  const { repository, state } = owned;
  requireNoDropWaiting(owned);
  const refs = proposals.map(({ branch }) => `refs/heads/${branch}`);
  const listed = await gitAsUser(repository, ["ls-remote", "--heads", remote, ...refs]);
  const there = new Map(listed.split("\n").map((line) => [line.slice(line.indexOf("\t") + 1), line.split("\t")[0]]));
  const at = (branch: string): string => there.get(`refs/heads/${branch}`) ?? "";
  const foreign = proposals.filter(
    ({ branch, commit }) => !["", commit, state.pushed[`${remote} ${branch}`]].includes(at(branch)),
  );
  if (foreign.length > 0) {
    throw new Refusal(
      `On ${remote}, ${list(foreign.map(({ branch }) => branch))} holds commits that Coppice did not push, so nothing was pushed. Keep them under another name, and delete that branch.`,
    );
  }
  const leases = proposals.map(({ branch }) => `--force-with-lease=refs/heads/${branch}:${at(branch)}`);
  const refspecs = proposals.map(({ commit }, i) => `${commit}:${refs[i]}`);
  await gitAsUser(repository, ["push", remote, "--atomic", "--no-follow-tags", ...leases, ...refspecs]);
  for (const { branch, commit } of proposals) owned.record({ type: "pushed", remote, branch, commit });
}

async function publish(
  owned: IdleRun,
  job: GateJob,
  { stack, remote = "origin", base, draft }: Pick<PullRequestOptions, "stack" | "remote" | "base" | "draft">,
): Promise<PullRequest[]> {
  const { repository, folder, secrets } = owned;
  const { header } = owned.state;
  const tip = await requireResult(owned);
  const url = repository.config.get(`remote.${remote}.url`);
  if (!url || remote.startsWith("-"))
    throw new Refusal(`There is no remote "${remote}". Add it with git remote add, or name another with --remote.`);
  const target = base ?? owned.state.baseBranch;
  if (!target) throw new Refusal("The run did not begin on a branch. Name the one to merge into with --base.");
  await requireBaseKept(owned, remote, target);
  const gh = (args: string[], input?: string): Promise<string> => runAsUser(repository, ["gh", "pr", ...args], input);
  const find = async (branch: string): Promise<z.output<typeof foundSchema>> =>
    foundSchema.parse(JSON.parse(await gh(["list", `--head=${branch}`, "--state=all", "--json=url,state,headRefOid"])));

  const whole = {
    branch: header.branch,
    commit: tip,
    title: header.goal.replace(/^#+ */, "").split("\n")[0] ?? "",
    body: runMarkdown(statusOf(owned.state, folder.path)),
  };
  await find(header.branch); // Nothing is pushed unless gh works.
  const proposals = stack ? await stackProposals(owned, job) : [whole];
  const done: PullRequest[] = [];
  const unmerged: (Proposal & { open?: string })[] = [];
  for (const proposal of proposals) {
    const found = await find(proposal.branch);
    const merged = found.find(({ state, headRefOid }) => state === "MERGED" && headRefOid === proposal.commit);
    if (merged) done.push({ branch: proposal.branch, url: merged.url, action: "merged" });
    else unmerged.push({ ...proposal, open: found.find(({ state }) => state === "OPEN")?.url });
  }
  if (unmerged.length > 0) await push(owned, remote, unmerged);

  for (const [i, { branch, title, body, open }] of unmerged.entries()) {
    const fields = [
      `--base=${unmerged[i - 1]?.branch ?? target}`,
      `--title=${secrets.redact(oneLine(title, MAX_TITLE))}`,
      "--body-file=-",
    ];
    const args = open
      ? ["edit", open, ...fields]
      : ["create", `--head=${branch}`, ...fields, ...(draft ? ["--draft"] : [])];
    const printed = await gh(args, clip(secrets.redact(body), MAX_BODY));
    done.push({ branch, url: open ?? printed.split("\n").at(-1) ?? "", action: open ? "updated" : "opened" });
  }
  const earlier = Object.keys(owned.state.pushed).filter(
    (key) => stack && key.startsWith(`${remote} ${stackPrefix(owned)}`),
  );
  for (const branch of earlier
    .map((key) => key.slice(remote.length + 1))
    .filter((name) => !proposals.some((each) => each.branch === name))) {
    for (const { url: stale } of (await find(branch)).filter(({ state }) => state === "OPEN")) {
      await gh(["close", stale, "--comment=This feature was dropped from the run."]);
      done.push({ branch, url: stale, action: "closed" });
    }
  }
  return done;
}

/** Pushes the result and opens pull requests through `gh`, or updates those that it opened before. */
export const openPullRequests = ({
  stack,
  remote,
  base,
  draft,
  ...options
}: PullRequestOptions = {}): Promise<PullRequest[]> =>
  withResult(options, (owned, job) => publish(owned, job, { stack, remote, base, draft }));
