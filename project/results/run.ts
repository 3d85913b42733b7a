import type { TestResults } from "../../protocols/test-results.ts";
import { mergeReports, readReports } from "./merge.ts";
import { readPrinted } from "./readers/printed.ts";
import { afterScript, beforeScript, installScript, MAX_BYTES, prelude, splitReports } from "./shims.ts";

interface Listening {
  onLine?: (line: string) => void;
  prelude?: string;
}

/** The part of a `Runner` that is needed here. */
interface Sandbox<Options, Execution> {
  readonly cwd: string;
  exec(command: string, options: Options): Promise<Execution>;
  helper(script: string): Promise<{ ok: boolean; bytes: Buffer }>;
}

export interface TestOptions {
  /** A JUnit file, or a folder of them, that the command writes. */
  junit?: string;
  /** A runner that names its failures goes on to its end and exits with 0. */
  keepGoing?: boolean;
}

interface Kit {
  path: string;
  /** The checkout with symbolic links resolved, as runners print it. */
  root: string;
}

const kits = new WeakMap<object, Kit>();

async function prepare(runner: Sandbox<never, unknown>, { keepGoing, junit }: TestOptions): Promise<Kit> {
  const known = kits.get(runner);
  if (known && (await runner.helper(beforeScript(known.path, keepGoing, junit))).ok) return known;
  const { ok, bytes } = await runner.helper(installScript());
  if (!ok) throw new Error(`Could not prepare the sandbox to collect test results: ${bytes}`);
  const [path = "", root = ""] = bytes.toString().split("\0");
  await runner.helper(beforeScript(path, keepGoing, junit));
  kits.set(runner, { path, root });
  return { path, root };
}

/** Runs `command` as it is, and learns each test's outcome from the runners that it starts. */
export async function runTests<Options extends Listening, Execution>(
  runner: Sandbox<Options, Execution>,
  command: string,
  options: NoInfer<Options>,
  testOptions: TestOptions = {},
): Promise<Execution & { results?: TestResults }> {
  const kit = await prepare(runner, testOptions);
  const lines: string[] = [];
  let printed = 0;
  const onLine = (line: string): void => {
    printed += line.length + 1;
    if (printed < MAX_BYTES) lines.push(line);
    options.onLine?.(line);
  };
  const collect = async (): Promise<Buffer> => (await runner.helper(afterScript(kit.path, testOptions.junit))).bytes;
  const execution = await runner
    .exec(command, { ...options, onLine, prelude: [options.prelude, prelude(kit.path)].filter(Boolean).join("\n") })
    .catch(async (error) => {
      // Collecting also takes away what was put in the checkout.
      await collect().catch(() => {});
      throw error;
    });
  const bytes = await collect();
  const reports = await readReports(splitReports(kit.path, bytes.toString()));
  if (reports.length === 0)
    for (const [name, report] of await readPrinted(lines.join("\n")))
      reports.push({ ...report, runner: name, cwd: "." });
  const results = mergeReports(reports, [kit.root, runner.cwd]);
  if (results && bytes.length >= MAX_BYTES) results.isCut = true;
  return { ...execution, results };
}
