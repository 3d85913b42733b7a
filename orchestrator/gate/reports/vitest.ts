import type { TestReport } from "../../../protocols/report.ts";
import { isMissingImport } from "./load-errors.ts";
import { count, type Emit, newTally, type Parser, record, toReport } from "./shared.ts";

/** The default and verbose reporters of Vitest. */
export function vitest(emit: Emit): Parser {
  let tally = newTally();
  // The default reporter gives one line of counts per file, which matter only if the summary never comes.
  let files = { passed: 0, failed: 0, skipped: 0 };
  let section: "none" | "results" | "suites" | "tests" | "errors" = "none";
  let failures: string[] | undefined;
  let outsideTests = 0;
  let printing = false;

  function unfinished(): TestReport | undefined {
    if (section === "none") return undefined;
    const totals = {
      ...files,
      passed: files.passed + tally.passedNames.length,
      skipped: files.skipped + tally.skipped,
    };
    return toReport("vitest", { ...tally, failedNames: failures ?? tally.failedNames }, totals);
  }

  function finish(report: TestReport | undefined): void {
    if (report) emit(report);
    [tally, files, failures, outsideTests] = [newTally(), { passed: 0, failed: 0, skipped: 0 }, undefined, 0];
    section = "none";
  }

  function readResult(line: string): void {
    const [, mark, text = ""] = /^ ([✓×❯↓□]) (.*)$/.exec(line) ?? [];
    if (text.includes(" > ")) {
      const name = text.replace(/(?: \d+ms| \((?:retry|repeat) x\d+\)| \d+ MB heap used){1,4}$/, "");
      record(tally, mark === "✓" ? "passed" : mark === "×" ? "failed" : "skipped", name);
    } else if (/ \(\d+ tests?[ )]/.test(text)) {
      const counts = text.slice(text.lastIndexOf("("));
      files.passed += count(counts, "test", "tests") - count(counts, "failed", "skipped", "todo");
      files.failed += count(counts, "failed");
      files.skipped += count(counts, "skipped", "todo");
    }
  }

  function addFailure(name: string): void {
    failures ??= [];
    failures.push(name);
    if (section !== "tests") outsideTests++;
  }

  function push(line: string): boolean {
    const heading = /^⎯+ (Failed Suites|Failed Tests|Unhandled Errors) /.exec(line)?.[1];
    if (printing) printing = line !== "";
    else if (/^std(?:out|err) \| /.test(line)) printing = section !== "none";
    else if (/^ RUN {2}v\d/.test(line)) {
      finish(unfinished());
      section = "results";
    } else if (/^ {6}Tests {2}(?:no tests|\d.*\(\d+\))$/.test(line)) {
      const failed = count(line, "failed") + outsideTests;
      const totals = { passed: count(line, "passed"), failed, skipped: count(line, "skipped", "todo", "expected") };
      finish(toReport("vitest", { ...tally, failedNames: failures ?? tally.failedNames }, totals));
    } else if (heading) {
      section = heading === "Failed Suites" ? "suites" : heading === "Failed Tests" ? "tests" : "errors";
      if (section === "errors") addFailure("Unhandled errors");
    } else if (section === "results") {
      if (line.startsWith("No test files found")) finish(unfinished());
      else readResult(line);
    } else if (section !== "none" && line.startsWith(" FAIL  ")) {
      const wholeFile = section === "suites" && line.endsWith(" ]");
      addFailure(line.slice(7, wholeFile ? line.lastIndexOf(" [ ") : undefined));
      tally.loadError ||= wholeFile;
    } else if (section !== "none") tally.loadError ||= /^\w*Error/.test(line) && isMissingImport(line);
    return printing || (section !== "none" && section !== "results");
  }

  return { push, unfinished };
}
