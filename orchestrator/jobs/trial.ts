import type { Failure, Trial } from "../../protocols/evidence.ts";
import type { Feature } from "../../protocols/plan.ts";
import { list } from "../../protocols/text.ts";
import { moveResult } from "../../state/branches.ts";
import { type FeatureState, findFeature, type RunState } from "../../state/run-state.ts";
import type { Perform } from "../context.ts";
import { asTheyStood } from "../gate/as-they-stood.ts";
import { runStaticSteps } from "../gate/baseline.ts";
import { Batch } from "../gate/batch.ts";
import { type Checked, runChecks } from "../gate/check.ts";
import { asReference, judgeSuite, type SuiteRun, WATCHFUL } from "../gate/flakes.ts";
import { type Guards, JUDGING_STEPS } from "../gate/guards.ts";
import { changedTests, runOldTests } from "../gate/old-tests.ts";
import { executed, loadResults, saveResults, without } from "../gate/results.ts";
import { Rig } from "../gate/rig.ts";

const specsOf = (features: readonly FeatureState[]): Feature[] => [...new Set(features.map(({ spec }) => spec))];
const failureIn = (checked: readonly Checked[]): Failure | undefined => checked.find(({ failure }) => failure)?.failure;

/** Tests that the batch openly edits can be put to a person. Rust keeps them in source files. */
function lostTests(batch: Batch, guards: Guards, run: SuiteRun, putBack: readonly string[]): Failure | undefined {
  const summary = batch.missingFrom(run.report);
  if (!summary) return undefined;
  const cause: Failure = { kind: "suite", summary, log: run.record.log };
  const edited = batch.members.flatMap(({ submission }) => (submission?.flags.length ? submission.files : []));
  const files = [...putBack, ...edited.filter((path) => path.endsWith(".rs") || guards.isTest(path))];
  if (edited.length > 0 && files.length > 0 && executed(run.report) > 0) return changedTests(summary, files, cause);
  // With as many tests as before, their names may only follow data that the change has edited.
  return batch.keepsCount(run.report)
    ? changedTests(
        summary,
        batch.members.flatMap(({ submission }) => submission?.files ?? []),
        cause,
      )
    : cause;
}

/** `also` names features from outside the batch whose checks it is suspected of breaking. */
async function runGate(
  rig: Rig,
  state: RunState,
  batch: Batch,
  also: readonly string[],
  commit: string,
): Promise<Trial | Failure> {
  const { repository, folder } = rig.context;
  const guards = await rig.context.guards();
  const [stood, broken] = await Promise.all([
    asTheyStood(repository, guards, state.origin, commit, batch.permits, batch.hasIntrusiveTests),
    rig.moveTo(commit),
  ]);
  if (stood?.removed.length) return changedTests(`It removes existing tests: ${list(stood.removed)}.`, stood.files);
  if (broken) return broken;

  const due = specsOf([...batch.members, ...also.flatMap((id) => findFeature(state, id) ?? []), ...batch.disturbed]);
  const checked = await runChecks(rig, due, (feature) => batch.checkRepeats(feature));
  const failedCheck = failureIn(checked) ?? (await rig.renewSandbox());
  if (failedCheck) return failedCheck;

  const { records, failure } = await runStaticSteps(rig, JUDGING_STEPS);
  if (failure) return failure;
  const repeats = checked.some(({ hasWavered }) => hasWavered) ? WATCHFUL : batch.suiteRepeats;
  const suite = await judgeSuite(rig, commit, loadResults(folder, state.reference?.results), repeats, batch.confirmed);
  const failedSuite = suite.failure ?? lostTests(batch, guards, suite.run, stood?.files ?? []);
  if (failedSuite) return failedSuite;

  // The suite no longer speaks for the features whose tests it has dropped.
  const others = batch.dropsTests(suite.run.report)
    ? specsOf(batch.contents).filter((spec) => !due.includes(spec))
    : [];
  if (others.length > 0) {
    const unbuilt = await rig.moveTo(commit);
    if (!unbuilt) checked.push(...(await runChecks(rig, others)));
    const failedOther = unbuilt ?? failureIn(checked);
    if (failedOther) return failedOther;
  }

  const isExact = batch.permits.length === 0 && state.baseline?.commit === state.origin;
  const old = stood ? await runOldTests(rig, stood, isExact) : { records: [], flaky: [] };
  if ("kind" in old) return old;
  const results = asReference(suite);
  return {
    commit,
    checks: checked.map(({ id, run }) => ({ ...run.record, feature: id })),
    steps: [...records, suite.run.record],
    asTheyStood: old.records,
    flaky: [...new Set([...suite.flaky, ...old.flaky])],
    oldFailures: results?.failedNames.length ?? 0,
    results: saveResults(folder, suite.run.record.log, results),
    reference: state.reference?.results,
  };
}

/** Runs a batch's checks and the project's own commands on the batch's last commit. */
export const trial: Perform<"trial"> = async (context, { features, also, commit }, scope) => {
  const { state, folder } = context;
  const batch = new Batch(state, folder, features);
  const result = await Rig.use(context, scope, (rig) => runGate(rig, state, batch, also, commit));
  return "kind" in result ? { type: "failed", failure: result } : { type: "tried", trial: result };
};

export const land: Perform<"land"> = async (context, { features, from, to }) => {
  const { state, folder, repository } = context;
  const passed = state.batches[0]?.passed;
  // A batch that was tested ahead of its turn has not yet been compared with the one that landed before it.
  if (passed?.reference !== state.reference?.results) {
    const [report, reference] = [passed, state.reference].map((each) => loadResults(folder, each?.results));
    const hasRelapsed = without(report?.failedNames ?? [], reference?.failedNames ?? []).length > 0;
    const batch = new Batch(state, folder, features);
    const isUnchecked = ({ spec }: FeatureState): boolean => !passed?.checks.some(({ feature }) => feature === spec.id);
    if (hasRelapsed || batch.missingFrom(report) || (batch.dropsTests(report) && batch.contents.some(isUnchecked)))
      return { type: "outdated" };
  }
  if (from !== to) await moveResult(repository, state.header.branch, from, to);
  return { type: "landed" };
};
