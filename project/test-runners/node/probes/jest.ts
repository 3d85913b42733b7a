import { joinNames } from "../../../test-results/report.ts";
import { addFlags, hasArgument, moduleOf, type Probe, rerunArgv } from "../probe.ts";
import { begin, keepsGoing, leaveEnvironment, safely, type Write } from "../reporting.ts";

interface FileResult {
  testFilePath: string;
  testExecError?: unknown;
  failureMessage?: string;
  testResults: { ancestorTitles: string[]; title: string; status: string; failureMessages: string[] }[];
}

function reportFile(
  write: Write,
  { testFilePath: file, testExecError, failureMessage, testResults }: FileResult,
): void {
  for (const { ancestorTitles, title, status, failureMessages } of testResults) {
    const name = joinNames(...ancestorTitles, title);
    const error = failureMessages[0]?.slice(0, 2000);
    write({ test: { file, name, error, status: status === "passed" || status === "failed" ? status : "skipped" } });
  }
  if (testExecError) write({ test: { file, name: "", status: "failed", error: failureMessage?.slice(0, 2000) } });
}

function start(): void {
  if (hasArgument(/^--(help|version|init|listTests|showConfig|clearCache)$/)) return;
  const write = begin("jest", rerunArgv(/^(-c|--config|--rootDir|--env)$/));
  class Reporter {
    files = 0;
    onRunStart(): void {
      restore();
      write({ isCut: true });
    }
    onTestResult(_test: unknown, result: FileResult): void {
      this.files++;
      safely(() => reportFile(write, result));
    }
    onRunComplete(_contexts: unknown, { numTotalTestSuites }: { numTotalTestSuites: number }): void {
      write({ isCut: this.files < numTotalTestSuites });
    }
  }
  const usual = hasArgument(/^--reporters(=|$)/) ? [] : ["--reporters=default"];
  const flags = [...usual, `--reporters=${moduleOf(Reporter, "cjs")}`];
  const restore = keepsGoing() ? addFlags([...flags, "--bail=0"], /^(-b|--bail)(=|$)/) : addFlags(flags);
  leaveEnvironment();
}

export const jest: Probe = {
  entry: /\/(\.?bin\/jest|jest(-cli)?\/bin\/jest\.js|react-scripts\/scripts\/test\.js)$/,
  start,
};
