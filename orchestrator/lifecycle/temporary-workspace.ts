import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { Repository } from "../../host/git/repository.ts";
import type { Confinement } from "../../host/sandbox/policy.ts";
import { removeWorktrees, workFolder } from "../../host/worktrees/registry.ts";
import { Sandboxes } from "../../project/environment/sandboxes.ts";
import type { RunEvent } from "../../protocols/journal/events.ts";
import { type Plan, type PlanInput, parsePlan } from "../../protocols/plan/plan.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { createJournal, Journal } from "../../state/journal.ts";
import { RunFolder } from "../../state/runs/folder.ts";
import { wire } from "../engine/wiring.ts";
import { GateWorkspace } from "../gate/workspace.ts";
import { inspectRepository } from "./inspect-repository.ts";

export interface TemporaryOptions {
  repository: Repository;
  settings: Settings;
  confinement: Confinement;
  plan: Plan;
  base: string;
  signal: AbortSignal;
  onEvent?: (event: RunEvent) => void;
}

/** A plan for running a project's commands, with nothing to build. */
export const suitePlan = (project: Omit<PlanInput, "features">): Plan =>
  parsePlan({ ...project, features: [{ id: "suite", title: "The suite", check: project.test }] }, "The plan");

/** Lends the gate's worktree and sandbox, in a run that is thrown away. */
export async function withTemporaryWorkspace<T>(
  { repository, settings, confinement, plan, base, signal, onEvent = () => {} }: TemporaryOptions,
  work: (workspace: GateWorkspace) => Promise<T>,
): Promise<T> {
  const facts = await inspectRepository(repository, base, settings);
  const folder = new RunFolder(mkdtempSync(join(tmpdir(), "coppice-throwaway-")));
  const worktrees = join(workFolder(repository), basename(folder.path));
  createJournal(folder, { id: folder.id, goal: "", source: "", branch: "", base, unborn: false, worktrees }, [
    { type: "amended", plan },
  ]);
  const journal = new Journal(folder);
  const sandboxes = new Sandboxes(repository, settings, facts.secrets, confinement);
  try {
    const { context } = wire({
      repository,
      folder,
      journal,
      settings,
      facts,
      sandboxes,
      connection: {},
      onEvent,
    });
    return await GateWorkspace.use(context, { id: 0, abort: signal, stop: signal, defer: () => {} }, work);
  } finally {
    journal.close();
    await removeWorktrees(repository, worktrees);
    rmSync(folder.path, { recursive: true });
  }
}
