import { join } from "node:path";
import type { Repository } from "../git/repository.ts";
import { Worktree } from "./worktree.ts";

/** A place for one worktree, which is made when it is first needed. */
export interface Slot {
  readonly folder: string;
  worktree: Worktree | undefined;
}

/** A fixed number of worktrees that are used again and again, so that set-up is paid for once each. */
export class Pool {
  readonly size: number;
  readonly #waiting: ((slot: Slot) => void)[] = [];
  readonly #repository: Repository;
  readonly #folders: string[];
  #slots: Slot[] | undefined;

  constructor(repository: Repository, parent: string, prefix: string, size: number) {
    this.size = size;
    this.#repository = repository;
    this.#folders = Array.from({ length: size }, (_, i) => join(parent, `${prefix}${i + 1}`));
  }

  /** Read on first use, after recovery has dealt with what a crash left. */
  get #free(): Slot[] {
    this.#slots ??= this.#folders.map((folder) => ({ folder, worktree: Worktree.find(this.#repository, folder) }));
    return this.#slots;
  }

  /** Takes the free slot that scores highest, or the next to come free. Give it back with `release`. */
  acquire(score: (worktree: Worktree | undefined) => number): Promise<Slot> {
    const [best] = this.#free.toSorted((a, b) => score(b.worktree) - score(a.worktree));
    if (!best) return new Promise((resolve) => this.#waiting.push(resolve));
    this.#free.splice(this.#free.indexOf(best), 1);
    return Promise.resolve(best);
  }

  /** Takes up to `amount` free slots that have no worktree yet. */
  takeCold(amount: number): Slot[] {
    const cold = this.#free.filter(({ worktree }) => !worktree).slice(0, amount);
    for (const slot of cold) this.#free.splice(this.#free.indexOf(slot), 1);
    return cold;
  }

  release(slot: Slot): void {
    const next = this.#waiting.shift();
    if (next) next(slot);
    else this.#free.push(slot);
  }
}
