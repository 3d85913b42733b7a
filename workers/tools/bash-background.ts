import { awakeMs, pause } from "../../host/clock.ts";
import { oneLine, quote } from "../../protocols/text.ts";
import { asData } from "../roles/prompt.ts";
import { type ShellContext, showOutput } from "./bash.ts";
import { ToolError } from "./tool.ts";

const MAX_RUNNING = 8;
const POLL_MS = 200;
const QUICK_MS = 60_000;

interface Running {
  command: string;
  /** Its output, process id and exit status are in files that start with this. */
  stem: string;
  deadline: number;
}

/** Commands that run in an agent's sandbox while it goes on. */
export class Background {
  readonly #shell: ShellContext;
  readonly #running = new Set<Running>();

  constructor(shell: ShellContext) {
    this.#shell = shell;
  }

  async start(command: string, timeoutMs: number): Promise<string> {
    if (this.#running.size >= MAX_RUNNING)
      throw new ToolError(
        "too_many",
        `${MAX_RUNNING} commands are running already.`,
        "Reply without a tool call to wait for one.",
      );
    const stem = `"$TMPDIR"/background-${crypto.randomUUID().slice(0, 8)}`;
    const { exitCode, output } = await this.#exec(
      `set -m; (bash -c ${quote(command)}; echo $? >${stem}.exit) >${stem}.log 2>&1 & echo $! >${stem}.pid`,
    );
    if (exitCode !== 0) throw new ToolError("not_started", output, "Run it in the foreground.");
    this.#running.add({ command, stem, deadline: awakeMs() + timeoutMs });
    return "Started. Its result comes with a later one. To wait for it, reply without a tool call.";
  }

  /** The results of those that have ended. With `wait`, at least one, unless none is running. */
  async collect(wait: boolean): Promise<string[]> {
    for (;;) {
      const results: string[] = [];
      for (const running of this.#running) {
        const ending = await this.#endingOf(running);
        if (!ending) continue;
        this.#running.delete(running);
        const { output } = await this.#exec(`cat ${running.stem}.log && rm ${running.stem}.*`);
        results.push(
          `The background command \`${oneLine(running.command, 100)}\` ${ending}.\n${asData("output", showOutput(output, this.#shell.folder).trimEnd())}`,
        );
      }
      if (results.length > 0 || !wait || this.#running.size === 0) return results;
      await pause(POLL_MS, this.#shell.signal);
    }
  }

  async #endingOf({ stem, deadline }: Running): Promise<string | undefined> {
    const { runner } = this.#shell;
    const pid = `$(cat ${stem}.pid)`;
    const look = `{ kill -0 ${pid} || gone=gone; head -c 3 ${stem}.exit; echo " $gone"; } 2>/dev/null`;
    const seen = String(await runner.helper(look, { onFailure: () => "" }));
    const status = Number.parseInt(seen, 10);
    if (!Number.isNaN(status)) return `exited with ${status}`;
    if (seen.includes("gone")) return "was ended";
    if (awakeMs() < deadline) return undefined;
    const killed = await runner.helper(`kill -KILL -- -${pid}`, { onFailure: () => undefined });
    return killed ? "was stopped at its timeout" : "passed its timeout";
  }

  #exec(script: string): ReturnType<ShellContext["runner"]["exec"]> {
    return this.#shell.runner.exec(script, { timeoutMs: QUICK_MS, signal: this.#shell.signal });
  }
}
