import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Refusal } from "../../protocols/errors.ts";

/**
 * Runs a program in the user's checkout as they would: with their settings, hooks, keys and terminal.
 * Only for what they asked for by name. A failure is a refusal that quotes the program.
 */
export async function runAsUser(cwd: string, [file = "", ...args]: readonly string[], input = ""): Promise<string> {
  const running = promisify(execFile)(file, args, { cwd, maxBuffer: 100e6 });
  running.child.stdin?.on("error", () => {}).end(input);
  try {
    return (await running).stdout.trim();
  } catch (error) {
    const { code, stdout = "", stderr = "" } = error as { code: unknown; stdout?: string; stderr?: string };
    if (code === "ENOENT") throw new Refusal(`${file} is not installed. Install it and try again.`);
    throw new Refusal(`\`${[file, ...args.slice(0, 2)].join(" ")}\` failed:\n${`${stdout}\n${stderr}`.trim()}`);
  }
}
