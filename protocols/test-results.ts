export interface TestResult {
  /** Such as `vitest` or `go test`. */
  runner: string;
  /** Its file, relative to the root of the checkout, where the runner says. */
  file?: string;
  /** Otherwise the nearest thing that the runner does give: a package, a class or a module. */
  group?: string;
  /** With the suites around it, joined by ` > `. Empty for a file or group that failed as a whole. */
  name: string;
  status: "passed" | "failed" | "skipped";
  /** Why it failed, where the runner says. `missing` is code that does not exist, load or compile. */
  cause?: "assertion" | "missing" | "error";
}

/** One start of a runner, with what it takes to run some of its files again. */
export interface Launch {
  runner: string;
  /** Where it ran, relative to the root of the checkout. */
  folder: string;
  argv: string[];
  files: string[];
}

/** What the runners in one command said. */
export interface TestResults {
  runners: string[];
  /** Two tests can share a name. */
  tests: TestResult[];
  /** A runner stopped before it had come to all of its tests. */
  isCut?: boolean;
  /** Each test file ran in a process or a context of its own, so none could patch another's objects. */
  isIsolated?: boolean;
  launches?: Launch[];
}
