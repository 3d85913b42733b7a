/** What a test runner said about one run of a command. */
export interface TestReport {
  /** The runners that were recognised, such as `node:test` or `pytest`. */
  runners: string[];
  passed: number;
  failed: number;
  skipped: number;
  /** Names of the tests that passed. Empty when the runner does not print them all. */
  passedNames: string[];
  /** Names of the tests, files or packages that failed. */
  failedNames: string[];
  /** Some test code could not be loaded or compiled, so its tests never ran. */
  loadError: boolean;
}
