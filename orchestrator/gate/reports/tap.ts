import type { TestReport } from "../../../protocols/report.ts";
import { isMissingImport } from "./load-errors.ts";
import { type Emit, newTally, type Parser, qualify, record, type Status, scriptName, toReport } from "./shared.ts";

interface Point {
  indent: number;
  name: string;
  status: Status;
  suite: boolean;
  children: Point[];
}

/** TAP from any producer, including node:test. */
export function tap(emit: Emit): Parser {
  let points: Point[] = [];
  let open: Point[] = [];
  let announced = new Map<number, string>();
  let recognised = false;
  let planned = -1;
  let last = 0;
  let node = false;
  let missingImport = false;
  let previous: Point | undefined;
  let yaml: { end: string; point: Point } | undefined;

  function unfinished(): TestReport | undefined {
    if (!recognised) return undefined;
    const tally = { ...newTally(), loadError: missingImport };
    const visit = (point: Point, parent?: string): void => {
      const file = node && point.indent === 0 && !point.suite ? scriptName(point.name) : undefined;
      const name = file ?? qualify(parent, point.name);
      const failures = tally.failedNames.length;
      for (const child of point.children) visit(child, name);
      if (!file && !point.suite) record(tally, point.status, name);
      else if (point.status === "failed" && tally.failedNames.length === failures) {
        record(tally, "failed", name);
        tally.loadError ||= file !== undefined;
      }
    };
    for (const point of points) visit(point);
    return toReport(node ? "node:test" : "tap", tally);
  }

  function finish(): void {
    const report = unfinished();
    if (report) emit(report);
    [points, open, announced, planned, last] = [[], [], new Map(), -1, 0];
    recognised = node = missingImport = false;
  }

  function add(indent: number, ok: boolean, ordinal: string, text: string): Point | undefined {
    const [title = "", directive = ""] = text.split(/(?:^| )# (?=skip|todo|time=)/i, 2);
    // node:test announces every result, so any other one was printed by a test.
    if (node && announced.get(indent) !== title) return undefined;
    // Without a header, only the numbering shows where a run starts.
    const restarts = announced.size === 0 && indent === 0 && ordinal === "1";
    if ((restarts && last > 0) || (!node && planned > 0 && last === planned && open.length === 0)) finish();
    if (indent === 0) last = ordinal ? Number(ordinal) : last + 1;
    const status = /^(?:skip|todo)/i.test(directive) ? "skipped" : ok ? "passed" : "failed";
    const siblings = open.at(-1)?.children ?? points;
    // Children come before their parent, unless the parent opens a brace.
    const children = siblings.splice(siblings.findLastIndex((point) => point.indent <= indent) + 1);
    const point: Point = { indent, name: title.replace(/\\([#\\])/g, "$1"), status, suite: false, children };
    const braces = directive.endsWith(" {");
    point.suite = braces || children.length > 0;
    siblings.push(point);
    if (braces) open.push(point);
    return point;
  }

  function push(line: string): boolean {
    if (yaml) {
      const { end, point } = yaml;
      if (line === end) yaml = undefined;
      else if (line === `${end.slice(0, -3)}type: 'suite'`) point.suite = true;
      else if (!node && announced.size > 0 && line.startsWith(`${end.slice(0, -3)}duration_ms: `)) {
        // This is node:test's first result, so anything before it was printed by a test.
        [node, points, point.children, point.suite] = [true, [point], [], false];
      } else if (point.status === "failed") missingImport ||= isMissingImport(line);
      return yaml !== undefined;
    }
    if (previous && /^ +---$/.test(line)) {
      yaml = { end: line.replace("---", "..."), point: previous };
      previous = undefined;
      return true;
    }
    const result = /^( *)(not )?ok(?: (\d+)|(?= - ))(?: -)?(?: (.*))?$/.exec(line);
    previous = result ? add(result[1]?.length ?? 0, !result[2], result[3] ?? "", result[4] ?? "") : undefined;
    if (result) return false;

    // Not anchored: a test may have printed text without a line break.
    const subtest = line.indexOf("# Subtest: ");
    if (subtest >= 0) {
      recognised = true;
      announced.set(subtest - line.slice(0, subtest).trimEnd().length, line.slice(subtest + 11));
    } else if (recognised && /^# suites \d+$/.test(line)) {
      node = true;
      finish();
    } else if (/^(?:[^#\s].*)?TAP version \d+$/.test(line)) {
      finish();
      recognised = true;
    } else if (/^1\.\.\d+(?: #|$)/.test(line)) {
      planned = Number.parseInt(line.slice(3), 10);
      // Lines that only looked like results do not add up to the plan.
      if (!recognised && planned !== last) points = [];
      recognised = true;
      // A plan ends the run unless it comes first. node:test prints extra ones, and ends with its totals.
      if (!node && points.length > 0) finish();
    } else if (recognised && line.startsWith("Bail out!")) {
      points.push({ indent: 0, name: "Bail out!", status: "failed", suite: false, children: [] });
    } else if (line.endsWith("}") && line.length - 1 === open.at(-1)?.indent) open.pop();
    return false;
  }

  return { push, unfinished };
}
