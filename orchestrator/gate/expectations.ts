import { isSnapshot, isTestCase } from "../../project/source/file-kinds.ts";
import type { Failure } from "../../protocols/journal/evidence.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import type { TestResult, TestResults } from "../../protocols/test-results.ts";
import { count, list } from "../../protocols/text/format.ts";
import { sameMembers } from "../../state/reduce/queue.ts";
import { type FeatureState, featureOf, type Permit, permitOf, type RunState } from "../../state/run-state.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import { changedTests } from "./failure.ts";
import { type Guards, withNamedTests } from "./guards.ts";
import { permittedFiles } from "./old-tests/put-back.ts";
import { compare, executed, loadResults, lostTests, nameOf, withStatus } from "./results.ts";
import { ONCE, type Repeats, WARY, WATCHFUL } from "./suite.ts";
import type { StepRun } from "./workspace.ts";

const repeatsFor = (members: readonly FeatureState[], isDoubtful: (member: FeatureState) => unknown): Repeats =>
  members.some(({ watched }) => watched) ? WATCHFUL : members.some(isDoubtful) ? WARY : ONCE;

/** Those of `tests` that are among `others` too. */
function among(tests: readonly TestResult[], others: readonly TestResult[]): TestResult[] {
  const { lost } = compare(tests, others);
  const isLost = new Set(lost);
  return tests.filter((test) => !isLost.has(test));
}

/** Candidates that are tried together, and what follows for the gate from what they and those ahead have changed. */
export class Expectations {
  readonly members: FeatureState[];
  readonly origin: string;
  readonly baseline: TestResults | undefined;
  /** The files that its runners named. */
  readonly namedFiles: ReadonlySet<string>;
  readonly guards: Guards;
  /** The suite on the tip. */
  readonly reference: TestResults | undefined;
  /** Leave to change tests, landed or about to land, and the files that it covers. */
  readonly permits: Permit[];
  readonly permitted: ReadonlySet<string>;
  /** Tests that were seen to fail again and again in the batch that this is part of. */
  readonly confirmed: readonly string[] | undefined;
  readonly #state: RunState;
  /** The candidates from the tip to the end of the batch. */
  readonly #chain: FeatureState[];
  readonly #mayGo: (test: TestResult) => boolean;

  constructor(state: RunState, folder: RunFolder, guards: Guards, features: readonly string[]) {
    const chain = state.queue.slice(0, state.queue.findIndex(({ feature }) => feature === features.at(-1)) + 1);
    const filesOf = (permit: Permit): string[] => permittedFiles(permit, guards);
    const pending = chain.flatMap(({ feature, commit }) => permitOf(featureOf(state, feature), commit));
    this.#state = state;
    this.#chain = chain.map(({ feature }) => featureOf(state, feature));
    this.members = features.map((id) => featureOf(state, id));
    this.origin = state.origin;
    this.baseline = loadResults(folder, state.baseline?.results);
    this.namedFiles = new Set(executed(this.baseline).flatMap(({ file }) => file ?? []));
    this.guards = withNamedTests(guards, this.namedFiles);
    this.reference = loadResults(folder, state.reference?.results);
    this.permits = [...state.permits, ...pending].filter((permit) => filesOf(permit).length > 0);
    this.permitted = new Set(this.permits.flatMap(filesOf));
    this.confirmed = state.batches.find((batch) => sameMembers(batch, { features }))?.confirmed;

    const files = new Set(pending.flatMap(filesOf));
    const withCases = new Set(executed(this.reference).map(({ file }) => file));
    // Any test may come from a fixture, a helper or a setting.
    const isOpen = [...files].some((path) => !isSnapshot(path) && !(isTestCase(path) && withCases.has(path)));
    this.#mayGo = ({ file }) => isOpen || (file ? files.has(file) : files.size > 0);
  }

  /** Every feature in the batch's last commit. */
  get contents(): FeatureState[] {
    return [...this.#state.features.filter(({ phase }) => phase === "passed"), ...this.#chain];
  }

  /** A test that can hide a failure may have landed long before the change that fails. */
  get hasIntrusiveTests(): boolean {
    return this.contents.some(({ submission }) => submission?.intrusive);
  }

  /** Features whose tests the batch edits, or whose code it edits with tests that might hide the harm. */
  get disturbed(): FeatureState[] {
    const edited = new Set(
      this.members.flatMap(({ submission }) =>
        submission?.intrusive ? submission.files : (submission?.editedTests ?? []),
      ),
    );
    return edited.size > 0
      ? this.contents.filter(({ submission }) => submission?.files.some((path) => edited.has(path)))
      : [];
  }

  get suiteRepeats(): Repeats {
    return repeatsFor(this.members, ({ submission }) => submission?.erratic);
  }

  /** The user's own tests that passed at the start, still run on the tip, and have no leave to go. */
  get required(): TestResult[] {
    // After a change of commands, the baseline is taken on a commit that holds the run's tests too.
    const isUsers = ({ file }: TestResult): boolean =>
      this.#state.baseline?.commit === this.origin || this.guards.paths.has(file ?? "");
    return among(withStatus(this.baseline, "passed"), executed(this.reference)).filter(
      (test) => isUsers(test) && !this.#mayGo(test),
    );
  }

  checkRepeats({ id }: Feature): Repeats {
    const own = this.members.filter(({ spec }) => spec.id === id);
    if (own.some(({ doubted }) => doubted)) return WATCHFUL;
    return repeatsFor(own, ({ submission, failedBefore }) => submission?.erratic || failedBefore === "check");
  }

  /** Whether any test that ran on the tip no longer does, with leave or without. */
  dropsTests(results: TestResults | undefined): boolean {
    return compare(executed(this.reference), executed(results)).lost.length > 0;
  }

  /** The tip's tests that have gone without leave. Those that this run added may go, if tests are edited openly. */
  lostIn(results: TestResults | undefined, acrossFiles = true): ReturnType<typeof lostTests> {
    const all = lostTests(executed(this.reference), results, acrossFiles);
    if (executed(results).length === 0) return all;
    const editsTests = this.#chain.some(({ submission }) => submission?.editedTests.length);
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
    const edited = this.members.flatMap(({ submission }) => submission?.files ?? []);
    const causes = edited.filter((path) => putBack.includes(path));
    return changedTests(
      summary,
      [...(causes.length > 0 ? causes : edited), ...lost.flatMap(({ file }) => file ?? [])],
      cause,
    );
  }
}
