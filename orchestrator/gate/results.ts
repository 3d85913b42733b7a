import { writeFileSync } from "node:fs";
import { z } from "zod";
import { readRecord } from "../../host/files/jsonl.ts";
import type { TestResult, TestResults } from "../../protocols/test-results.ts";
import type { RunFolder } from "../../state/runs/folder.ts";

/** Stands for a failure that no single test can be named for. */
export const WHOLE_SUITE = "(the suite as a whole)";

const scopeOf = ({ file, group }: TestResult): string => file ?? group ?? "";

export const nameOf = (test: TestResult): string =>
  [scopeOf(test), test.name].filter(Boolean).join(" > ") || test.runner;

export const withStatus = (results: TestResults | undefined, status: TestResult["status"]): TestResult[] =>
  results?.tests.filter((test) => test.status === status) ?? [];

export const executed = (results: TestResults | undefined): TestResult[] =>
  results?.tests.filter(({ status }) => status !== "skipped") ?? [];

export function saveResults(folder: RunFolder, log: string, results: TestResults | undefined): string {
  const path = log.replace(/\.log$/, ".json");
  // The journal will name this file, and the run cannot go on from an empty one.
  writeFileSync(folder.file(path), JSON.stringify(results ?? null), { flush: true });
  return path;
}

/** Format 1 named tests in other words, so its passes are only counted and its failures matched by their ends. */
const FORMAT_1 = "format 1";
const formatOneSchema = z
  .object({ passed: z.number(), failedNames: z.array(z.string()) })
  .transform(({ passed, failedNames }): TestResults => {
    const passes = Array<TestResult>(passed).fill({ runner: FORMAT_1, name: "(unnamed)", status: "passed" });
    const failures = failedNames.map((name): TestResult => ({ runner: FORMAT_1, name, status: "failed" }));
    return { runners: [FORMAT_1], tests: [...passes, ...failures] };
  });
const storedSchema = z.custom<TestResults>((results) => Array.isArray(Object(results).tests)).or(formatOneSchema);

export const loadResults = (folder: RunFolder, path: string | undefined): TestResults | undefined =>
  path === undefined ? undefined : (readRecord(folder.file(path), storedSchema.nullable().parse) ?? undefined);

type Key = (test: TestResult) => string;

/** `tests` less one for each of `others` with the same key. Several tests can share one. */
function without(tests: readonly TestResult[], others: readonly TestResult[], key: Key): TestResult[] {
  const left = new Map<string, number>();
  for (const test of others) left.set(key(test), (left.get(key(test)) ?? 0) + 1);
  return tests.filter((test) => {
    const remaining = left.get(key(test)) ?? 0;
    left.set(key(test), remaining - 1);
    return remaining <= 0;
  });
}

/** Some names hold a port, a date or a random id. */
const steady = (name: string): string => name.replace(/[0-9a-f]+/gi, (part) => (/\d/.test(part) ? "#" : part));

/** Anything can print TAP, so a test that is not tied to a file is the same only under the same runner. */
const witnessOf: Key = ({ file, runner }) => (file ? "" : runner);
const exactly: Key = (test) => `${witnessOf(test)} ${nameOf(test)}`;
/** From the strictest on. A test is the same test in another file. */
const SAME_TEST: Key[] = [exactly, (test) => steady(exactly(test)), (test) => `${witnessOf(test)} ${test.name}`];

const isFormatOne = (tests: readonly TestResult[]): boolean => tests[0]?.runner === FORMAT_1;

/** Which of `before` are not among `after`, and the other way round. */
export function compare(
  before: readonly TestResult[],
  after: readonly TestResult[],
): { lost: TestResult[]; gained: TestResult[] } {
  let [lost, gained] = [[...before], [...after]];
  for (const key of isFormatOne(before) || isFormatOne(after) ? [() => ""] : SAME_TEST)
    [lost, gained] = [without(lost, gained, key), without(gained, lost, key)];
  return { lost, gained };
}

/**
 * The tests of `before` that `results` lacks, and those among them for which no new name has appeared in their file.
 * With `acrossFiles`, a file that is gone may have become one that is new.
 */
export function lostTests(
  before: readonly TestResult[],
  results: TestResults | undefined,
  acrossFiles = false,
): { lost: TestResult[]; unreplaced: TestResult[] } {
  const { lost, gained } = compare(before, executed(results));
  const [old, now] = [before, results?.tests ?? []].map((tests) => new Set(tests.map(scopeOf)));
  const place: Key = (test) =>
    `${witnessOf(test)} ${acrossFiles && !(old?.has(scopeOf(test)) && now?.has(scopeOf(test))) ? "" : scopeOf(test)}`;
  const skipped = new Set(withStatus(results, "skipped").map(exactly));
  const unpaired = new Set(without(lost, gained, place));
  return { lost, unreplaced: lost.filter((test) => unpaired.has(test) || skipped.has(exactly(test))) };
}

/** The failed tests that did not fail in the reference. */
export function unexcused(results: TestResults | undefined, reference: TestResults | undefined): TestResult[] {
  const excused = withStatus(reference, "failed");
  const lastPart: Key = ({ name }) => name.split(/ > |::|[./]/).at(-1) ?? "";
  return without(withStatus(results, "failed"), excused, isFormatOne(excused) ? lastPart : exactly);
}

export interface CommandOutcome {
  exitCode: number;
  timedOut: boolean;
  results?: TestResults;
  /** Runners were told to go on past failed tests and exit with 0, so any other status has another cause. */
  keptGoing?: boolean;
}

/** Whether the command failed in a way that its failed tests do not account for. */
export const isUnexplained = ({ exitCode, timedOut, results, keptGoing }: CommandOutcome): boolean =>
  timedOut ||
  (keptGoing
    ? exitCode !== 0 || Boolean(results?.isCut)
    : exitCode !== 0 && withStatus(results, "failed").length === 0);

/** The names of what failed in this run and not in the reference. */
export const newFailures = (run: CommandOutcome, reference: TestResults | undefined): string[] => [
  ...unexcused(run.results, reference).map(nameOf),
  ...(isUnexplained(run) ? [WHOLE_SUITE] : []),
];
