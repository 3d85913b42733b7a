import { isSnapshot, isSnapshotOf, isTestCase, matcher } from "../../project/source/file-kinds.ts";
import type { Failure, Permit } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import type { TestResult, TestResults } from "../../protocols/test-results.ts";
import { count, list } from "../../protocols/text.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import { changedTests } from "./failure.ts";
import { type Guards, withNamedTests } from "./guards.ts";
import type { Change, Changes, KnownResults } from "./input.ts";
import { compare, executed, loadResults, lostTests, nameOf, withStatus } from "./results.ts";
import type { StepRun } from "./workspace.ts";

/** Those of `tests` that are among `others` too. */
function among(tests: readonly TestResult[], others: readonly TestResult[]): TestResult[] {
  const { lost } = compare(tests, others);
  const isLost = new Set(lost);
  return tests.filter((test) => !isLost.has(test));
}

/** The files that a permit lets its feature change: the tests that it names, with their snapshots. */
function permittedFiles({ edited, globs, approved }: Permit, paths: ReadonlySet<string>): string[] {
  const isNamed = matcher(globs);
  const named = globs.length > 0 ? [...paths].filter((path) => isNamed(path) && isTestCase(path)) : [];
  return [...edited.filter((path) => isNamed(path) || named.some((test) => isSnapshotOf(test, path))), ...approved];
}

/** Which tests a commit must keep and which it may change, given how it came about. */
export class Expectations {
  readonly origin: string;
  readonly known: KnownResults;
  readonly baseline: TestResults | undefined;
  /** The files that its runners named. */
  readonly namedFiles: ReadonlySet<string>;
  readonly guards: Guards;
  /** The suite on the tip. */
  readonly reference: TestResults | undefined;
  /** For each file with leave to change, the commit that has it as it may be. */
  readonly permitted: ReadonlyMap<string, string>;
  readonly #changes: Changes;
  /** Every change in the commit. */
  readonly #all: readonly Change[];
  readonly #mayGo: (test: TestResult) => boolean;

  constructor(changes: Changes, known: KnownResults, folder: RunFolder, guards: Guards) {
    const covered = (permit: Permit): [string, string][] =>
      permittedFiles(permit, guards.paths).map((path) => [path, permit.commit]);
    const pending = new Map(changes.pendingPermits.flatMap(covered));
    this.#changes = changes;
    this.#all = [...new Set([...changes.landed, ...changes.pending])];
    this.origin = changes.origin;
    this.known = known;
    this.baseline = loadResults(folder, known.baseline?.results);
    this.namedFiles = new Set(executed(this.baseline).flatMap(({ file }) => file ?? []));
    this.guards = withNamedTests(guards, this.namedFiles);
    this.reference = loadResults(folder, known.reference?.results);
    this.permitted = new Map([...changes.landedPermits.flatMap(covered), ...pending]);
    const withCases = new Set(executed(this.reference).map(({ file }) => file));
    // Any test may come from a fixture, a helper or a setting.
    const isOpen = [...pending.keys()].some((path) => !isSnapshot(path) && !(isTestCase(path) && withCases.has(path)));
    this.#mayGo = ({ file }) => isOpen || (file ? pending.has(file) : pending.size > 0);
  }

  get features(): Feature[] {
    return this.#all.map(({ spec }) => spec);
  }

  /** A test that can hide a failure may have landed long before the change that fails. */
  get hasIntrusiveTests(): boolean {
    return this.#all.some(({ submission }) => submission?.intrusive);
  }

  /** Features whose tests the batch edits, or whose code it edits with tests that might hide the harm. */
  get disturbed(): Feature[] {
    const edited = new Set(
      this.#changes.batch.flatMap(({ submission }) =>
        submission?.intrusive ? submission.files : (submission?.editedTests ?? []),
      ),
    );
    return this.#all.flatMap(({ spec, submission }) =>
      submission?.files.some((path) => edited.has(path)) ? spec : [],
    );
  }

  /** The user's own tests that passed at the start, still run on the tip, and have no leave to go. */
  get required(): TestResult[] {
    // After a change of commands, the baseline is taken on a commit that holds the run's tests too.
    const isUsers = ({ file }: TestResult): boolean =>
      this.known.baseline?.commit === this.origin || this.guards.paths.has(file ?? "");
    return among(withStatus(this.baseline, "passed"), executed(this.reference)).filter(
      (test) => isUsers(test) && !this.#mayGo(test),
    );
  }

  /** Whether any test that ran on the tip no longer does, with leave or without. */
  dropsTests(results: TestResults | undefined): boolean {
    return compare(executed(this.reference), executed(results)).lost.length > 0;
  }

  /** The tip's tests that have gone without leave. Those that this run added may go, if tests are edited openly. */
  lostIn(results: TestResults | undefined, acrossFiles = true): ReturnType<typeof lostTests> {
    const all = lostTests(executed(this.reference), results, acrossFiles);
    if (executed(results).length === 0) return all;
    const editsTests = this.#changes.pending.some(({ submission }) => submission?.editedTests.length);
    const guarded = new Set(editsTests ? among(executed(this.reference), executed(this.baseline)) : all.lost);
    const isGuarded = (test: TestResult): boolean => guarded.has(test) && !this.#mayGo(test);
    return { lost: all.lost.filter(isGuarded), unreplaced: all.unreplaced.filter(isGuarded) };
  }

  /** The failure for tests that no longer run. A person may allow it, unless the suite has simply stopped running. */
  lossOf(lost: readonly TestResult[], { results, record }: StepRun, putBack: readonly string[]): Failure {
    const isSilent = executed(results).length === 0;
    const summary = isSilent
      ? `The suite used to report ${count(lost.length, "test")}, and now reports none.`
      : `These tests no longer run: ${list(lost.map(nameOf))}.`;
    const cause: Failure = { kind: "suite", summary, log: record.log };
    if (isSilent) return cause;
    const edited = this.#changes.batch.flatMap(({ submission }) => submission?.files ?? []);
    const causes = edited.filter((path) => putBack.includes(path));
    return changedTests(
      summary,
      [...(causes.length > 0 ? causes : edited), ...lost.flatMap(({ file }) => file ?? [])],
      cause,
    );
  }
}
