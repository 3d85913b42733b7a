import { causeOf } from "../causes.ts";
import type { ProbeRecord, Report } from "../report.ts";

/** The objects in lines of JSON. Other lines are dropped, such as the last of a process that was killed. */
export function jsonLines<T>(text: string): T[] {
  return text.split("\n").flatMap((line) => {
    try {
      return line.startsWith("{") ? [JSON.parse(line) as T] : [];
    } catch {
      return [];
    }
  });
}

/** What the probes for Node and Python write. */
export function readRecords(text: string): Report {
  const report: Report = { tests: [] };
  for (const { test, ...facts } of jsonLines<ProbeRecord>(text)) {
    Object.assign(report, facts);
    if (!test) continue;
    const { error, cause, ...rest } = test;
    report.tests.push(rest.status === "failed" ? { ...rest, cause: cause ?? causeOf(error ?? "", "error") } : rest);
  }
  return report;
}
