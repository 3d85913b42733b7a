import type { Feature } from "../../protocols/plan.ts";
import type { TestReport } from "../../protocols/report.ts";
import { sameMembers } from "../../state/reduce/queue.ts";
import type { RunFolder } from "../../state/run-folder.ts";
import { type FeatureState, featureOf, type Permit, permitOf, type RunState } from "../../state/run-state.ts";
import { matcher } from "./conventions.ts";
import { ONCE, type Repeats, WARY, WATCHFUL } from "./flakes.ts";
import { executed, loadResults, missingTests } from "./results.ts";

const isUsed = ({ edited, globs, approved }: Permit): boolean => approved.length > 0 || edited.some(matcher(globs));

const repeatsFor = (members: readonly FeatureState[], isDoubtful: (member: FeatureState) => unknown): Repeats =>
  members.some(({ watched }) => watched) ? WATCHFUL : members.some(isDoubtful) ? WARY : ONCE;

/** Candidates that are tried together, and what follows for the gate from what they and those ahead have changed. */
export class Batch {
  readonly members: FeatureState[];
  /** Leave to change tests, landed or about to land. */
  readonly permits: Permit[];
  /** Tests that were seen to fail again and again in the batch that this is part of. */
  readonly confirmed: readonly string[] | undefined;
  readonly #state: RunState;
  readonly #folder: RunFolder;
  /** The candidates from the tip to the end of the batch. */
  readonly #chain: FeatureState[];
  readonly #pendingPermits: Permit[];

  constructor(state: RunState, folder: RunFolder, features: readonly string[]) {
    const chain = state.queue.slice(0, state.queue.findIndex(({ feature }) => feature === features.at(-1)) + 1);
    this.confirmed = state.batches.find((batch) => sameMembers(batch, { features }))?.confirmed;
    this.#state = state;
    this.#folder = folder;
    this.#chain = chain.map(({ feature }) => featureOf(state, feature));
    this.#pendingPermits = chain
      .flatMap(({ feature, commit }) => permitOf(featureOf(state, feature), commit))
      .filter(isUsed);
    this.members = features.map((id) => featureOf(state, id));
    this.permits = [...state.permits.filter(isUsed), ...this.#pendingPermits];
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

  checkRepeats({ id }: Feature): Repeats {
    const own = this.members.filter(({ spec }) => spec.id === id);
    if (own.some(({ doubted }) => doubted)) return WATCHFUL;
    return repeatsFor(own, ({ submission, failedBefore }) => submission?.erratic || failedBefore === "check");
  }

  /** Whether any test that ran on the tip no longer does, with leave or without. */
  dropsTests(report: TestReport | undefined): boolean {
    return missingTests(report, loadResults(this.#folder, this.#state.reference?.results)) !== undefined;
  }

  /** Whether the suite runs as many tests as on the tip, and one more for each candidate. */
  keepsCount(report: TestReport | undefined): boolean {
    return executed(report) >= executed(loadResults(this.#folder, this.#state.reference?.results)) + this.#chain.length;
  }

  /** Says which tests have gone without leave. Those that this run added may go, if tests are edited openly. */
  missingFrom(report: TestReport | undefined): string | undefined {
    if (this.#pendingPermits.length > 0 && executed(report) > 0) return undefined;
    const { reference, baseline } = this.#state;
    const editsTests = this.#chain.some(({ submission }) => submission?.flags.length);
    return missingTests(
      report,
      loadResults(this.#folder, reference?.results),
      editsTests ? loadResults(this.#folder, baseline?.results) : undefined,
    );
  }
}
