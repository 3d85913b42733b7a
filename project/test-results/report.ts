import type { TestResult } from "../../protocols/test-results.ts";

/** Here `file` is absolute, or relative to the runner's folder. */
export type Case = Omit<TestResult, "runner">;

/** What one process of one runner said. */
export interface Report {
  tests: Case[];
  isCut?: boolean;
  /** Its files shared one context, though the runner usually keeps them apart. */
  isShared?: boolean;
  /** The words that start the runner again in the same way, without any files. */
  argv?: string[];
}

/** One line that a probe writes: a test, or facts that replace those given before. */
export interface ProbeRecord extends Omit<Report, "tests"> {
  test?: Case & {
    /** The error's type and message, from which the cause is told. */
    error?: string;
  };
}

export const joinNames = (...names: readonly (string | undefined)[]): string => names.filter(Boolean).join(" > ");

/** For runners that list a test beside its subtests. It counts only for a failure that none of them accounts for. */
export function withoutParents(tests: readonly Case[]): Case[] {
  const hasFailedChild = new Map<string, boolean>();
  for (const { file, name, status } of tests)
    for (const { index } of name.matchAll(/ > /g)) {
      const parent = `${file}\0${name.slice(0, index)}`;
      hasFailedChild.set(parent, hasFailedChild.get(parent) || status === "failed");
    }
  return tests.filter(({ file, name, status }) => {
    const isExplained = hasFailedChild.get(`${file}\0${name}`);
    return isExplained === undefined || (status === "failed" && !isExplained);
  });
}
