import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Repository } from "../../host/git/repository.ts";
import type { Confinement } from "../../host/sandbox/policy.ts";
import { removeWorktrees, workFolder } from "../../host/worktrees/registry.ts";
import { Sandboxes } from "../../project/environment/sandboxes.ts";
import type { Progress } from "../../protocols/journal/events.ts";
import type { Project } from "../../protocols/plan/plan.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { RunFolder } from "../../state/runs/folder.ts";
import { Gate } from "../gate/index.ts";
import type { GateWorkspace } from "../gate/workspace.ts";
import { Workspaces } from "../workspaces/workspaces.ts";
import { inspectRepository } from "./inspect-repository.ts";

export interface TemporaryOptions {
  repository: Repository;
  settings: Settings;
  confinement: Confinement;
  project: Project;
  /** Those of its commands that the user wrote. */
  usersCommands: string;
  base: string;
  signal: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** Lends a worktree and a sandbox of the gate outside any run, and removes all of it afterwards. */
export async function withTemporaryWorkspace<T>(
  { repository, settings, confinement, project, usersCommands, base, signal, onProgress }: TemporaryOptions,
  work: (workspace: GateWorkspace) => Promise<T>,
): Promise<T> {
  const facts = await inspectRepository(repository, base, settings);
  const folder = new RunFolder(mkdtempSync(join(tmpdir(), "coppice-temporary-")));
  const worktrees = join(workFolder(repository), folder.id);
  const machine = { repository, folder, settings, secrets: facts.secrets };
  const state = { base, origin: base, tip: base, project };
  const workspaces = new Workspaces({
    ...machine,
    facts,
    worktrees,
    sandboxes: new Sandboxes(repository, settings, facts.secrets, confinement),
    state: () => state,
    usersCommands: async () => usersCommands,
    onProgress,
    inBackground: () => {},
    onNotice: () => {},
    onCommand: () => {},
  });
  try {
    return await new Gate({ ...machine, workspaces }, () => state).use({ id: 0, abort: signal }, work);
  } finally {
    await removeWorktrees(repository, worktrees);
    rmSync(folder.path, { recursive: true });
  }
}
