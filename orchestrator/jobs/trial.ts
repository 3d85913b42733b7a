import type { CommandRecord, Failure, Trial } from "../../protocols/evidence.ts";
import type { TestReport } from "../../protocols/report.ts";
import { list } from "../../protocols/text.ts";
import { moveResult } from "../../state/branches.ts";
import {
  type FeatureState,
  featureOf,
  findFeature,
  type Permit,
  permitOf,
  type RunState,
} from "../../state/run-state.ts";
import type { Perform, RunContext } from "../context.ts";
import { asTheyStood, type Stood } from "../gate/as-they-stood.ts";
import { runStaticSteps } from "../gate/baseline.ts";
import { runCheck } from "../gate/check.ts";
import { asReference, judgeSuite, ONCE, type Repeats, WARY, WATCHFUL } from "../gate/flakes.ts";
import { type Guards, JUDGING_STEPS } from "../gate/guards.ts";
import { executed, loadResults, missingTests, saveResults, without } from "../gate/results.ts";
import { Rig } from "../gate/rig.ts";

const IF_IT_MUST =
  "Keep them passing as they are. If the feature really must change what they expect, say why and finish again: a person will then decide.";

/** The candidates between the tip and the end of a batch. */
function chainTo(state: RunState, features: readonly string[]): { members: FeatureState[]; permits: Permit[] } {
  const chain = state.queue.slice(0, state.queue.findIndex(({ feature }) => feature === features.at(-1)) + 1);
  return {
    members: chain.map(({ feature }) => featureOf(state, feature)),
    permits: chain.flatMap(({ feature, commit }) => permitOf(featureOf(state, feature), commit)),
  };
}

/** Which of the last landed results may go missing depends on what the chain has leave to change. */
function missingSince(
  { folder }: RunContext,
  state: RunState,
  features: readonly string[],
  report: TestReport | undefined,
): string | undefined {
  const { members, permits } = chainTo(state, features);
  if (permits.length > 0 && executed(report) > 0) return undefined;
  const editsTests = members.some(({ submission }) => submission?.editedTests.length || submission?.flags.length);
  return missingTests(
    report,
    loadResults(folder, state.reference?.results),
    editsTests ? loadResults(folder, state.baseline?.results) : undefined,
  );
}

/** Features whose tests this batch edits. Their checks must still pass. */
function ownersOfEditedTests(state: RunState, members: readonly FeatureState[], features: readonly string[]): string[] {
  const edited = new Set(features.flatMap((id) => featureOf(state, id).submission?.editedTests ?? []));
  if (edited.size === 0) return [];
  const candidates = [...state.features.filter(({ phase }) => phase === "passed"), ...members];
  return candidates
    .filter(({ submission }) => submission?.files.some((path) => edited.has(path)))
    .map(({ spec }) => spec.id);
}

function repeatsFor(members: readonly FeatureState[], isCheck: boolean): Repeats {
  if (members.some(({ watched }) => watched)) return WATCHFUL;
  const isDoubtful = ({ submission, failedBefore }: FeatureState): boolean =>
    Boolean(submission?.erratic || (isCheck && failedBefore === "check"));
  return members.some(isDoubtful) ? WARY : ONCE;
}

const changedTests = (problem: string, files: string[], cause?: Failure): Failure => ({
  ...cause,
  kind: "changed_tests",
  summary: `${problem} ${IF_IT_MUST}`,
  files,
});

async function runAsTheyStood(
  rig: Rig,
  state: RunState,
  stood: Stood,
  isExact: boolean,
): Promise<{ records: CommandRecord[]; failure?: Failure }> {
  const blame = (cause: Failure): Failure =>
    changedTests(
      `The existing tests do not pass with ${list(stood.files)} put back. ${cause.summary}`,
      stood.files,
      cause,
    );
  const broken = await rig.moveTo(stood.commit);
  const { records, failure } = broken ? { records: [], failure: broken } : await runStaticSteps(rig, stood.steps);
  if (failure || !stood.steps.includes("suite")) return { records, failure: failure && blame(failure) };
  const baseline = loadResults(rig.context.folder, state.baseline?.results);
  const verdict = await judgeSuite(rig, stood.commit, baseline, ONCE);
  const missing = isExact ? missingTests(verdict.run.report, baseline) : undefined;
  const cause = verdict.failure ?? (missing ? { kind: "suite" as const, summary: missing } : undefined);
  return { records: [...records, verdict.run.record], failure: cause && blame(cause) };
}

async function runGate(
  rig: Rig,
  state: RunState,
  guards: Guards,
  features: readonly string[],
  also: readonly string[],
  commit: string,
): Promise<Trial | Failure> {
  const { repository, folder } = rig.context;
  const { members, permits: pending } = chainTo(state, features);
  const permits = [...state.permits, ...pending];
  const batch = features.map((id) => featureOf(state, id));
  const [stood, broken] = await Promise.all([
    asTheyStood(repository, guards, state.origin, commit, permits),
    rig.moveTo(commit),
  ]);
  if (stood?.removed.length) return changedTests(`It removes existing tests: ${list(stood.removed)}.`, stood.files);
  if (broken) return broken;

  const checks: Trial["checks"] = [];
  for (const id of new Set([...features, ...also, ...ownersOfEditedTests(state, members, features)])) {
    const feature = findFeature(state, id);
    if (!feature) continue;
    const { run, failure } = await runCheck(
      rig,
      feature.spec,
      features.includes(id) ? repeatsFor([feature], true) : ONCE,
    );
    if (failure) return failure;
    checks.push({ ...run.record, feature: id });
  }

  const unrestored = await rig.ensureUnchanged();
  const { records, failure } = unrestored
    ? { records: [], failure: unrestored }
    : await runStaticSteps(rig, JUDGING_STEPS);
  if (failure) return failure;
  const verdict = await judgeSuite(
    rig,
    commit,
    loadResults(folder, state.reference?.results),
    repeatsFor(batch, false),
  );
  if (verdict.failure) return verdict.failure;
  const { record, report } = verdict.run;
  const missing = missingSince(rig.context, state, features, report);
  if (missing) {
    // Only tests that the batch openly edits can be put to a person. Rust keeps them in source files.
    const edited = batch.flatMap(({ submission }) => (submission?.flags.length ? submission.files : []));
    const cause: Failure = { kind: "suite", summary: missing, log: record.log };
    return edited.length > 0 && executed(report) > 0
      ? changedTests(
          missing,
          [
            ...new Set([
              ...(stood?.files ?? []),
              ...edited.filter((path) => path.endsWith(".rs") || guards.isTest(path)),
            ]),
          ],
          cause,
        )
      : cause;
  }

  const isExact = permits.length === 0 && state.baseline?.commit === state.origin;
  const old = stood ? await runAsTheyStood(rig, state, stood, isExact) : { records: [] };
  if (old.failure) return old.failure;
  const results = asReference(verdict);
  return {
    commit,
    checks,
    steps: [...records, record],
    asTheyStood: old.records,
    flaky: verdict.flaky,
    oldFailures: results?.failedNames.length ?? 0,
    results: saveResults(folder, record.log, results),
    reference: state.reference?.results,
  };
}

/** Runs a batch's checks and the project's own commands on the batch's last commit. */
export const trial: Perform<"trial"> = async (context, { features, also, commit }, scope) => {
  const { state } = context;
  const guards = await context.guards();
  const result = await Rig.use(context, scope, (rig) => runGate(rig, state, guards, features, also, commit));
  return "kind" in result ? { type: "failed", failure: result } : { type: "tried", trial: result };
};

export const land: Perform<"land"> = async (context, { features, from, to }) => {
  const { state, folder, repository } = context;
  const passed = state.batches[0]?.passed;
  // A batch that was tested ahead of its turn has not yet been compared with the one that landed before it.
  if (passed?.reference !== state.reference?.results) {
    const [report, reference] = [passed, state.reference].map((each) => loadResults(folder, each?.results));
    const hasRelapsed = without(report?.failedNames ?? [], reference?.failedNames ?? []).length > 0;
    if (hasRelapsed || missingSince(context, state, features, report)) return { type: "outdated" };
  }
  if (from !== to) await moveResult(repository, state.header.branch, from, to);
  return { type: "landed" };
};
