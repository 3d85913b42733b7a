import type { CommandRunner } from "../../host/sandbox/command-runner.ts";
import type { Worktree } from "../../host/worktrees/worktree.ts";
import type { Sandboxes, SandboxOptions } from "../../project/environment/sandboxes.ts";
import { noteProgress, type Progress } from "../../protocols/journal/events.ts";
import type { RunningCommand } from "../../protocols/report/status.ts";

const MAX_REMARKS = 20;

export interface RunnersOptions {
  sandboxes: Sandboxes;
  usersCommands(): Promise<string>;
  onNotice(text: string): void;
  onCommand(by: string, command: string): void;
  onProgress?(progress: Progress): void;
}

/** Opens sandboxes on worktrees, and keeps track of what runs in them. */
export class CommandRunners {
  readonly #options: RunnersOptions;
  readonly #remarks = new Set<string>();
  readonly #running = new Map<string, RunningCommand>();
  #usersCommands: Promise<string> | undefined;

  constructor(options: RunnersOptions) {
    this.#options = options;
  }

  get running(): RunningCommand[] {
    return [...this.#running.values()];
  }

  /** For a call that does not go through a runner, such as one to an MCP server. */
  noteCommand(by: string, command: string): void {
    this.#options.onCommand(by, command);
  }

  open(worktree: Worktree, by: string, options: Omit<SandboxOptions, "onCommand" | "onProgress">): CommandRunner {
    const { sandboxes, onCommand, onNotice, onProgress, usersCommands } = this.#options;
    return sandboxes.open(worktree, {
      ...options,
      usersCommands: () => {
        this.#usersCommands ??= usersCommands();
        return this.#usersCommands;
      },
      onCommand: (command) => onCommand(by, command),
      onProgress: (progress) => {
        noteProgress(this.#running, progress);
        onProgress?.(progress);
      },
      onRemark: (remark) => {
        const text = options.isSetUp ? remark : `${by}: ${remark}`;
        if (!this.#remarks.has(text) && this.#remarks.add(text).size <= MAX_REMARKS) onNotice(text);
      },
    });
  }
}
