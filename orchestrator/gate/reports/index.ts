import { stripVTControlCharacters } from "node:util";
import type { TestReport } from "../../../protocols/report.ts";
import { cargo } from "./cargo.ts";
import { go } from "./go.ts";
import { jest } from "./jest.ts";
import { mocha } from "./mocha.ts";
import { nodeSpec } from "./node-spec.ts";
import { pytest } from "./pytest.ts";
import { mergeReports, type Parser, qualify } from "./shared.ts";
import { tap } from "./tap.ts";
import { unittest } from "./unittest.ts";
import { vitest } from "./vitest.ts";

export { readJUnit } from "./junit.ts";
export { looksLikeLoadError } from "./load-errors.ts";
export { mergeReports };

/** Makes runners name every test. Both hold lists of options, so add them to any value that is already set. */
export const REPORT_ENV: Record<string, string> = { GOFLAGS: "-v", PYTEST_ADDOPTS: "-rfEp" };

export interface ReportReader {
  push(line: string): void;
  /** Undefined when no runner was recognised. */
  result(): TestReport | undefined;
}

const MAX_LINE = 4000;
/** `pnpm -r test` interleaves its packages' output, with a prefix on every line. */
const WORKSPACE = /^([\w@./-]+) test(?::[\w-]+)*:(?: |$)/;

function createStream(workspace: string): ReportReader {
  const finished: TestReport[] = [];
  const parsers = [tap, nodeSpec, vitest, jest, mocha, pytest, unittest, go, cargo].map((create) =>
    create((report) => finished.push(report)),
  );
  let quoting: Parser | undefined;
  return {
    push(line: string): void {
      if (!quoting) quoting = parsers.find((parser) => parser.push(line));
      else if (!quoting.push(line)) quoting = undefined;
    },
    result(): TestReport | undefined {
      const report = mergeReports([...finished, ...parsers.flatMap((parser) => parser.unfinished() ?? [])]);
      const named = (names: string[]): string[] => names.map((name) => qualify(workspace, name));
      return report && { ...report, passedNames: named(report.passedNames), failedNames: named(report.failedNames) };
    },
  };
}

/** Reads a command's merged output line by line, and adds up every test run in it. */
export function createReportReader(): ReportReader {
  const streams = new Map<string, ReportReader>();
  return {
    push(raw: string): void {
      // Verdicts sit at either end of a line, so dropping the middle of a huge one bounds the cost safely.
      const short = raw.length > MAX_LINE ? raw.slice(0, MAX_LINE / 2) + raw.slice(-MAX_LINE / 2) : raw;
      const line = stripVTControlCharacters(short).trimEnd();
      const [prefix = "", workspace = ""] = WORKSPACE.exec(line) ?? [];
      const stream = streams.get(workspace) ?? createStream(workspace);
      streams.set(workspace, stream);
      stream.push(line.slice(prefix.length));
    },
    result: () => mergeReports([...streams.values()].flatMap((stream) => stream.result() ?? [])),
  };
}
