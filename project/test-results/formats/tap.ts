import { causeOf } from "../causes.ts";
import { type Case, joinNames, type Report } from "../report.ts";

interface Point {
  indent: number;
  name: string;
  status: Case["status"];
  /** The YAML and the comments that follow it. */
  detail: string;
  isSuite: boolean;
  children: Point[];
}

const POINT = /^( *)(not )?ok(?: +(\d+))?(?: +-)?(?: +(.*))?$/;
const MAX_DETAIL = 4000;

/** The results as a tree, and whether they fall short of, or go beyond, what was planned. */
export function parseTap(text: string): { points: Point[]; isCut: boolean } {
  const points: Point[] = [];
  const braced: Point[] = [];
  let [planned, counted, hasPlan, isBailed] = [0, 0, false, false];
  let last: Point | undefined;
  let yamlEnd: string | undefined;
  for (const line of text.split(/\r?\n/)) {
    const [, space, not, ordinal, rest = ""] = (yamlEnd === undefined && POINT.exec(line)) || [];
    if (space !== undefined) {
      const indent = space.length;
      const [title = "", directive = ""] = rest.split(/(?:^| )# *(?=skip|todo|time=)/i, 2);
      const siblings = braced.at(-1)?.children ?? points;
      // Children come before their parent, unless the parent opens a brace.
      const children = siblings.splice(siblings.findLastIndex((point) => point.indent <= indent) + 1);
      const name = title.trim().replace(/\\([#\\])/g, "$1") || `#${ordinal ?? siblings.length + 1}`;
      const status = /^(skip|todo)/i.test(directive) ? "skipped" : not ? "failed" : "passed";
      last = { indent, name, status, detail: "", isSuite: children.length > 0, children };
      siblings.push(last);
      if (directive.endsWith(" {")) braced.push(last);
      if (indent === 0) counted++;
    } else if (line === yamlEnd) yamlEnd = undefined;
    else if (last && (yamlEnd !== undefined || /^ *#/.test(line))) {
      last.isSuite ||= /^ +type: 'suite'$/.test(line);
      if (last.status === "failed" && last.detail.length < MAX_DETAIL) last.detail += `${line}\n`;
    } else if (last && /^ +---$/.test(line)) yamlEnd = line.replace("---", "...");
    else if (/^1\.\.\d+( |$)/.test(line)) [planned, hasPlan] = [planned + Number.parseInt(line.slice(3), 10), true];
    else if (/^ *Bail out!/.test(line)) isBailed = true;
    else if (line === `${" ".repeat(braced.at(-1)?.indent ?? 0)}}`) braced.pop();
  }
  return { points, isCut: isBailed || !hasPlan || planned !== counted };
}

/** A parent counts only for a failure that none of its children accounts for. */
export function leavesOf(points: readonly Point[], parent?: string): Case[] {
  return points.flatMap(({ name: own, status, detail, isSuite, children }): Case[] => {
    const name = joinNames(parent, own);
    const leaves = leavesOf(children, name);
    if (status === "skipped") for (const leaf of leaves) Object.assign(leaf, { status, cause: undefined });
    if (status !== "failed") return isSuite || leaves.length > 0 ? leaves : [{ name, status }];
    if (leaves.some((leaf) => leaf.status === "failed")) return leaves;
    const isComparison = /AssertionError|^[ #]*(expected|wanted|diff):/m.test(detail);
    return [...leaves, { name, status, cause: isComparison ? "assertion" : causeOf(detail, "assertion") }];
  });
}

export function readTap(text: string): Report {
  const { points, isCut } = parseTap(text);
  return { tests: leavesOf(points), isCut };
}

/** A stream whose outermost results stand for files, as node-tap writes it. */
export function readTapOfFiles(text: string): Report {
  const { points, isCut } = parseTap(text);
  const tests = points.flatMap(({ name: file, status, detail, children }): Case[] => {
    const leaves = leavesOf(children).map((leaf) => ({ ...leaf, file }));
    const isBroken = status === "failed" && !leaves.some((leaf) => leaf.status === "failed");
    return isBroken ? [...leaves, { file, name: "", status, cause: causeOf(detail, "error") }] : leaves;
  });
  return { tests, isCut };
}
