import type { Failure } from "../../protocols/journal/evidence.ts";
import { oneLine, short } from "../../protocols/text/format.ts";
import { type FeatureState, featureOf } from "../../state/run-state.ts";
import type { Perform, RunContext } from "../engine/context.ts";
import { runCheck, runChecks } from "../gate/check.ts";
import { ONCE } from "../gate/suite.ts";
import { GateWorkspace } from "../gate/workspace.ts";

const CHECKS_WORTH_A_WORKTREE = 4;

async function failureAt(
  workspace: GateWorkspace,
  commit: string,
  { spec }: FeatureState,
): Promise<Failure | undefined> {
  return (await workspace.moveTo(commit)) ?? (await runCheck(workspace, spec, ONCE)).failure;
}

/** Bisects the commits since the feature's check last passed. */
async function findBreaker(
  { repository }: RunContext,
  workspace: GateWorkspace,
  feature: FeatureState,
  tip: string,
): Promise<string> {
  const since = await repository.git.text(["rev-list", "--reverse", `${feature.landed?.trial.commit}..${tip}`]);
  const commits = since.split("\n").filter(Boolean);
  let [low, high] = [0, commits.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await failureAt(workspace, commits[middle] ?? tip, feature)) high = middle;
    else low = middle + 1;
  }
  const commit = commits[high] ?? tip;
  return `${short(commit)} (${oneLine(await repository.git.text(["log", "-1", "--no-show-signature", "--format=%s", commit]), 80)})`;
}

/** Runs landed features' checks on a later commit. */
export const audit: Perform<"audit"> = async (context, { features, commit, early }, scope) => {
  const { state, workspaces } = context;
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
          );
      const feature = rest[unbuilt ? 0 : checked.findIndex(({ failure }) => failure)];
      if (!feature) return;
      rest = rest.slice(rest.indexOf(feature) + 1);
      // Once more, so that one bad moment does not reopen a feature.
      const failure = await failureAt(workspace, commit, feature);
      if (!failure) continue;
      const breaker = early ? "a candidate" : await findBreaker(context, workspace, feature, commit);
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
    shares.map((share) => GateWorkspace.use(context, scope, (workspace) => work(workspace, share))),
  );
  for (const result of results) if (result.status === "rejected") throw result.reason;
  return { type: "audited", broken };
};
