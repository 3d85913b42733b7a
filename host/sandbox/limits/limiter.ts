const LOOK_MS = 200;
/** Of the limit. Smaller changes are not worth a count. */
const LEAST_CHANGE = 0.02;

/** Something that one sandbox must not take from all the others. */
export interface Resource {
  /** The whole machine's use, from any zero. It must be quick to read. */
  gauge(): number;
  /** This sandbox's use, which may take a while to count. */
  used(): number;
  limit(): number;
  /** What the command did, for its agent and the user. */
  excess(): string;
  /** Gives back what ending the sandbox did not, and says what that was. */
  recover?(keptAt: number): Promise<string>;
  /** Shell text that has the kernel hold a command near the limit, until Coppice next looks. */
  brake?: string;
}

/**
 * Ends a sandbox that passes a limit. Control groups would need rights that most users lack, so it looks instead,
 * and counts a sandbox's share only when the machine's use has grown enough for that to be over.
 */
export class Limiter {
  /** It has ended the sandbox, or is doing so. */
  hasStopped = false;
  readonly #tallies: { resource: Resource; gauge: number; growth: number; used: number }[];
  readonly #timer: NodeJS.Timeout;
  readonly #stop: () => Promise<unknown>;
  readonly #onExcess: ((reason: string) => void) | undefined;
  #keptAt = Date.now();
  #reason: Promise<string> | undefined;

  constructor(resources: readonly Resource[], stop: () => Promise<unknown>, onExcess?: (reason: string) => void) {
    this.#onExcess = onExcess;
    this.#tallies = resources.map((resource) => ({ resource, gauge: resource.gauge(), growth: 0, used: 0 }));
    this.#stop = stop;
    this.#timer = setInterval(() => this.#look(), LOOK_MS).unref();
  }

  /** The files that are there now are not a later hog's. */
  keepWhatIsThere(): void {
    this.#keptAt = Date.now();
  }

  /** The shell text that goes before each command. */
  get brakes(): string {
    return `{ ${[":", ...this.#tallies.flatMap(({ resource }) => resource.brake ?? [])].join("; ")}; } 2>/dev/null`;
  }

  /** Why the sandbox was ended, if it was. It is told once. */
  async verdict(): Promise<string | undefined> {
    this.#look();
    const reason = this.#reason;
    this.#reason = undefined;
    return reason;
  }

  close(): void {
    clearInterval(this.#timer);
    this.#tallies.length = 0;
  }

  #look(): void {
    for (const tally of this.#tallies) {
      const { resource } = tally;
      const [gauge, limit] = [resource.gauge(), resource.limit()];
      tally.growth += Math.max(0, gauge - tally.gauge);
      tally.gauge = gauge;
      if (!(tally.growth > Math.max((limit - tally.used) / 2, limit * LEAST_CHANGE))) continue;
      Object.assign(tally, { growth: 0, used: resource.used() });
      if (tally.used <= limit) continue;
      const excess = resource.excess();
      this.hasStopped = true;
      this.close();
      this.#reason = this.#stop().then(async () => {
        const reason = `Coppice stopped every process in the sandbox: together they ${excess}.`;
        const recovered = await resource.recover?.(this.#keptAt);
        this.#onExcess?.(reason);
        return recovered ? `${reason} ${recovered}` : reason;
      });
      this.#reason.catch(() => {}); // Whoever asks for the verdict gets the error.
    }
  }
}

export const gigabytes = (bytes: number): string =>
  bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
