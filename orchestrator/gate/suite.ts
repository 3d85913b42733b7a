import type { Failure } from "../../protocols/journal/evidence.ts";
import type { TestResults } from "../../protocols/test-results.ts";
import { list } from "../../protocols/text/format.ts";
import { failureOf, lacksCode } from "./failure.ts";
import { nameOf, newFailures, unexcused, WHOLE_SUITE, withStatus } from "./results.ts";
import type { GateWorkspace, StepRun } from "./workspace.ts";

export const MAX_NAMES = 50;

/** At least `min` runs, then more while they are quick, up to `max`. */
export interface Repeats {
  min: number;
  max: number;
  ms: number;
}

export const ONCE: Repeats = { min: 1, max: 1, ms: 0 };
/** For a change that adds chance or clocks, or that failed before. */
export const WARY: Repeats = { min: 1, max: 10, ms: 20_000 };
/** For a change that has been seen to fail and pass. */
export const WATCHFUL: Repeats = { min: 3, max: 20, ms: 60_000 };
/** Before a failure is believed. */
export const CONFIRM: Repeats = { min: 2, max: 6, ms: 8000 };
export const KNOWN_FLAKE: Repeats = { min: 6, max: 12, ms: 20_000 };
const REPRODUCE: Repeats = { min: 2, max: 20, ms: 120_000 };

export function wantsAnother(runs: readonly { ms: number }[], { min, max, ms }: Repeats): boolean {
  const spent = runs.reduce((sum, run) => sum + run.ms, 0);
  return runs.length < min || (runs.length < max && spent + spent / runs.length <= ms);
}

export interface SuiteRun extends StepRun {
  /** Failures that the reference does not excuse. */
  failing: string[];
}

export interface SuiteVerdict {
  run: SuiteRun;
  flaky: string[];
  failure?: Failure;
}

/** Runs the suite on one commit, each time from a clean checkout. */
class SuiteRuns {
  readonly runs: SuiteRun[] = [];
  readonly #workspace: GateWorkspace;
  readonly #commit: string;
  readonly #reference: TestResults | undefined;
  readonly #keepsGoing: boolean;

  constructor(workspace: GateWorkspace, commit: string, reference: TestResults | undefined, keepsGoing = false) {
    // An old failure must not stop the suite short of a new one.
    this.#keepsGoing = keepsGoing || withStatus(reference, "failed").length > 0;
    this.#workspace = workspace;
    this.#commit = commit;
    this.#reference = reference;
  }

  /** Failed in every run. */
  get persistent(): string[] {
    const others = this.runs.slice(1).map(({ failing }) => new Set(failing));
    return this.runs[0]?.failing.filter((name) => others.every((failing) => failing.has(name))) ?? [];
  }

  /** Failed in some runs and not in others. */
  get erratic(): string[] {
    const persistent = new Set(this.persistent);
    return [...new Set(this.runs.flatMap(({ failing }) => failing))].filter((name) => !persistent.has(name));
  }

  get best(): SuiteRun {
    return this.runs.reduce((best, run) => (run.failing.length < best.failing.length ? run : best));
  }

  /** The workspace must be on the commit already, unless `isElsewhere`. */
  async once(isElsewhere = true): Promise<SuiteRun> {
    const workspace = this.#workspace;
    const { test } = workspace.project;
    const run = await (isElsewhere
      ? workspace.runAfresh("suite", test, this.#commit, this.#keepsGoing)
      : workspace.run("suite", test, this.#keepsGoing));
    this.runs.push({ ...run, failing: newFailures(run, this.#reference) });
    return this.runs.at(-1) as SuiteRun;
  }

  async repeat(repeats: Repeats, isSettled: () => boolean): Promise<void> {
    while (!isSettled() && wantsAnother(this.runs, repeats)) await this.once();
  }
}

/** Whether tests that come and go on the candidate did so before it. */
async function isOldFlake(
  workspace: GateWorkspace,
  candidate: SuiteRuns,
  names: readonly string[],
  reference: TestResults | undefined,
): Promise<boolean> {
  const known = new Set(withStatus(reference, "passed").map(nameOf));
  if (known.size > 0 && names.some((name) => name !== WHOLE_SUITE && !known.has(name))) return false;
  const landed = new SuiteRuns(workspace, workspace.context.state.tip, reference);
  const failsThere = (name: string): boolean => landed.runs.some(({ failing }) => failing.includes(name));
  await landed.repeat(REPRODUCE, () => names.every(failsThere));
  // One failure that cannot be had again on either side is too rare to blame on anyone.
  const unexplained = names.filter((name) => !failsThere(name));
  const recurs = (name: string): boolean => candidate.runs.filter(({ failing }) => failing.includes(name)).length > 1;
  const more = { ...REPRODUCE, min: candidate.runs.length + REPRODUCE.min };
  await candidate.repeat(more, () => unexplained.length === 0 || unexplained.some(recurs));
  return !unexplained.some(recurs);
}

/** Runs the suite on the commit that the workspace is on, and tells a regression from an old flake and from a new one. A failure of a `confirmed` test needs no rerun. */
export async function judgeSuite(
  workspace: GateWorkspace,
  commit: string,
  reference: TestResults | undefined,
  repeats: Repeats,
  confirmed: readonly string[] = [],
): Promise<SuiteVerdict> {
  const suite = new SuiteRuns(workspace, commit, reference);
  const isKnown = (name: string): boolean => workspace.context.state.flaky.includes(name);
  const first = await suite.once(false);
  await suite.repeat(repeats, () => suite.runs.some(({ failing }) => !failing.every(isKnown)));
  const isBelieved = first.failing.some((name) => confirmed.includes(name));
  const isCertain =
    first.timedOut || (first.failing.length > 0 && lacksCode(first, unexcused(first.results, reference)));
  if (!isCertain && !isBelieved) {
    await suite.repeat(CONFIRM, () => suite.persistent.length === 0);
    await suite.repeat(KNOWN_FLAKE, () => suite.persistent.length === 0 || !suite.persistent.every(isKnown));
  }
  const { persistent, erratic, best: run } = suite;
  if (persistent.length > 0) {
    const names = persistent.filter((name) => name !== WHOLE_SUITE);
    return {
      run,
      flaky: [],
      failure: {
        ...failureOf("suite", `The suite fails${names.length > 0 ? `: ${list(names)}` : ""}.`, run),
        tests: persistent.filter((name) => !isKnown(name)).slice(0, MAX_NAMES),
      },
    };
  }
  const unknown = erratic.filter((name) => !isKnown(name));
  if (unknown.length === 0 || (await isOldFlake(workspace, suite, unknown, reference))) return { run, flaky: erratic };
  const failed = suite.runs.find(({ failing }) => failing.length > 0) ?? run;
  return {
    run,
    flaky: [],
    failure: failureOf("flaky", `With this change, these pass only some of the time: ${list(unknown)}.`, failed),
  };
}

/** The suite before any work: what fails every time is an old failure, and what does not is flaky. */
export async function baselineSuite(
  workspace: GateWorkspace,
  commit: string,
): Promise<{ run: SuiteRun; flaky: string[] }> {
  const first = await new SuiteRuns(workspace, commit, undefined).once(false);
  if (first.failing.length === 0 || first.timedOut) return { run: first, flaky: [] };
  // The first run may have stopped at its first failure, so these go on to the end.
  const suite = new SuiteRuns(workspace, commit, undefined, true);
  await suite.once();
  const hasNews = suite.persistent.some((name) => !first.failing.includes(name));
  await suite.repeat({ ...CONFIRM, min: hasNews ? 2 : 1, max: 3 }, () => suite.persistent.length === 0);
  const persistent = new Set(suite.persistent);
  return {
    run: suite.best,
    flaky: [...new Set([...first.failing, ...suite.erratic])].filter((name) => !persistent.has(name)),
  };
}

/** The results that later runs are compared with. A flaky test that happened to fail is not an old failure. */
export function asReference({ run: { results }, flaky }: Pick<SuiteVerdict, "run" | "flaky">): TestResults | undefined {
  const isFlaky = new Set(flaky);
  return (
    results && {
      ...results,
      tests: results.tests.filter((test) => test.status !== "failed" || !isFlaky.has(nameOf(test))),
    }
  );
}
