import { joinNames } from "../../../test-results/report.ts";
import { addFlags, hasArgument, moduleOf, type Probe, rerunArgv } from "../probe.ts";
import { begin, keepsGoing, leaveEnvironment } from "../reporting.ts";

interface Suite {
  type?: string;
  parent?: Suite;
  location?: { file: string };
}

interface Test extends Suite {
  expectedStatus: string;
  results: { error?: { message?: string } }[];
  /** The root, the project, the file, and then the titles. */
  titlePath(): string[];
  outcome(): string;
}

const fileOf = ({ type, parent, location }: Suite): string | undefined =>
  (type !== "file" && parent && fileOf(parent)) || location?.file;

function start(): void {
  if (process.argv[2] !== "test" || hasArgument(/^(--help|-h|--list)$/)) return;
  const write = begin("playwright", rerunArgv(/^(-c|--config|--project)$/));
  class Reporter {
    tests: Test[] = [];
    hasError = false;
    printsToStdio = (): boolean => false;
    onBegin(_config: unknown, root: { allTests(): Test[] }): void {
      delete process.env.PW_TEST_REPORTER;
      this.tests = root.allTests();
    }
    onError({ message = "", location }: { message?: string; location?: { file: string } }): void {
      if (/No tests found/.test(message)) return;
      // An error outside the tests, such as a file that does not load, stops the whole run.
      this.hasError = true;
      if (/Testing stopped early/.test(message)) return;
      write({ test: { file: location?.file, name: "", status: "failed", error: message } });
    }
    onEnd({ status }: { status: string }): void {
      for (const test of this.tests) {
        const [, project, , ...titles] = test.titlePath();
        const isRun = test.expectedStatus === "passed" && test.outcome() !== "skipped";
        const status = test.outcome() === "unexpected" ? "failed" : isRun ? "passed" : "skipped";
        const error = test.results[test.results.length - 1]?.error?.message?.slice(0, 2000);
        write({ test: { file: fileOf(test), name: joinNames(project, ...titles), status, error } });
      }
      write({ isCut: this.hasError || status === "interrupted" || status === "timedout" });
    }
  }
  // Unlike the flag, this adds to the project's own reporters.
  process.env.PW_TEST_REPORTER = moduleOf(Reporter, "cjs");
  if (keepsGoing()) addFlags(["--max-failures=0"], /^(-x|--max-failures)(=|$)/);
  write({ isCut: true });
  leaveEnvironment();
}

export const playwright: Probe = { entry: /\/(\.?bin\/playwright|playwright(\/test)?\/cli\.js)$/, start };
