import type { TestReport } from "../../../protocols/report.ts";
import { isMissingImport } from "./load-errors.ts";
import { count, type Emit, newTally, type Parser, qualify, record, toReport } from "./shared.ts";

/** The default and verbose reporters of Jest. */
export function jest(emit: Emit): Parser {
  let tally = newTally();
  // Sets, because a failure is printed once per error and again in the closing recap.
  let failedTests = new Set<string>();
  let failedFiles = new Set<string>();
  let file = "";
  let fileFailed = false;
  let inFailure = false;
  let suites: string[] | undefined;
  // Many scripts print `PASS file`, so that alone does not show that this is Jest.
  let started = false;

  function report(summary?: string): TestReport {
    const named = { ...tally, failedNames: [...failedFiles, ...failedTests] };
    if (summary === undefined) return toReport("jest", named);
    return toReport("jest", named, {
      passed: count(summary, "passed"),
      failed: count(summary, "failed") + failedFiles.size,
      skipped: count(summary, "skipped", "todo"),
    });
  }

  function readTree(line: string, path: string[]): void {
    const [, indent = "", mark, title = ""] = /^((?: {2})+)(?:([✓✕○✎√×]) )?(.*)$/.exec(line) ?? [];
    path.length = indent.length / 2 - 1;
    const name = qualify(file, ...path, title.replace(/ \([\d.]+ m?s\)$/, ""));
    if (!mark) path.push(title);
    else if ("✕×".includes(mark)) failedTests.add(name);
    else record(tally, "✓√".includes(mark) ? "passed" : "skipped", name);
    started ||= mark !== undefined;
  }

  function push(line: string): boolean {
    const header = /^ ?(PASS|FAIL) {1,2}(\S.*?\.\w+)(?: \([^()]+\))?$/.exec(line);
    if (header) [file, fileFailed, inFailure, suites] = [header[2] ?? "", header[1] === "FAIL", false, []];
    else if (/^Tests: +(?:\d+ \w+, )*\d+ total$|^No tests found(?:, exiting| related)/.test(line)) {
      emit(report(line));
      [tally, failedTests, failedFiles, suites] = [newTally(), new Set(), new Set(), undefined];
      started = fileFailed = inFailure = false;
    } else if (line.startsWith("  ● ")) {
      const title = line.slice(4);
      suites = undefined;
      started ||= fileFailed || title.startsWith(" process.exit called");
      inFailure = fileFailed && title !== "Console" && !title.startsWith(" ");
      if (inFailure && title === "Test suite failed to run") {
        failedFiles.add(file);
        tally.loadError = true;
      } else if (inFailure) failedTests.add(qualify(file, title.replaceAll(" › ", " > ")));
    } else if (suites && line.startsWith("  ")) readTree(line, suites);
    else {
      // The tree of results follows a file's header directly; what comes later is errors and logs.
      suites = undefined;
      tally.loadError ||= inFailure && /^ {4}\w/.test(line) && isMissingImport(line);
    }
    return false;
  }

  return { push, unfinished: () => (started ? report() : undefined) };
}
