import type { Proof, Saved } from "../../protocols/evidence.ts";
import type { Feature } from "../../protocols/plan.ts";
import { changesBetween, commitTree, readBlob, type TreeEntry, treeWith, writeBlob } from "../../state/commits.ts";
import type { Repository } from "../../state/repository.ts";
import { featureOf, type RunState } from "../../state/run-state.ts";
import type { Perform, RunContext } from "../context.ts";
import { isPass, pathsIn, ranNoTest } from "../gate/check.ts";
import { isRunnerConfig, soundsLikeTest } from "../gate/conventions.ts";
import { failureOf } from "../gate/failure.ts";
import { commandsIn, parseManifest } from "../gate/reach.ts";
import { Rig, type StepRun } from "../gate/rig.ts";

const MANIFEST = "package.json";
const VACUOUS =
  "The check passes without your change, given only your test files, so it shows nothing. Write tests that need the feature. If the feature was there already, undo your edits to its code.";

function howItFailed(state: RunState, run: StepRun): Proof["before"] {
  if (run.loadError) return "failed_to_load";
  if (run.report?.failed) return "failed_assertion";
  return (run.report || run.exitCode === 0) && ranNoTest(state, run) ? "ran_no_test" : "failed";
}

/** The base's manifest with the test scripts that the check names, such as `test:cart`, as the worker wrote them. */
async function ownScripts(
  repository: Repository,
  { check }: Feature,
  base: string,
  commit: string,
): Promise<TreeEntry[]> {
  const names = commandsIn(check)
    .flat()
    .filter((word) => /^[\w:-]+$/.test(word) && soundsLikeTest(word));
  if (names.length === 0) return [];
  const before = parseManifest(await readBlob(repository, `${base}:${MANIFEST}`));
  const { scripts = {} } = parseManifest(await readBlob(repository, `${commit}:${MANIFEST}`));
  const own = Object.entries(scripts).filter(([name, text]) => names.includes(name) && text !== before.scripts?.[name]);
  if (own.length === 0) return [];
  const manifest = { ...before, scripts: { ...before.scripts, ...Object.fromEntries(own) } };
  return [await writeBlob(repository, MANIFEST, JSON.stringify(manifest))];
}

/** The commit that the work started from, plus only its tests. Any other file may be the feature itself. */
async function withoutTheChange(context: RunContext, spec: Feature, { base, commit }: Saved): Promise<string> {
  const { repository } = context;
  const guards = await context.guards();
  const isRun = (path: string): boolean => pathsIn(spec.check).includes(path) || guards.stepsOf(path).includes("suite");
  const isTest = (path: string): boolean =>
    guards.isTest(path) ||
    isRunnerConfig(path) ||
    Object.hasOwn(spec.tests ?? {}, path) ||
    (soundsLikeTest(path) && isRun(path));
  const changes = await changesBetween(repository, base, commit);
  const tests = changes.filter(({ path }) => isTest(path)).map(({ after }) => after);
  if (changes.some(({ path }) => path === MANIFEST)) tests.push(...(await ownScripts(repository, spec, base, commit)));
  if (tests.length === 0) return base;
  return commitTree(
    repository,
    await treeWith(repository, base, tests),
    base,
    `The tests of ${spec.id}, without the change`,
  );
}

/** Runs the check without the change. */
export const prove: Perform<"prove"> = async (context, { feature: id }, scope) => {
  const { state } = context;
  const { spec, saved, submission } = featureOf(state, id);
  if (!saved || !submission) throw new Error(`${id} has submitted nothing.`);
  const { isTest } = await context.guards();
  // Work that is said to be done may lack only its tests.
  const isUntouched = submission.files.every(
    (path) => Object.hasOwn(spec.tests ?? {}, path) || (spec.markedDone && isTest(path)),
  );
  if (spec.kind && spec.kind !== "feature" && !(spec.markedDone && isUntouched)) {
    if (isUntouched) return { type: "failed", failure: { kind: "no_change", summary: "Nothing was changed." } };
    return { type: "proved", proof: { before: "exempt" } };
  }

  const commit = await withoutTheChange(context, spec, saved);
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
