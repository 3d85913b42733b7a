import { readMessage } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import type { Failure } from "../../protocols/journal/evidence.ts";
import { oneLine, short } from "../../protocols/text.ts";
import { type FeatureState, isPassed } from "../../state/feature-state.ts";
import { featureOf } from "../../state/run-state.ts";
import { knownTo, type Perform } from "../engine/context.ts";
import { runCheck, runChecks } from "../gate/steps/check.ts";
import type { GateWorkspace } from "../gate/workspace.ts";

const CHECKS_WORTH_A_WORKTREE = 4;

/** The first of the commits since `from` at which a check fails, found by bisection. */
async function findBreaker(
  repository: Repository,
  from: string,
  tip: string,
  failsAt: (commit: string) => Promise<unknown>,
): Promise<string> {
  const since = await repository.git.text(["rev-list", "--reverse", `${from}..${tip}`]);
  const commits = since.split("\n").filter(Boolean);
  let [low, high] = [0, commits.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await failsAt(commits[middle] ?? tip)) high = middle;
    else low = middle + 1;
  }
  const commit = commits[high] ?? tip;
  return `${short(commit)} (${oneLine(await readMessage(repository, commit, "%s"), 80)})`;
}

/** Runs landed features' checks on a later commit. */
export const audit: Perform<"audit"> = async (context, { features, commit, early }, scope) => {
  const { repository, state, workspaces, gate } = context;
  const known = knownTo(context);
  const waiting = features.map((id) => featureOf(state, id));
  const broken: { feature: string; failure: Failure }[] = [];

  const work = async (workspace: GateWorkspace, share: readonly FeatureState[]): Promise<void> => {
    for (let rest = share; rest.length > 0; ) {
      const unbuilt = await workspace.moveTo(commit);
      const checked = unbuilt
        ? []
        : await runChecks(
            workspace,
            rest.map(({ spec }) => spec),
            known,
          );
      const feature = rest[unbuilt ? 0 : checked.findIndex(({ failure }) => failure)];
      if (!feature) return;
      rest = rest.slice(rest.indexOf(feature) + 1);
      // Once more, so that one bad moment does not reopen a feature.
      const failureAt = async (at: string): Promise<Failure | undefined> =>
        (await workspace.moveTo(at)) ?? (await runCheck(workspace, feature.spec, known)).failure;
      const failure = await failureAt(commit);
      if (!failure) continue;
      const breaker =
        early || !isPassed(feature)
          ? "a candidate"
          : await findBreaker(repository, feature.landed.pass.commit, commit, failureAt);
      const summary = `This feature had landed, but ${breaker} broke its check. Make both work. ${failure.summary}`;
      broken.push({ feature: feature.spec.id, failure: { ...failure, kind: "regressed", summary } });
    }
  };
  const workspaceCount = Math.min(
    state.limits.suites,
    workspaces.gates.size,
    Math.ceil(waiting.length / CHECKS_WORTH_A_WORKTREE),
  );
  const shares = Array.from({ length: workspaceCount }, (_, i) =>
    waiting.filter((_, place) => place % workspaceCount === i),
  );
  const results = await Promise.allSettled(
    shares.map((share) => gate.use(scope, (workspace) => work(workspace, share))),
  );
  for (const result of results) if (result.status === "rejected") throw result.reason;
  return { type: "audited", broken };
};
