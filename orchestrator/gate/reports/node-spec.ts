import type { TestReport } from "../../../protocols/report.ts";
import { isMissingImport } from "./load-errors.ts";
import { type Emit, newTally, type Parser, qualify, record, scriptName, toReport } from "./shared.ts";

// The optional start is text that a test printed without a line break.
const RESULT = /^(?:[^▶✔✖⚠﹣]*[^ ▶✔✖⚠﹣])?((?: {2})*)([▶✔✖⚠﹣]) (.*?)( \([\d.]+ms\)(?: # (.*))?| # (SKIP|TODO))?$/;

/** The spec reporter of node:test. */
export function nodeSpec(emit: Emit): Parser {
  let tally = newTally();
  let parents: { name: string; failures: number }[] = [];
  let failedLines = new Set<string>();
  let emptyFiles = 0;
  let started = false;
  let totals: Record<string, number> = {};
  // Failures are listed again after the summary, and newer versions give their errors only there.
  let ended: { report: TestReport; failedLines: Set<string> } | undefined;

  function finish(): void {
    // An empty suite looks like a passing test, so the summary sets the upper limit.
    const passed = Math.max(0, Math.min(tally.passedNames.length, (totals.pass ?? 0) - emptyFiles));
    // The summary counts failed parents too, so it only helps when no failure was seen.
    const failed = tally.failedNames.length || (totals.fail ?? 0) + (totals.cancelled ?? 0);
    ended = { report: toReport("node:test", tally, { passed, failed }), failedLines };
    emit(ended.report);
    [tally, parents, failedLines, emptyFiles, started, totals] = [newTally(), [], new Set(), 0, false, {}];
  }

  function readResult([line, indent = "", mark, title = "", suffix, note, bareNote]: RegExpExecArray): void {
    const depth = indent.length / 2;
    if (depth > parents.length || ended?.failedLines.has(line.trimStart())) return;
    // Other tools use these marks too, but without such precise durations. Only cancelled tests lack one.
    if (!suffix && mark !== "▶" && !(mark === "✖" && started)) return;
    const closed = parents[depth]?.name === title ? parents[depth] : undefined;
    parents.length = depth;
    ended = undefined;
    if (mark === "▶" && !suffix) {
      parents.push({ name: title, failures: tally.failedNames.length });
      return;
    }
    started ||= /^ \(\d+\.\d{3}/.test(suffix ?? "");
    if (mark === "✖" || mark === "⚠") failedLines.add(line.trimStart());
    const status = note || bareNote || mark === "﹣" ? "skipped" : mark === "✖" ? "failed" : "passed";
    const file = depth === 0 && !closed ? scriptName(title) : undefined;
    if (closed && (status !== "failed" || tally.failedNames.length > closed.failures)) return;
    if (file && status === "passed") emptyFiles++;
    else record(tally, status, file ?? qualify(...parents.map((parent) => parent.name), title));
    tally.loadError ||= file !== undefined && status === "failed";
  }

  function push(line: string): boolean {
    const result = RESULT.exec(line);
    const total = /^ℹ (tests|pass|fail|cancelled|duration_ms) ([\d.]+)$/.exec(line);
    if (result) readResult(result);
    else if (total?.[1] === "duration_ms" && "tests" in totals) finish();
    else if (total?.[1]) totals[total[1]] = Number(total[2]);
    else if (!line.startsWith(" ") && line !== "" && !line.startsWith("test at ")) ended = undefined;
    else if (ended?.report.failed && isMissingImport(line)) ended.report.loadError = true;
    return false;
  }

  return { push, unfinished: () => (started ? toReport("node:test", tally) : undefined) };
}
