import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { RunEvent } from "../protocols/events.ts";
import { type Plan, type PlanInput, parsePlan } from "../protocols/plan.ts";
import type { Settings } from "../protocols/settings.ts";
import { createJournal, Journal } from "../state/journal.ts";
import type { Repository } from "../state/repository.ts";
import { RunFolder } from "../state/run-folder.ts";
import { removeWorktrees, workFolder } from "../state/worktrees/registry.ts";
import type { Confinement } from "../workers/sandbox/policy.ts";
import { Sandboxes } from "../workers/sandbox/sandboxes.ts";
import { Rig } from "./gate/rig.ts";
import { surveyRepository } from "./survey.ts";
import { wire } from "./wiring.ts";

export interface Ground {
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
export async function withThrowawayRig<T>(
  { repository, settings, confinement, plan, base, signal, onEvent = () => {} }: Ground,
  work: (rig: Rig) => Promise<T>,
): Promise<T> {
  const survey = await surveyRepository(repository, base, settings);
  const folder = new RunFolder(mkdtempSync(join(tmpdir(), "coppice-throwaway-")));
  const worktrees = join(workFolder(repository), basename(folder.path));
  createJournal(folder, { id: folder.id, goal: "", source: "", branch: "", base, unborn: false, worktrees }, [
    { type: "amended", plan },
  ]);
  const journal = new Journal(folder);
  const sandboxes = new Sandboxes(repository, settings, survey.secrets, confinement);
  try {
    const { context } = wire({
      repository,
      folder,
      journal,
      settings,
      survey,
      sandboxes,
      connection: {},
      onEvent,
    });
    return await Rig.use(context, { id: 0, abort: signal, recall: signal, defer: () => {} }, work);
  } finally {
    journal.close();
    await removeWorktrees(repository, worktrees);
    rmSync(folder.path, { recursive: true });
  }
}
