import type { Worktree } from "./worktree.ts";

/**
 * Whose code each worktree's latest set-up ran. What it installed may hold anything that this code wrote, so it
 * serves only commits that include it. After a restart nothing is known.
 */
export class Provenance {
  readonly #ranOn = new WeakMap<Worktree, { commit?: string; hasLanded: boolean }>();

  /** Without a commit, it ran on files that no commit holds. */
  note(worktree: Worktree, commit?: string): void {
    this.#ranOn.set(worktree, { commit, hasLanded: false });
  }

  async hasLanded(worktree: Worktree, tip: string): Promise<boolean> {
    const known = this.#ranOn.get(worktree);
    if (known) known.hasLanded ||= await this.leadsTo(worktree, tip);
    return known?.hasLanded ?? false;
  }

  async leadsTo(worktree: Worktree, head: string): Promise<boolean> {
    const { commit } = this.#ranOn.get(worktree) ?? {};
    if (!commit || commit === head) return commit === head;
    const args = ["merge-base", "--is-ancestor", commit, head];
    // Git may have collected a candidate that was rejected.
    const result = await worktree.repository.git.run(args, { allow: [1] }).catch(() => undefined);
    return result?.status === 0;
  }
}
