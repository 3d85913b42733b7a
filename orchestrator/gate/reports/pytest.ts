import type { TestReport } from "../../../protocols/report.ts";
import { isMissingImport } from "./load-errors.ts";
import { count, type Emit, newTally, type Parser, record, type Tally, toReport } from "./shared.ts";

const TOTAL = String.raw`\d+ (?:subtests )?(?:x?passed|x?failed|skipped|deselected|errors?|warnings?|rerun)`;
const SUMMARY = new RegExp(String.raw`^(?:=+ )?(?:no tests ran|${TOTAL}(?:, \d+ [a-z ]+)*) in [\d.]+s(?: \(|$| =)`);

/** Cuts the message off `id - message`, where a parameter in the id may hold the same separator. */
function testId(text: string): string {
  const dash = text.indexOf(" - ");
  if (dash < 0) return text;
  if (!/::[^[]+\[/.test(text.slice(0, dash))) return text.slice(0, dash);
  return text.slice(0, text.indexOf("] - ") + 1) || text;
}

/** pytest at any verbosity. */
export function pytest(emit: Emit): Parser {
  // Which of these hold names depends on the options: -v, -r and --tb.
  let [progress, listed, headings]: [Tally, Tally, Tally] = [newTally(), newTally(), newTally()];
  let section: "none" | "progress" | "details" | "list" = "none";
  let hasHeader = false;
  let inFailures = false;
  let loadError = false;

  function report(summary?: string): TestReport {
    const failures = [listed, progress, headings].find((tally) => tally.failedNames.length > 0)?.failedNames ?? [];
    const passes = listed.passedNames.length > 0 ? listed.passedNames : progress.passedNames;
    // pytest counts a test again for each failed subtest, and as passed too when its teardown fails.
    const failed = new Set(failures);
    const passedNames = passes.filter((name) => !failed.has(name));
    const tally = { passedNames, failedNames: [...failed], skipped: progress.skipped, loadError };
    if (summary === undefined) return toReport("pytest", tally);
    return toReport("pytest", tally, {
      passed: Math.max(0, count(summary, "passed") - (passes.length - passedNames.length)),
      failed: count(summary, "failed", "error", "errors") - (failures.length - failed.size),
      skipped: count(summary, "skipped", "xfailed", "xpassed"),
    });
  }

  function finish(summary?: string): void {
    if (section !== "none" || summary) emit(report(summary));
    [progress, listed, headings, section] = [newTally(), newTally(), newTally(), "none"];
    hasHeader = loadError = false;
  }

  function isSummary(line: string): boolean {
    if (!SUMMARY.test(line)) return false;
    // Only -q leaves the summary bare, and after the details of a failure it has to count one.
    if (line.startsWith("=")) return true;
    return !hasHeader && (headings.failedNames.length === 0 || count(line, "failed", "error", "errors") > 0);
  }

  function push(line: string): boolean {
    const title = /^=+ ([\w ]+) =+$/.exec(line)?.[1];
    if (isSummary(line)) finish(line);
    else if (title === "test session starts") {
      finish();
      [section, hasHeader] = ["progress", true];
    } else if (title === "short test summary info") section = "list";
    else if (title === "FAILURES" || title === "ERRORS" || title === "PASSES") {
      // Other tools print such banners too, so a quiet run is recognised by the first heading under one.
      inFailures = title !== "PASSES";
      if (section !== "none") section = "details";
      return section === "details";
    } else if (section === "list") {
      const [, word, text = ""] = /^(PASSED|FAILED|ERROR|SUBFAILED)(?:[[(].*?[)\]])? (.+)$/.exec(line) ?? [];
      if (word) record(listed, word === "PASSED" ? "passed" : "failed", testId(text));
      loadError ||= word === "ERROR" && !testId(text).includes("::");
      loadError ||= word !== undefined && word !== "PASSED" && isMissingImport(text);
    } else if (inFailures && /^_+ [^_ ].* _+$/.test(line)) {
      section = "details";
      record(headings, "failed", line.slice(line.indexOf(" ") + 1, line.lastIndexOf(" ")));
      loadError ||= line.includes(" ERROR collecting ");
    } else if (section === "details") loadError ||= line.startsWith("E ") && isMissingImport(line);
    else if (section === "progress") {
      const [, name = "", word] = /^([^\s:]+::.+?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b/.exec(line) ?? [];
      const status = word === "PASSED" ? "passed" : word === "FAILED" || word === "ERROR" ? "failed" : "skipped";
      if (word) record(progress, status, name);
    }
    inFailures &&= section === "details";
    return section === "details";
  }

  return { push, unfinished: () => (section === "none" ? undefined : report()) };
}
