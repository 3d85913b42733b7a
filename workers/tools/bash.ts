import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { CommandRunner, Execution } from "../../host/sandbox/command-runner.ts";
import { bothEnds } from "../../protocols/text.ts";
import type { Background } from "./bash-background.ts";
import { defineTool, type Tool, ToolError } from "./tool.ts";

const WHOLE_CHARACTERS = 10_000;
const EXCERPT_CHARACTERS = 4000;
const MAX_SECONDS = 3600;

export interface ShellContext {
  runner: CommandRunner;
  /** Read-only for the agent. Long outputs are saved here. */
  folder: string;
  timeoutMs: number;
  signal: AbortSignal;
}

/** Short output whole. Long output goes to a file, and the model gets both ends and the path. */
export function showOutput(output: string, folder: string): string {
  if (output.length <= WHOLE_CHARACTERS) return output;
  const path = join(folder, `output-${crypto.randomUUID().slice(0, 8)}.txt`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(path, output);
  const lines = output.trimEnd().split("\n").length;
  return bothEnds(output, EXCERPT_CHARACTERS, `[… cut. All ${lines} lines are in ${path}]`);
}

export function showExecution({ output, exitCode, timedOut, hung, ms }: Execution, folder: string): string {
  const text = showOutput(output, folder).trimEnd();
  if (timedOut) {
    const advice = hung
      ? "It had long been silent and idle. Find what it waits for."
      : "Pass a longer timeout, or start a server in the background.";
    throw new ToolError("timeout", `Stopped after ${Math.round(ms / 1000)} s. Output so far:\n${text}`, advice);
  }
  return exitCode === 0 ? text || "(no output)" : `${text}\n[exit status ${exitCode}]`.trimStart();
}

const BASH = {
  name: "bash",
  description:
    'Runs a command in a fresh shell at the root of your worktree, with no stdin. Use it for tests, builds and listings, not to edit files. A server started with `cmd >$TMPDIR/log 2>&1 &` stays up for later commands. Example: {"command":"npm test"}',
};
const input = z.object({
  command: z.string().min(1),
  timeout: z.number().positive().max(MAX_SECONDS).optional().describe(`Seconds, up to ${MAX_SECONDS}`),
});
const withBackground = input.extend({
  background: z.boolean().optional().describe("Go on meanwhile. Not for servers"),
});
const bash = defineTool({ ...BASH, input });
const bashWithBackground = defineTool({ ...BASH, input: withBackground });

export function bashTool({ runner, folder, timeoutMs, signal }: ShellContext, background?: Background): Tool {
  const run = async ({ command, timeout, background: isAside }: z.output<typeof withBackground>): Promise<string> => {
    const ms = timeout ? timeout * 1000 : timeoutMs;
    return isAside && background
      ? background.start(command, ms)
      : showExecution(await runner.exec(command, { signal, timeoutMs: ms }), folder);
  };
  return background ? bashWithBackground(run) : bash(run);
}
