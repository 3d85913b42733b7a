import { undisturbed } from "../../host/clock.ts";
import type { Failure, GatePass } from "../../protocols/journal/evidence.ts";
import type { Project } from "../../protocols/plan/plan.ts";
import { projectOf } from "../../state/run-state.ts";
import { type Guards, readGuards } from "./guards.ts";
import type { GateInput, KnownResults } from "./input.ts";
import { runGate } from "./run-gate.ts";
import { commandTimeoutMs, type GateMachine, type GateOptions, GateWorkspace } from "./workspace.ts";

export type GateJob = Pick<GateOptions, "id" | "abort" | "known">;

/** What the gate reads of a run, each time that it is used. */
type Standard = Partial<KnownResults> & { project?: Project; origin: string };

/** The way into the gate: `run` for a verdict, and `use` for a workspace in which to run single steps. */
export class Gate {
  readonly #machine: GateMachine;
  readonly #standard: () => Standard;
  #guards: { key: string; value: Promise<Guards> } | undefined;

  constructor(machine: GateMachine, standard: () => Standard) {
    this.#machine = machine;
    this.#standard = standard;
  }

  guards(): Promise<Guards> {
    const standard = this.#standard();
    const key = JSON.stringify([standard.project, standard.origin]);
    if (this.#guards?.key !== key)
      this.#guards = { key, value: readGuards(this.#machine.repository, standard.origin, projectOf(standard)) };
    return this.#guards.value;
  }

  /** A failure during which the machine slept is not believed. */
  run(job: GateJob, input: GateInput): Promise<GatePass | Failure> {
    return undisturbed(
      () => this.use({ ...job, known: input.known }, (workspace) => runGate(workspace, input)),
      (verdict) => !("kind" in verdict),
    );
  }

  /** `proposed` stands in for the run's own commands, which are not settled yet. */
  async use<T>(
    { id, abort, known }: GateJob,
    work: (workspace: GateWorkspace) => Promise<T>,
    proposed?: { project: Project; guards: Guards },
  ): Promise<T> {
    const standard = this.#standard();
    const { project, guards } = proposed ?? { project: projectOf(standard), guards: await this.guards() };
    const timeoutMs = commandTimeoutMs(this.#machine.settings, standard);
    return GateWorkspace.use({ ...this.#machine, project, guards, timeoutMs, id, abort, known }, work);
  }
}
