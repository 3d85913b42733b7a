import { awakeMs } from "../../../host/clock.ts";
import { VERSION } from "../../../host/version.ts";
import { type Lane, type Presence, presenceSchema } from "../../../protocols/remote.ts";
import { count, oneLine } from "../../../protocols/text.ts";

const offers = ({ attempts, suites }: Presence, lane: Lane): boolean => (lane === "attempts" ? attempts : suites) > 0;

/** The machines that a coordinator hears from. */
export class Roster {
  readonly #machines = new Map<string, Presence & { at: number }>();
  readonly #mismatched = new Set<string>();
  /** `lane name`, for each machine whose last job of that lane ended in a fault. */
  readonly #faulty = new Set<string>();
  readonly #tell: (text: string) => void;

  constructor(tell: (text: string) => void) {
    this.#tell = tell;
  }

  hear(message: unknown): void {
    const presence = presenceSchema.parse(message);
    const { name, version, attempts, suites } = presence;
    if (version !== VERSION) {
      if (!this.#mismatched.has(name))
        this.#tell(
          `The machine ${oneLine(name)} has Coppice ${oneLine(version)}, and this is ${VERSION}, so it gets no work. Install the same version on both.`,
        );
      return void this.#mismatched.add(name);
    }
    const isLeaving = attempts + suites === 0;
    if (this.#machines.has(name) === isLeaving)
      this.#tell(
        isLeaving
          ? `The machine ${oneLine(name)} has left.`
          : `The machine ${oneLine(name)} offers ${count(attempts, "worker")} and ${count(suites, "suite")}.`,
      );
    if (isLeaving) this.#machines.delete(name);
    else this.#machines.set(name, { ...presence, at: awakeMs() });
  }

  forgetSilent(since: number): void {
    for (const machine of this.#machines.values())
      if (machine.at < since) this.hear({ ...machine, attempts: 0, suites: 0 });
  }

  slots(lane: "attempts" | "suites"): number {
    return [...this.#machines.values()].reduce((sum, machine) => sum + machine[lane], 0);
  }

  /** Returns whether any machine that offers the lane is still thought able to do its work. */
  note(lane: Lane, name: string, isFault: boolean): boolean {
    if (isFault) this.#faulty.add(`${lane} ${name}`);
    else this.#faulty.delete(`${lane} ${name}`);
    return (
      !isFault ||
      [...this.#machines.values()].some(
        (machine) => offers(machine, lane) && !this.#faulty.has(`${lane} ${machine.name}`),
      )
    );
  }
}
