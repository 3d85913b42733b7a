import type { TestReport } from "../../../protocols/report.ts";

/** Reads one runner's output. Every parser sees every line, so it must ignore what is not its own. */
export interface Parser {
  /** Returns true while the lines that follow are quoted text, which other parsers must not see. */
  push(line: string): boolean;
  /** What a run that has not reached its summary has reported so far. */
  unfinished(): TestReport | undefined;
}

/** Receives the report of each run as it ends. */
export type Emit = (report: TestReport) => void;

/** The results that were seen one by one during a run. */
export type Tally = Pick<TestReport, "passedNames" | "failedNames" | "skipped" | "loadError">;
export type Status = "passed" | "failed" | "skipped";

export function newTally(): Tally {
  return { passedNames: [], failedNames: [], skipped: 0, loadError: false };
}

export function record(tally: Tally, status: Status, name: string): void {
  if (status === "skipped") tally.skipped++;
  else (status === "passed" ? tally.passedNames : tally.failedNames).push(name);
}

/** The runner's own totals win, and passed names that do not add up to them are dropped. */
export function toReport(runner: string, tally: Tally, totals: Partial<Record<Status, number>> = {}): TestReport {
  const passed = totals.passed ?? tally.passedNames.length;
  const failed = Math.max(totals.failed ?? 0, tally.failedNames.length);
  return {
    runners: [runner],
    passed,
    failed,
    skipped: totals.skipped ?? tally.skipped,
    passedNames: passed === tally.passedNames.length ? tally.passedNames : [],
    failedNames: tally.failedNames,
    loadError: tally.loadError && failed > 0,
  };
}

/** Adds reports up. Names may repeat, since two tests can share one. */
export function mergeReports(reports: TestReport[]): TestReport | undefined {
  if (reports.length === 0) return undefined;
  const sum = (status: Status): number => reports.reduce((total, report) => total + report[status], 0);
  const allNamed = reports.every((report) => report.passedNames.length === report.passed);
  return {
    runners: [...new Set(reports.flatMap((report) => report.runners))],
    passed: sum("passed"),
    failed: sum("failed"),
    skipped: sum("skipped"),
    passedNames: allNamed ? reports.flatMap((report) => report.passedNames) : [],
    failedNames: reports.flatMap((report) => report.failedNames),
    loadError: reports.some((report) => report.loadError),
  };
}

/** Sums the numbers before the given words in a summary such as `1 failed, 2 passed`. */
export function count(summary: string, ...words: string[]): number {
  let total = 0;
  for (const [, number, word = ""] of summary.matchAll(/\b(\d+) (\w+)/g)) {
    if (words.includes(word)) total += Number(number);
  }
  return total;
}

export function qualify(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(" > ");
}

const ABSOLUTE = /^(?:\/|[A-Z]:\\)/;

/** node:test reports a file that ran no tests, or crashed, as one test named by its path. */
export function scriptName(name: string): string | undefined {
  if (!/\.[cm]?[jt]sx?$/.test(name)) return undefined;
  // The checkout's root is unknown here, so only the last part of an absolute path is stable.
  if (ABSOLUTE.test(name)) return name.split(/[\\/]/).at(-1);
  return !name.includes(" ") || /^[^ /]+\//.test(name) ? name : undefined;
}
