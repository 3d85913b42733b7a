import type { Proof } from "../../protocols/evidence.ts";
import { changesBetween, commitTree, treeWith } from "../../state/commits.ts";
import { featureOf, type RunState } from "../../state/run-state.ts";
import type { Perform } from "../context.ts";
import { isPass, pathsIn, ranNoTest } from "../gate/check.ts";
import { failureOf, Rig, type StepRun } from "../gate/rig.ts";

const VACUOUS =
  "The check passes without your change, given only your test files, so it shows nothing. Write tests that need the feature. If the feature was there already, undo your edits.";

function howItFailed(state: RunState, run: StepRun): Proof["before"] {
  if (run.loadError) return "failed_to_load";
  if (run.report?.failed) return "failed_assertion";
  return (run.report || run.exitCode === 0) && ranNoTest(state, run) ? "ran_no_test" : "failed";
}

/** Runs the check without the change: on the commit that the work started from, plus only its tests. */
export const prove: Perform<"prove"> = async (context, { feature: id }, scope) => {
  const { repository, state } = context;
  const { spec, saved, submission } = featureOf(state, id);
  if (!saved || !submission) throw new Error(`${id} has submitted nothing.`);
  const isUntouched = submission.files.every((path) => Object.hasOwn(spec.tests ?? {}, path));
  if (spec.kind && spec.kind !== "feature") {
    if (isUntouched) return { type: "failed", failure: { kind: "no_change", summary: "Nothing was changed." } };
    return { type: "proved", proof: { before: "exempt" } };
  }

  const guards = await context.guards();
  const ownScripts = pathsIn(spec.check).filter(
    (path) => /test|spec|check|verify/i.test(path) && !/^(src|lib|app|bin)\//.test(path),
  );
  const changes = await changesBetween(repository, saved.base, saved.commit);
  const tests = changes.filter(({ path }) => guards.stepsOf(path).includes("suite") || ownScripts.includes(path));
  const tree =
    tests.length > 0
      ? await treeWith(
          repository,
          saved.base,
          tests.map(({ after }) => after),
        )
      : undefined;
  const commit = tree
    ? await commitTree(repository, tree, saved.base, `The tests of ${id}, without the change`)
    : saved.base;

  return Rig.use(context, scope, async (rig) => {
    const broken = await rig.moveTo(commit);
    if (broken)
      return isUntouched
        ? { type: "failed", failure: broken }
        : { type: "proved", proof: { before: "failed_to_load" } };
    const run = await rig.run("check", spec.check);
    const passes = isPass(state, run);
    if (passes === isUntouched) {
      return {
        type: "proved",
        proof: { before: passes ? "already_satisfied" : howItFailed(state, run), record: run.record },
      };
    }
    const unchanged = "Nothing was changed (ignored files do not count), and the check does not pass.";
    return {
      type: "failed",
      failure: passes ? failureOf("vacuous", VACUOUS, run) : failureOf("no_change", unchanged, run),
    };
  });
};
