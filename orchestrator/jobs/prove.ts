import { changesBetween, commitWithEntries, readBlob, type TreeEntry, writeBlob } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import { soundsLikeTest } from "../../project/source/file-kinds.ts";
import { mayHoldInlineTests, withInlineTestsOf } from "../../project/source/inline-tests.ts";
import { parseManifest } from "../../project/source/manifests.ts";
import type { Proof, Saved } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import type { Work } from "../../state/feature-state.ts";
import type { Finish, RunContext, Scope } from "../engine/context.ts";
import { failureOf, lacksCode } from "../gate/failure.ts";
import { type Guards, wordsOf } from "../gate/guards.ts";
import type { KnownResults } from "../gate/input.ts";
import { withStatus } from "../gate/results.ts";
import { isPass, pathsIn, ranNoTest } from "../gate/steps/check.ts";
import type { StepRun } from "../gate/workspace.ts";

const MANIFEST = "package.json";
const VACUOUS =
  "The check passes without your change, given only your test files, so it shows nothing. Write tests that need the feature. If the feature was there already, undo your edits to its code.";

function howItFailed(known: KnownResults, run: StepRun): Proof["before"] {
  const failed = withStatus(run.results, "failed");
  if ((run.exitCode !== 0 || failed.length > 0) && lacksCode(run, failed)) return "failed_to_load";
  if (failed.length > 0) return failed.some(({ cause }) => cause !== "error") ? "failed_assertion" : "failed";
  return (run.results || run.exitCode === 0) && ranNoTest(known, run.record.command, run.results)
    ? "ran_no_test"
    : "failed";
}

/** The base's manifest with the test scripts that the check names, such as `test:cart`, as the worker wrote them. */
async function ownScripts(
  repository: Repository,
  { check }: Feature,
  base: string,
  commit: string,
): Promise<TreeEntry[]> {
  const names = wordsOf(check).filter((word) => /^[\w:-]+$/.test(word) && soundsLikeTest(word));
  if (names.length === 0) return [];
  const before = parseManifest(await readBlob(repository, `${base}:${MANIFEST}`));
  const { scripts = {} } = parseManifest(await readBlob(repository, `${commit}:${MANIFEST}`));
  const own = Object.entries(scripts).filter(([name, text]) => names.includes(name) && text !== before.scripts?.[name]);
  if (own.length === 0) return [];
  const manifest = { ...before, scripts: { ...before.scripts, ...Object.fromEntries(own) } };
  return [await writeBlob(repository, MANIFEST, JSON.stringify(manifest))];
}

/** The commit that the work started from, plus only its tests. Any other file may be the feature itself. */
async function withoutTheChange(
  repository: Repository,
  guards: Guards,
  spec: Feature,
  { base, commit }: Saved,
): Promise<string> {
  const isTest = (path: string): boolean =>
    guards.isTest(path) ||
    Object.hasOwn(spec.tests ?? {}, path) ||
    (soundsLikeTest(path) && (pathsIn(spec.check).includes(path) || guards.isHarness(path)));
  const changes = await changesBetween(repository, base, commit);
  const tests = changes.filter(({ path }) => isTest(path)).map(({ after }) => after);
  for (const { path, before, after } of changes.filter((each) => mayHoldInlineTests(each.path) && !isTest(each.path))) {
    const [old, now] = await Promise.all([before, after].map(({ blob }) => readBlob(repository, blob)));
    if (old && now) tests.push(await writeBlob(repository, path, withInlineTestsOf(now, old)));
  }
  if (changes.some(({ path }) => path === MANIFEST)) tests.push(...(await ownScripts(repository, spec, base, commit)));
  return tests.length === 0
    ? base
    : commitWithEntries(repository, base, tests, `The tests of ${spec.id}, without the change`);
}

/** Runs the check without the change. */
export async function prove(
  { repository, state, gate }: RunContext,
  { spec, saved, submission }: Work & { spec: Feature },
  scope: Scope,
): Promise<Finish> {
  const guards = await gate.guards();
  // Work that is said to be done may lack only its tests.
  const isUntouched = submission.files.every(
    (path) => Object.hasOwn(spec.tests ?? {}, path) || (spec.markedDone && guards.isTest(path)),
  );
  if (spec.kind && spec.kind !== "feature" && !(spec.markedDone && isUntouched)) {
    if (isUntouched) return { type: "failed", failure: { kind: "no_change", summary: "Nothing was changed." } };
    return { type: "proved", proof: { before: "exempt" } };
  }

  const commit = await withoutTheChange(repository, guards, spec, saved);
  return gate.use(scope, async (workspace) => {
    const broken = await workspace.moveTo(commit);
    if (broken)
      return isUntouched
        ? { type: "failed", failure: broken }
        : { type: "proved", proof: { before: "failed_to_load" } };
    const run = await workspace.run("check", spec.check);
    const passes = isPass(state, spec, run);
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
}
