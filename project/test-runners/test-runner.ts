import type { Report } from "../test-results/report.ts";

/**
 * How one test runner is made to name its tests. All scripts are bash, in which `$collector` is the folder that
 * `test-results/collector.ts` describes.
 */
export interface TestRunner {
  name: string;
  /** Globs of its own settings files, beside those that its ecosystem lists. */
  settings?: string[];
  /**
   * By program, what runs in its place. Unless it exits, `$real` is then started with `"$@"`. It may call:
   * - `keeps_going`;
   * - `without <pattern> <words>`, which leaves the words that do not match in `args`;
   * - `report <runner>`, which creates the report `$out`, and names a file `$xml` for the runner to write;
   * - `copying <file> <command>`, which also adds the command's output to the file;
   * - `finish <status> <pattern of a named failure>`, which adds `$xml` to the report and exits.
   */
  shims?: Record<string, string>;
  /** Runs in the command's own shell. */
  environment?: string;
  /**
   * These run at the root of the checkout around every command, so they must be quick. Paths that `after`
   * pipes to `xml <runner>` become reports.
   */
  before?: string;
  after?: string;
  /** Reads one report. Without it, the report is a probe's. */
  read?: (text: string) => Report | Promise<Report>;
  /** The words that run only `files`, in the runner's folder. `argv` is from its report. */
  forFiles?: (files: string[], argv: string[]) => string[];
  /** Its test files, if its results do not name them. */
  unnamedFiles?: RegExp;
  /** It runs each file in a process or a context of its own. */
  isIsolated?: boolean;
}
