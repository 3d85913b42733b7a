import type { TestReport } from "../../protocols/report.ts";
import { quote } from "../../protocols/text.ts";
import type { Runner } from "../../workers/sandbox/runner.ts";
import { mergeReports, readJUnit } from "./reports/index.ts";

const MAX_BYTES = 100_000_000;

/** So that a report which was committed, or left by another command, is not taken for the next one's. */
export async function clearJUnitFiles(runner: Runner, path: string): Promise<void> {
  await runner.helper(`find ${quote(`./${path}`)} -name '*.xml' -delete`);
}

export async function readJUnitFiles(runner: Runner, path: string): Promise<TestReport | undefined> {
  const { bytes } = await runner.helper(
    `find ${quote(`./${path}`)} -type f -name '*.xml' -exec sh -c 'cat "$0"; printf "\\0"' {} \\; 2>/dev/null | head -c ${MAX_BYTES}`,
  );
  const files = bytes.toString().split("\0").filter(Boolean);
  return mergeReports((await Promise.all(files.map((xml) => readJUnit(xml).catch(() => [])))).flat());
}

export async function printedJUnit(output: string): Promise<TestReport | undefined> {
  const [start, end] = [output.indexOf("<testsuite"), output.lastIndexOf("</testsuite")];
  if (start < 0 || end <= start) return undefined;
  return readJUnit(output.slice(start, output.indexOf(">", end) + 1)).catch(() => undefined);
}
