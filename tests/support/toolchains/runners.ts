import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { CommandRunner } from "../../../host/sandbox/command-runner.ts";
import { Secrets } from "../../../host/secrets.ts";
import { commandForFiles } from "../../../project/test-results/chosen-files.ts";
import { runTests } from "../../../project/test-results/run-tests.ts";
import { scratchFolder } from "../environment.ts";
import { plainShell } from "../sandboxes.ts";
import { findProgram } from "./installed.ts";

/** One line for each test, sorted, such as `failed:missing a.test.js: suite > name`. */
export const linesOf = (results) =>
  results?.tests
    .map(({ status, cause, file, group, name }) =>
      `${status}${cause ? `:${cause}` : ""} ${file ?? group ?? ""}: ${name}`.trim(),
    )
    .sort();

/** A folder of `files`, with a real Runner on a plain bash. Both folders have a space in their names. */
export function project(files, variables = {}) {
  const cwd = scratchFolder("a project-");
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), typeof text === "string" ? text : JSON.stringify(text), { mode: 0o755 });
  }
  const { PATH, HOME, RUSTUP_HOME, PYENV_ROOT } = process.env;
  const env = { PATH, HOME, RUSTUP_HOME, PYENV_ROOT, CI: "true", TMPDIR: scratchFolder("a tmp-"), ...variables };
  const commands = [];
  const runner = new CommandRunner({
    cwd,
    start: async () => plainShell(["bash", "--norc"], env),
    services: [],
    secrets: new Secrets({}),
    onCommand: (command) => commands.push(command),
  });
  onTestFinished(() => runner.close());
  async function run(command, options = {}, execOptions = {}) {
    const signal = new AbortController().signal;
    const ran = await runTests(runner, command, { timeoutMs: 150_000, signal, ...execOptions }, options);
    return { ...ran, lines: linesOf(ran.results), only: (...chosen) => run(commandForFiles(ran.results, chosen)) };
  }
  /** Gives the project the packages among which `program` is installed. */
  const link = (program) => symlinkSync(join(findProgram(program), "../.."), join(cwd, "node_modules"));
  return { cwd, env, commands, run, link };
}
