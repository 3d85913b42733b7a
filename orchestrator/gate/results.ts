import { writeFileSync } from "node:fs";
import { z } from "zod";
import type { TestReport } from "../../protocols/report.ts";
import { count, list } from "../../protocols/text.ts";
import { readRecord } from "../../state/jsonl.ts";
import type { RunFolder } from "../../state/run-folder.ts";

/** Stands for a failure that no single test can be named for. */
export const WHOLE_SUITE = "(the suite as a whole)";

export const executed = (report: TestReport | undefined): number => (report ? report.passed + report.failed : 0);

export function saveResults(folder: RunFolder, log: string, report: TestReport | undefined): string {
  const path = log.replace(/\.log$/, ".json");
  writeFileSync(folder.file(path), JSON.stringify(report ?? null));
  return path;
}

const storedSchema = z.custom<TestReport>((report) => Array.isArray(Object(report).passedNames)).nullable();

export const loadResults = (folder: RunFolder, path: string | undefined): TestReport | undefined =>
  path === undefined ? undefined : (readRecord(folder.file(path), storedSchema.parse) ?? undefined);

/** `names` less one occurrence for each of `others`. Several tests can share a name. */
export function without(
  names: readonly string[],
  others: readonly string[],
  key = (name: string): string => name,
): string[] {
  const left = new Map<string, number>();
  for (const name of others) left.set(key(name), (left.get(key(name)) ?? 0) + 1);
  return names.filter((name) => {
    const remaining = left.get(key(name)) ?? 0;
    left.set(key(name), remaining - 1);
    return remaining <= 0;
  });
}

/** The tests that failed in this run and not in the reference. */
export function newFailures(
  run: { exitCode: number; timedOut: boolean; report?: TestReport },
  reference: TestReport | undefined,
): string[] {
  const { failed = 0, failedNames = [] } = run.report ?? {};
  const isUnexplained = run.timedOut || failed > failedNames.length || (run.exitCode !== 0 && failed === 0);
  return [...without(failedNames, reference?.failedNames ?? []), ...(isUnexplained ? [WHOLE_SUITE] : [])];
}

/** Some names hold a port, a date or a random id, and a test is the same test in another file. */
const steadyName = (name: string): string =>
  name.replace(/^\S+\.(py|[cm]?[jt]sx?)(::| > )/, "").replace(/[0-9a-f]+/gi, (part) => (/\d/.test(part) ? "#" : part));

/**
 * Says which of the reference's tests no longer run, if any.
 * With `onlyAmong`, tests that are not in that report too are free to go.
 */
export function missingTests(
  report: TestReport | undefined,
  reference: TestReport | undefined,
  onlyAmong?: TestReport,
): string | undefined {
  if (!reference || executed(reference) === 0) return undefined;
  if (!report || executed(report) === 0)
    return `The suite used to report ${count(executed(reference), "test")}, and now reports none.`;
  const required = onlyAmong
    ? without(reference.passedNames, without(reference.passedNames, onlyAmong.passedNames))
    : reference.passedNames;
  if (reference.passedNames.length > 0 && report.passedNames.length === report.passed) {
    const ran = [...report.passedNames, ...report.failedNames];
    const lost = without(without(required, ran), without(ran, required), steadyName);
    return lost.length > 0 ? `These tests no longer run: ${list(lost)}.` : undefined;
  }
  const least = Math.min(executed(reference), executed(onlyAmong ?? reference));
  return executed(report) < least
    ? `The suite ran ${count(executed(report), "test")}, where it used to run ${least}.`
    : undefined;
}
