import type { TestReport } from "../../../protocols/report.ts";
import { isMissingImport } from "./load-errors.ts";
import { type Emit, newTally, type Parser, qualify, toReport } from "./shared.ts";

/** Mocha's closing summary. Its tree of results cannot be told from what tests print, so that is not read. */
export function mocha(emit: Emit): Parser {
  // Emitted at its first line and filled in afterwards, since the summary has no last line.
  let report: TestReport | undefined;
  let title: string[] | undefined;

  function readSummary(line: string, current: TestReport): void {
    const total = /^ {2}(\d+) (pending|failing)$/.exec(line);
    const next = `  ${current.failedNames.length + 1}) `;
    if (total) current[total[2] === "pending" ? "skipped" : "failed"] = Number(total[1]);
    else if (current.failed === 0) report = undefined;
    else if (title) title.push(line.trim());
    else if (current.failedNames.length < current.failed && line.startsWith(next)) title = [line.slice(next.length)];
    else if (/^\S/.test(line) && current.failedNames.length === current.failed) report = undefined;
    else current.loadError ||= isMissingImport(line);
    // A title has one line per suite and ends with a colon.
    if (title && line.endsWith(":")) {
      current.failedNames.push(qualify(...title).slice(0, -1));
      title = undefined;
    }
  }

  function push(line: string): boolean {
    const passing = /^ {2}(\d+) passing \(\d+\w+\)$/.exec(line);
    if (passing) {
      [report, title] = [toReport("mocha", newTally(), { passed: Number(passing[1]) }), undefined];
      emit(report);
    } else if (line.startsWith(" Exception during run: ")) {
      emit(toReport("mocha", { ...newTally(), failedNames: ["Exception during run"], loadError: true }));
    } else if (line.startsWith("Error: No test files found")) emit(toReport("mocha", newTally()));
    else if (report) readSummary(line, report);
    return false;
  }

  return { push, unfinished: () => undefined };
}
