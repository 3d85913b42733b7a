import type { Failure } from "../../protocols/evidence.ts";
import type { TestReport } from "../../protocols/report.ts";
import { list } from "../../protocols/text.ts";
import { failureOf } from "./failure.ts";
import { newFailures, WHOLE_SUITE } from "./results.ts";
import type { Rig, StepRun } from "./rig.ts";

const MAX_NAMES = 50;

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
  readonly #rig: Rig;
  readonly #commit: string;
  readonly #reference: TestReport | undefined;

  constructor(rig: Rig, commit: string, reference: TestReport | undefined) {
    this.#rig = rig;
    this.#commit = commit;
    this.#reference = reference;
  }

  /** Failed in every run. */
  get persistent(): string[] {
    return this.runs[0]?.failing.filter((name) => this.runs.every(({ failing }) => failing.includes(name))) ?? [];
  }

  /** Failed in some runs and not in others. */
  get erratic(): string[] {
    const persistent = new Set(this.persistent);
    return [...new Set(this.runs.flatMap(({ failing }) => failing))].filter((name) => !persistent.has(name));
  }

  get best(): SuiteRun {
    return this.runs.reduce((best, run) => (run.failing.length < best.failing.length ? run : best));
  }

  /** The rig must be on the commit already, unless `isElsewhere`. */
  async once(isElsewhere = true): Promise<SuiteRun> {
    const rig = this.#rig;
    const { test } = rig.project;
    const run = await (isElsewhere ? rig.runAfresh("suite", test, this.#commit) : rig.run("suite", test));
    this.runs.push({ ...run, failing: newFailures(run, this.#reference) });
    return this.runs.at(-1) as SuiteRun;
  }

  async repeat(repeats: Repeats, isSettled: () => boolean): Promise<void> {
    while (!isSettled() && wantsAnother(this.runs, repeats)) await this.once();
  }
}

/** Whether tests that come and go on the candidate did so before it. */
async function isOldFlake(
  rig: Rig,
  candidate: SuiteRuns,
  names: readonly string[],
  reference: TestReport | undefined,
): Promise<boolean> {
  const known = reference?.passedNames ?? [];
  if (known.length > 0 && names.some((name) => name !== WHOLE_SUITE && !known.includes(name))) return false;
  const landed = new SuiteRuns(rig, rig.context.state.tip, reference);
  const failsThere = (name: string): boolean => landed.runs.some(({ failing }) => failing.includes(name));
  await landed.repeat(REPRODUCE, () => names.every(failsThere));
  // One failure that cannot be had again on either side is too rare to blame on anyone.
  const unexplained = names.filter((name) => !failsThere(name));
  const recurs = (name: string): boolean => candidate.runs.filter(({ failing }) => failing.includes(name)).length > 1;
  const more = { ...REPRODUCE, min: candidate.runs.length + REPRODUCE.min };
  await candidate.repeat(more, () => unexplained.length === 0 || unexplained.some(recurs));
  return !unexplained.some(recurs);
}

/** Runs the suite on the commit that the rig is on, and tells a regression from an old flake and from a new one. A failure of a `confirmed` test needs no rerun. */
export async function judgeSuite(
  rig: Rig,
  commit: string,
  reference: TestReport | undefined,
  repeats: Repeats,
  confirmed: readonly string[] = [],
): Promise<SuiteVerdict> {
  const suite = new SuiteRuns(rig, commit, reference);
  const isKnown = (name: string): boolean => rig.context.state.flaky.includes(name);
  const first = await suite.once(false);
  await suite.repeat(repeats, () => suite.runs.some(({ failing }) => !failing.every(isKnown)));
  const isBelieved = first.failing.some((name) => confirmed.includes(name));
  if (!first.timedOut && !first.loadError && !isBelieved) {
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
  if (unknown.length === 0 || (await isOldFlake(rig, suite, unknown, reference))) return { run, flaky: erratic };
  const failed = suite.runs.find(({ failing }) => failing.length > 0) ?? run;
  return {
    run,
    flaky: [],
    failure: failureOf("flaky", `With this change, these pass only some of the time: ${list(unknown)}.`, failed),
  };
}

/** The suite before any work: what fails every time is an old failure, and what does not is flaky. */
export async function surveySuite(rig: Rig, commit: string): Promise<{ run: SuiteRun; flaky: string[] }> {
  const suite = new SuiteRuns(rig, commit, undefined);
  if (!(await suite.once(false)).timedOut)
    await suite.repeat({ ...CONFIRM, max: 4 }, () => suite.persistent.length === 0);
  return { run: suite.best, flaky: suite.erratic };
}

/** The report that later runs are compared with. A flaky test that happened to fail is not an old failure. */
export function asReference({ run: { report }, flaky }: Pick<SuiteVerdict, "run" | "flaky">): TestReport | undefined {
  return report && { ...report, failedNames: report.failedNames.filter((name) => !flaky.includes(name)) };
}
