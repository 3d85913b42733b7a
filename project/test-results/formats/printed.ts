import { stripVTControlCharacters } from "node:util";
import type { Report } from "../report.ts";
import { readJUnit } from "./junit.ts";
import { readTap } from "./tap.ts";

// Task runners put the same words, such as `web:test: `, before each line of one task.
const TAP_MARK = /^((?!#|ok |not ok )\S.{0,200}?: )?(?:TAP version \d+|1\.\.\d+(?: +#.*)?)$/;
const MAX_PREFIX = 204;

function tapStreams(lines: readonly string[]): Map<string, string[]> {
  const streams = new Map<string, string[]>();
  for (const line of lines) {
    const mark = TAP_MARK.exec(line);
    if (mark) streams.set(mark[1] ?? "", []);
  }
  for (const line of streams.size > 0 ? lines : []) {
    const head = line.slice(0, MAX_PREFIX);
    let end = head.indexOf(": ") + 2;
    while (end > 1 && !streams.has(head.slice(0, end))) end = head.indexOf(": ", end) + 2;
    if (end === 1) end = 0;
    streams.get(head.slice(0, end))?.push(line.slice(end));
  }
  return streams;
}

/** TAP or JUnit XML among a command's output, by the name of the format. */
export async function readPrinted(output: string): Promise<[runner: string, report: Report][]> {
  const text = stripVTControlCharacters(output);
  const tap = [...tapStreams(text.split(/\r?\n/))].flatMap(([prefix, lines]): [string, Report][] => {
    const { tests, isCut } = readTap(lines.join("\n"));
    // Such as `range: 1..5`, which only looked like a plan.
    if (prefix && tests.length === 0) return [];
    return [["tap", { isCut, tests: tests.map((test) => ({ ...test, group: prefix.slice(0, -2) || undefined })) }]];
  });
  const [start, end] = [text.indexOf("<testsuite"), text.lastIndexOf("</testsuite")];
  if (tap.length > 0 || start < 0 || end < start) return tap;
  // The wrapper makes one document of several.
  const xml = text.slice(start, text.indexOf(">", end) + 1).replace(/<\?xml[^>]{0,200}>/g, "");
  const report = await readJUnit(`<testsuites>${xml}</testsuites>`).catch(() => undefined);
  return report ? [["junit", report]] : [];
}
