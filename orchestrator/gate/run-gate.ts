import { isTestSupport } from "../../project/source/file-kinds.ts";
import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import { Expectations } from "./expectations.ts";
import { type GateInput, suspicionOf } from "./input.ts";
import { judgeOldTests } from "./old-tests/judge-tests.ts";
import { findPutBack } from "./old-tests/put-back.ts";
import { type OldTestsPass, pathsOf } from "./old-tests/run.ts";
import { loadResults, unexcused } from "./results.ts";
import { storeReference } from "./steps/baseline.ts";
import { type Checked, runChecks } from "./steps/check.ts";
import { lintAndTypecheck } from "./steps/lint-and-typecheck.ts";
import { asReference, judgeSuite } from "./steps/suite.ts";
import type { GateWorkspace } from "./workspace.ts";

const failureIn = (checked: readonly Checked[]): Failure | undefined => checked.find(({ failure }) => failure)?.failure;

/** Runs the checks, the project's own commands and the user's tests as they stood, on one commit. */
export async function runGate(workspace: GateWorkspace, input: GateInput): Promise<GatePass | Failure> {
  const { commit, known, changes } = input;
  const { repository, folder, guards } = workspace;
  const expected = changes && new Expectations(changes, known, folder, guards);
  const [putBack, broken] = await Promise.all([
    expected && findPutBack(repository, expected, commit),
    workspace.moveTo(commit),
  ]);
  if (broken) return broken;

  const batch = changes?.batch ?? [];
  const due = [...new Set([...input.features, ...(expected?.disturbed ?? [])])];
  const checked = await runChecks(workspace, due, known, batch);
  const failedCheck = failureIn(checked) ?? (await workspace.renewSandbox());
  if (failedCheck) return failedCheck;

  const { records, failure } = await lintAndTypecheck(workspace);
  if (failure) return failure;

  const suspicion = checked.some(({ hasWavered }) => hasWavered) ? "seen" : suspicionOf(batch, "suite");
  const suite = await judgeSuite(
    workspace,
    input,
    expected?.reference ?? loadResults(folder, known.reference?.results),
    suspicion,
  );
  if (suite.failure) return suite.failure;
  const { results, record } = suite.run;

  let old: OldTestsPass | Failure = { records: [], adopted: [] };
  if (expected && putBack) {
    const { lost, unreplaced } = expected.lostIn(results);
    if (unreplaced.length > 0)
      return expected.lossOf(unreplaced, suite.run, pathsOf([...putBack.tests, ...putBack.harness]));
    // Where each file runs by itself, a test can reach another only through the checkout.
    const mayHideFailures =
      putBack.added.some(isTestSupport) ||
      (expected.hasIntrusiveTests &&
        putBack.added.length + putBack.tests.length > 0 &&
        (!results?.isIsolated || (await workspace.hasEdits())));

    // The suite no longer speaks for the features whose tests it has dropped.
    const others = expected.dropsTests(results) ? expected.features.filter((spec) => !due.includes(spec)) : [];
    if (others.length > 0) {
      const unbuilt = await workspace.moveTo(commit);
      if (!unbuilt) checked.push(...(await runChecks(workspace, others, known)));
      const failedOther = unbuilt ?? failureIn(checked);
      if (failedOther) return failedOther;
    }
    old = await judgeOldTests({ workspace, expected, commit, putBack, main: suite.run }, lost, mayHideFailures);
  }
  if ("kind" in old) return old;

  return {
    commit,
    checks: checked.map(({ id, run }) => ({ ...run.record, feature: id })),
    steps: [...records, record],
    asTheyStood: old.records,
    adopted: old.adopted.length > 0 ? old.adopted : undefined,
    flaky: suite.flaky,
    ...storeReference(folder, record.log, asReference(suite)),
    reference: known.reference?.results,
  };
}

/** Whether a pass that was compared with older results than the tip's must be had again. */
export function isOutdated(pass: GatePass, expected: Expectations, folder: RunFolder): boolean {
  const results = loadResults(folder, pass.results);
  const isUnchecked = ({ id }: Feature): boolean => !pass.checks.some(({ feature }) => feature === id);
  return (
    unexcused(results, expected.reference).length > 0 ||
    expected.lostIn(results).lost.length > 0 ||
    (expected.dropsTests(results) && expected.features.some(isUnchecked))
  );
}
