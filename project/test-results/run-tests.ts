import type { CommandRunner, ExecOptions, Execution } from "../../host/sandbox/command-runner.ts";
import type { TestResults } from "../../protocols/test-results.ts";
import { afterScript, beforeScript, collectorFiles, INSTALL, MAX_BYTES, prelude, splitReports } from "./collector.ts";
import { readPrinted } from "./formats/printed.ts";
import { mergeReports, readReports } from "./merge.ts";

interface TestOptions {
  /** A JUnit file, or a folder of them, that the command writes. */
  junit?: string;
  /** A runner that names its failures goes on to its end and exits with 0. */
  keepGoing?: boolean;
}

interface Collector {
  path: string;
  /** The checkout with symbolic links resolved, as runners print it. */
  root: string;
}

const collectors = new WeakMap<CommandRunner, Collector>();

async function prepare(runner: CommandRunner, { keepGoing, junit }: TestOptions): Promise<Collector> {
  const known = collectors.get(runner);
  if (known && (await runner.helper(beforeScript(known.path, keepGoing, junit), { onFailure: () => false })))
    return known;
  const printed = await runner.helper(INSTALL, { input: collectorFiles() });
  const [path = "", root = ""] = printed.toString().split("\0");
  await runner.helper(beforeScript(path, keepGoing, junit));
  collectors.set(runner, { path, root });
  return { path, root };
}

/** Runs `command` as it is, and learns each test's outcome from the runners that it starts. */
export async function runTests(
  runner: CommandRunner,
  command: string,
  options: Omit<ExecOptions, "onLine">,
  testOptions: TestOptions = {},
): Promise<Execution & { results?: TestResults }> {
  const collector = await prepare(runner, testOptions);
  const lines: string[] = [];
  let printed = 0;
  const onLine = (line: string): void => {
    printed += line.length + 1;
    if (printed < MAX_BYTES) lines.push(line);
  };
  const collect = (): Promise<Buffer | string> =>
    runner.helper(afterScript(collector.path, testOptions.junit), { onFailure: (partial) => partial });
  const both = `${options.prelude ?? ""}\n${prelude(collector.path)}`;
  const execution = await runner.exec(command, { ...options, onLine, prelude: both }).catch(async (error) => {
    // Collecting also takes away what was put in the checkout.
    await collect().catch(() => {});
    throw error;
  });
  const collected = await collect();
  const reports = await readReports(splitReports(collector.path, collected.toString()));
  if (reports.length === 0)
    for (const [name, report] of await readPrinted(lines.join("\n")))
      reports.push({ ...report, runner: name, cwd: "." });
  const results = mergeReports(reports, [collector.root, runner.cwd]);
  const isWhole = Buffer.isBuffer(collected) && collected.length < MAX_BYTES;
  if (results && !isWhole) results.isCut = true;
  return { ...execution, results };
}
