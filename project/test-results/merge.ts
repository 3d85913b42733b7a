import { basename, relative, resolve } from "node:path";
import type { Launch, TestResult, TestResults } from "../../protocols/test-results.ts";
import { RUNNERS } from "../test-runners/index.ts";
import { readJUnit } from "./formats/junit.ts";
import { readRecords } from "./formats/records.ts";
import type { Case, Report } from "./report.ts";

interface Reported extends Report {
  runner: string;
  cwd: string;
}

/** Runners spell a test's owner and suites differently in JUnit, but end its name in the same way. */
const lastWord = ({ name }: Case): string => /\w*$/.exec(name.replace(/\W/g, " ").trimEnd().slice(-200))?.[0] ?? "";

/** The declared files may come from a runner that has reported already, or from one that is not known. */
function withoutRepeats(reports: Reported[]): Reported[] {
  const known = new Set(reports.flatMap(({ runner, tests }) => (runner === "junit" ? [] : tests.map(lastWord))));
  const isRepeat = ({ tests }: Reported): boolean =>
    known.size > 0 && tests.filter((test) => known.has(lastWord(test))).length * 2 >= tests.length;
  return reports.filter((report) => report.runner !== "junit" || !isRepeat(report));
}

/** A report that makes no sense counts as one that was cut short. */
export async function readReports(parts: { runner: string; cwd: string; text: string }[]): Promise<Reported[]> {
  const reports: Reported[] = [];
  for (const { runner, cwd, text } of parts) {
    const entry = runner === "junit" ? { read: readJUnit } : RUNNERS.find(({ name }) => name === runner);
    if (!entry) continue;
    try {
      reports.push({ ...(await (entry.read ?? readRecords)(text)), runner, cwd });
    } catch {
      if (runner !== "junit") reports.push({ tests: [], isCut: true, runner, cwd });
    }
  }
  return reports.some(({ runner }) => runner === "junit") ? withoutRepeats(reports) : reports;
}

/** Joins the reports, leaving nothing in them that depends on where the checkout is. */
export function mergeReports(reports: Reported[], roots: [real: string, given: string]): TestResults | undefined {
  if (reports.length === 0) return undefined;
  const inside = (path: string): string | undefined =>
    roots.map((root) => relative(root, path)).find((found) => !/^\.\.(\/|$)/.test(found));
  const withRoot = (text: string, path: string): string =>
    text.replaceAll(`${roots[0]}/`, path).replaceAll(`${roots[1]}/`, path);
  const tests: TestResult[] = [];
  const launches = new Map<string, Launch>();
  for (const { runner, cwd, argv = [], tests: cases } of reports) {
    const base = resolve(roots[0], cwd);
    const files = new Map<string, string | undefined>();
    for (const { file: given, group: owner, name, status, cause } of cases) {
      if (given && !files.has(given)) files.set(given, inside(resolve(base, given)));
      const file = given && files.get(given);
      const group = owner || (given && !file ? basename(given) : undefined);
      const place = { ...(file && { file }), ...(group && { group: withRoot(group, "") }) };
      tests.push({ runner, ...place, name: withRoot(name, ""), status, ...(cause && { cause }) });
    }
    const folder = inside(base);
    if (folder === undefined) continue;
    const up = `${relative(base, roots[0]) || "."}/`;
    const start = { runner, folder: folder || ".", argv: argv.map((word) => withRoot(word, up)) };
    const launch = launches.get(JSON.stringify(start)) ?? { ...start, files: [] };
    launches.set(JSON.stringify(start), launch);
    for (const file of files.values()) if (file) launch.files.push(file);
  }
  const isolates = ({ runner, isShared }: Reported): boolean =>
    !isShared && RUNNERS.some(({ name, isIsolated }) => name === runner && isIsolated);
  return {
    runners: [...new Set(reports.map(({ runner }) => runner))].sort(),
    tests,
    launches: [...launches.values()],
    ...(reports.some(({ isCut }) => isCut) && { isCut: true }),
    ...(reports.every(isolates) && { isIsolated: true }),
  };
}
