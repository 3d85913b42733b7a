import { createRequire } from "node:module";
import type { Repository } from "../../host/git/repository.ts";
import { loadExeca } from "../../host/processes/execa.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";

// These run in the user's checkout as the user would: with their settings, hooks, keys and terminal.
// They are only for what the user asked for by name. A failure is a refusal that quotes the program.

const failure = (argv: readonly string[], output: string): Refusal =>
  new Refusal(`\`${argv.slice(0, 3).join(" ")}\` failed:\n${output.trim()}`);

/** With `DEBUG=*`, simple-git would print git's whole environment, keys included. */
function silenceSimpleGit(): void {
  const { skips } = createRequire(createRequire(import.meta.url).resolve("simple-git"))("debug");
  if (!skips.includes("simple-git*")) skips.push("simple-git*");
}

export async function gitAsUser({ root }: Repository, args: readonly string[], input = ""): Promise<string> {
  const { simpleGit } = await import("simple-git");
  silenceSimpleGit();
  const git = simpleGit(root, {
    // Otherwise simple-git drops variables such as GIT_SSH_COMMAND, and forbids short options, in hooks too.
    allowEnvironment: Object.keys(process.env),
    unsafe: { allowAbbreviatedOptions: true },
    // Otherwise it waits only 50 ms for the rest of the output.
    completion: { onExit: false },
    // Given an empty string, it would leave standard input open.
    input: () => Buffer.from(input),
    // By itself, it takes a silent failure for success.
    errors: (error, { exitCode, stdOut, stdErr }) =>
      exitCode === 0 ? error : Buffer.concat([...stdOut, Buffer.from("\n"), ...stdErr]),
  });
  const output = await git.raw([...args]).catch((error) => {
    throw failure(["git", ...args], messageOf(error));
  });
  return output.trim();
}

export async function runAsUser({ root }: Repository, argv: readonly string[], input = ""): Promise<string> {
  const execa = await loadExeca();
  const [file = "", ...args] = argv;
  const { failed, code, stdout = "", stderr = "" } = await execa(file, args, { cwd: root, input, reject: false });
  if (code === "ENOENT") throw new Refusal(`${file} is not installed. Install it and try again.`);
  if (failed) throw failure(argv, `${stdout}\n${stderr}`);
  return stdout.trim();
}
