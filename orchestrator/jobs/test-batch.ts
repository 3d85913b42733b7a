import { undisturbed } from "../../host/clock.ts";
import { isTestSupport } from "../../project/source/file-kinds.ts";
import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import { type FeatureState, findFeature, type RunState } from "../../state/run-state.ts";
import { moveResult } from "../../state/runs/branches.ts";
import type { Perform } from "../engine/context.ts";
import { runStaticSteps, storeReference } from "../gate/baseline.ts";
import { type Checked, runChecks } from "../gate/check.ts";
import { Expectations } from "../gate/expectations.ts";
import { judgeOldTests } from "../gate/old-tests/judge-tests.ts";
import { findPutBack } from "../gate/old-tests/put-back.ts";
import { loadResults, unexcused } from "../gate/results.ts";
import { asReference, judgeSuite, WATCHFUL } from "../gate/suite.ts";
import { GateWorkspace } from "../gate/workspace.ts";

const specsOf = (features: readonly FeatureState[]): Feature[] => [...new Set(features.map(({ spec }) => spec))];
const failureIn = (checked: readonly Checked[]): Failure | undefined => checked.find(({ failure }) => failure)?.failure;

/** `also` names features from outside the batch whose checks it is suspected of breaking. */
async function runGate(
  workspace: GateWorkspace,
  state: RunState,
  batch: Expectations,
  also: readonly string[],
  commit: string,
): Promise<GatePass | Failure> {
  const [putBack, broken] = await Promise.all([
    findPutBack(workspace.context.repository, batch.guards, state.origin, commit, batch.permits),
    workspace.moveTo(commit),
  ]);
  if (broken) return broken;

  const due = specsOf([...batch.members, ...also.flatMap((id) => findFeature(state, id) ?? []), ...batch.disturbed]);
  const checked = await runChecks(workspace, due, (feature) => batch.checkRepeats(feature));
  const failedCheck = failureIn(checked) ?? (await workspace.renewSandbox());
  if (failedCheck) return failedCheck;

  const { records, failure } = await runStaticSteps(workspace);
  if (failure) return failure;
  const repeats = checked.some(({ hasWavered }) => hasWavered) ? WATCHFUL : batch.suiteRepeats;
  const suite = await judgeSuite(workspace, commit, batch.reference, repeats, batch.confirmed);
  if (suite.failure) return suite.failure;
  const { results, record } = suite.run;
  const { lost, unreplaced } = batch.lostIn(results);
  const guarded = [...putBack.tests, ...putBack.harness].map(({ path }) => path);
  if (unreplaced.length > 0) return batch.lossOf(unreplaced, suite.run, guarded);
  // Where each file runs by itself, a test can reach another only through the checkout.
  const isSuspect =
    batch.hasIntrusiveTests &&
    putBack.added.length + putBack.tests.length > 0 &&
    (!results?.isIsolated || (await workspace.hasEdits()));

  // The suite no longer speaks for the features whose tests it has dropped.
  const others = batch.dropsTests(results) ? specsOf(batch.contents).filter((spec) => !due.includes(spec)) : [];
  if (others.length > 0) {
    const unbuilt = await workspace.moveTo(commit);
    if (!unbuilt) checked.push(...(await runChecks(workspace, others)));
    const failedOther = unbuilt ?? failureIn(checked);
    if (failedOther) return failedOther;
  }

  const hasSupport = putBack.added.some(isTestSupport);
  const old = await judgeOldTests(
    { workspace, batch, commit, putBack, main: suite.run },
    lost,
    isSuspect || hasSupport,
  );
  if ("kind" in old) return old;
  return {
    commit,
    checks: checked.map(({ id, run }) => ({ ...run.record, feature: id })),
    steps: [...records, record],
    asTheyStood: old.records,
    adopted: old.adopted.length > 0 ? old.adopted : undefined,
    flaky: suite.flaky,
    ...storeReference(workspace, record.log, asReference(suite)),
    reference: state.reference?.results,
  };
}

/** Runs a batch's checks and the project's own commands on the batch's last commit. */
export const testBatch: Perform<"trial"> = async (context, { features, also, commit }, scope) => {
  const { state, folder } = context;
  const batch = new Expectations(state, folder, await context.guards(), features);
  const result = await undisturbed(
    () => GateWorkspace.use(context, scope, (workspace) => runGate(workspace, state, batch, also, commit)),
    (verdict) => !("kind" in verdict),
  );
  return "kind" in result ? { type: "failed", failure: result } : { type: "tried", trial: result };
};

export const land: Perform<"land"> = async (context, { features, from, to }) => {
  const { state, folder, repository } = context;
  const passed = state.batches[0]?.passed;
  // A batch that was tested ahead of its turn has not yet been compared with the one that landed before it.
  if (passed?.reference !== state.reference?.results) {
    const results = loadResults(folder, passed?.results);
    const batch = new Expectations(state, folder, await context.guards(), features);
    const hasRelapsed = unexcused(results, batch.reference).length > 0;
    const isUnchecked = ({ spec }: FeatureState): boolean => !passed?.checks.some(({ feature }) => feature === spec.id);
    if (
      hasRelapsed ||
      batch.lostIn(results).lost.length > 0 ||
      (batch.dropsTests(results) && batch.contents.some(isUnchecked))
    )
      return { type: "outdated" };
  }
  if (from !== to) await moveResult(repository, state.header.branch, from, to);
  return { type: "landed" };
};
