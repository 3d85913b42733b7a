import { constants, copyFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pause } from "../../host/clock.ts";
import type { Defer } from "../../host/defer.ts";
import { digestOf } from "../../host/digest.ts";
import { plainPath, realPath, requireDiskSpace } from "../../host/files/fs.ts";
import { changesBetween } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import type { Execution } from "../../host/sandbox/command-runner.ts";
import { HistoryCopy, historyFolders } from "../../host/worktrees/history-copy.ts";
import { Pool, type Slot } from "../../host/worktrees/pool.ts";
import { Provenance } from "../../host/worktrees/provenance.ts";
import { Worktree } from "../../host/worktrees/worktree.ts";
import { type CacheChoice, dropOwnCache, hasOwnCache, openCache } from "../../project/environment/packages/caches.ts";
import { Pause } from "../../protocols/errors.ts";
import type { Project } from "../../protocols/plan/plan.ts";
import type { Limits, Settings } from "../../protocols/settings/settings.ts";
import { bothEnds, duration } from "../../protocols/text.ts";
import { proverCount } from "../../state/caps.ts";
import type { RunState } from "../../state/run-state.ts";
import type { RunFolder } from "../../state/runs/folder.ts";
import type { Guards } from "../gate/guards.ts";
import type { RepositoryFacts } from "../lifecycle/inspect-repository.ts";
import { CommandRunners, type RunnersOptions } from "./command-runners.ts";

const SETUP_MS = 30 * 60_000;
const SETUP_IDLE_MS = 5 * 60_000;
/** Raised when the paths or variables that commands see change, since what set-up made holds them. */
const LAYOUT = 3;
const SETUP_RETRY_MS = [1000, 15_000, 120_000, 600_000];

export interface WorkspaceOptions extends RunnersOptions {
  repository: Repository;
  folder: RunFolder;
  settings: Settings;
  facts: Pick<RepositoryFacts, "submodules" | "gitlinks">;
  /** The folder that holds this run's worktrees. */
  worktrees: string;
  state(): Pick<RunState, "base" | "origin" | "tip" | "baseline" | "project"> & { limits?: Limits };
  inBackground(work: (signal: AbortSignal) => Promise<unknown>): void;
}

export interface Target {
  head: string;
  /** What the files should be, if not `head`'s. */
  tree?: string;
  /** The landed commit that it follows on, if that may not be the result's tip, as during a drop. */
  tip?: string;
  project: Project;
  guards: Guards;
}

export interface Prepared {
  worktree: Worktree;
  failedSetUp?: Execution;
}

/** Lends out worktrees that are at the right commit and set up, doing as little as that takes. */
export class Workspaces {
  readonly planner: Pool;
  readonly workers: Pool;
  readonly gates: Pool;
  readonly runners: CommandRunners;
  readonly #options: WorkspaceOptions;
  /** The start of every recipe. */
  readonly #layout: string;
  readonly #history: HistoryCopy;
  /** By name, where each copied file led at the start. */
  readonly #copies: Map<string, string>;
  readonly #provenance = new Provenance();

  constructor(options: WorkspaceOptions) {
    const { repository, worktrees: folder, settings, sandboxes } = options;
    this.runners = new CommandRunners(options);
    this.#options = options;
    this.#copies = new Map((settings.copy ?? []).map((name) => [name, realPath(join(repository.root, name))]));
    this.#history = new HistoryCopy(repository);
    this.#layout = `${LAYOUT}-${sandboxes.isolates ? "isolated" : "host"}-`;
    this.planner = new Pool(repository, folder, "initializer", 1);
    this.workers = new Pool(repository, folder, "worker", settings.workers);
    // Checks without the change have their own, so that they do not wait behind a slow suite.
    this.gates = new Pool(repository, folder, "gate", sandboxes.isolates ? settings.suites + proverCount(settings) : 1);
  }

  /** Sets up worktrees ahead of their use. That costs no money, and whoever needs one later reports any failure. */
  warmUp(pool: Pool, amount: number, target: Target): void {
    for (const slot of pool.takeCold(amount))
      this.#options.inBackground((signal) => this.#prepare(slot, target, signal).finally(() => pool.release(slot)));
  }

  /** A slot for as long as the job lasts: the one where `feature` was interrupted, or else a warm one. */
  async lease(pool: Pool, scope: { abort: AbortSignal; defer: Defer }, feature?: string): Promise<Slot> {
    const slot = await pool.acquire((worktree) => {
      const { setUp, parked } = worktree?.record ?? {};
      if (parked) return parked.feature === feature ? 3 : 1;
      return setUp ? 2 : 0;
    });
    scope.defer(() => pool.release(slot));
    scope.abort.throwIfAborted();
    // Work that was parked under other paths goes on from its saved commit, after a new set-up.
    const { parked, setUp } = slot.worktree?.record ?? {};
    if (parked && setUp && !setUp.recipe.startsWith(this.#layout)) slot.worktree?.update({ parked: undefined });
    if (slot.worktree && !existsSync(historyFolders(slot.worktree).own)) await this.#showHistory(slot.worktree);
    return slot;
  }

  /** A clean checkout, with whatever earlier set-up left. */
  async checkout(slot: Slot, head: string, tree = head): Promise<Worktree> {
    const { repository, state } = this.#options;
    const { submodules, gitlinks } = this.#options.facts;
    // What an agent left may be past cleaning, such as a folder that cannot be read. Then start afresh.
    const isReused = await slot.worktree?.checkout(head, tree, submodules).then(
      () => true,
      () => false,
    );
    if (!isReused || !slot.worktree) {
      slot.worktree = undefined;
      slot.worktree = await Worktree.create(repository, slot.folder, head, gitlinks);
      await slot.worktree.checkout(head, tree, submodules);
    }
    const { worktree } = slot;
    // The next set-up must not install from what unlanded code has left.
    if (!worktree.record.setUp && hasOwnCache(worktree) && !(await this.#provenance.hasLanded(worktree, state().tip)))
      await dropOwnCache(worktree);
    await this.#history.show(worktree, head, tree);
    return worktree;
  }

  /** For a worktree that is used as an earlier start left it. If that fails, the next checkout mends it. */
  async #showHistory(worktree: Worktree): Promise<void> {
    const idOf = async (...args: string[]): Promise<string> => (await worktree.git(args)).stdout.trim();
    try {
      await this.#history.show(worktree, await idOf("rev-parse", "HEAD"), await idOf("write-tree"));
    } catch {}
  }

  async #prepare(slot: Slot, target: Target, signal: AbortSignal): Promise<Prepared> {
    const { head, tree = head, project } = target;
    const { init, caches = [] } = project;
    const recipe = this.#layout + digestOf(JSON.stringify([init, caches, [...this.#copies.keys()]]));
    if (slot.worktree && (await this.#holdsFor(slot.worktree, target, recipe))) {
      slot.worktree.extendSetUp(tree);
      const worktree = await this.checkout(slot, head, tree);
      if (worktree.record.setUp) return { worktree };
    }
    // Where that installs the same, set-up runs on landed code, and then serves whatever comes next.
    const landed = init ? await this.#landedAlike(target) : undefined;
    if (landed && !(await this.#setUp(slot, { ...target, head: landed, tree: landed }, recipe, signal)).failedSetUp) {
      slot.worktree?.extendSetUp(tree);
      const worktree = await this.checkout(slot, head, tree);
      if (worktree.record.setUp) return { worktree };
    }
    return this.#setUp(slot, target, recipe, signal);
  }

  async #installsAlike(from: string, { head, tree = head, guards }: Target): Promise<boolean> {
    const changes = await changesBetween(this.#options.repository, from, tree).catch(() => undefined);
    return changes?.every(({ path }) => !guards.affectsSetUp(path)) ?? false;
  }

  async #holdsFor(worktree: Worktree, target: Target, recipe: string): Promise<boolean> {
    const { setUp } = worktree.record;
    if (setUp?.recipe !== recipe || !(await this.#installsAlike(setUp.on, target))) return false;
    // Only the user's own commit is set up without a cache of its own.
    if (!hasOwnCache(worktree)) return true;
    const provenance = this.#provenance;
    return (
      (await provenance.hasLanded(worktree, target.tip ?? this.#options.state().tip)) ||
      provenance.leadsTo(worktree, target.head)
    );
  }

  async #landedAlike(target: Target): Promise<string | undefined> {
    const { baseline, origin, tip } = this.#options.state();
    for (const commit of baseline ? new Set([origin, target.tip ?? tip]) : []) {
      if (commit === (target.tree ?? target.head)) return undefined;
      if (await this.#installsAlike(commit, target)) return commit;
    }
    return undefined;
  }

  async #setUp(slot: Slot, target: Target, recipe: string, signal: AbortSignal): Promise<Prepared> {
    const { head, tree = head, project } = target;
    const { init, caches = [] } = project;
    slot.worktree?.update({ setUp: undefined });
    const worktree = await this.checkout(slot, head, tree);
    this.copyUserFiles(worktree);
    const owner = tree === this.#options.state().base ? "repository" : "worktree";
    const setUp = init ? await this.runWithNetwork(worktree, init, "set-up", signal, { owner, init }) : undefined;
    if (setUp && setUp.exitCode !== 0) return { worktree, failedSetUp: setUp };
    this.#provenance.note(worktree, head === tree ? head : undefined);
    await worktree.rememberSetUp(tree, recipe, caches, this.#options.facts.submodules);
    return { worktree };
  }

  /**
   * Checks out and sets up a worktree. Once set-up is known to work, a failure comes back only if the target
   * changes what set-up reads. Otherwise the fault is the machine's or the network's, and is waited out.
   */
  async prepare(slot: Slot, target: Target, signal: AbortSignal): Promise<Prepared> {
    const { state, onNotice } = this.#options;
    const { tip, baseline } = state();
    for (let tries = 0; ; tries++) {
      const prepared = await this.#prepare(slot, target, signal);
      if (!prepared.failedSetUp || !baseline) return prepared;
      requireDiskSpace(slot.folder);
      const changes = await changesBetween(this.#options.repository, target.tip ?? tip, target.tree ?? target.head);
      if (tries > 0 && changes.some(({ path }) => target.guards.affectsSetUp(path))) return prepared;
      // Someone is waiting for what needs no model.
      const wait = tries > 0 && state().limits?.gateOnly ? undefined : SETUP_RETRY_MS[tries];
      const problem = `Set-up used to work and now fails:\n${bothEnds(prepared.failedSetUp.output.trim(), 2000)}`;
      if (wait === undefined) throw new Pause(`${problem}\nMend that, then: coppice resume`);
      if (tries > 0) onNotice(`${problem}\nIt is tried again in ${duration(wait / 1000)}.`);
      await pause(wait, signal);
    }
  }

  /** Copies in the user's named files, git identity and package settings. Only on a checkout with no set-up. */
  copyUserFiles(worktree: Worktree): void {
    this.#options.sandboxes.prepareHome(worktree);
    worktree.update({ copied: [...this.#copies.keys()] });
    for (const [name, source] of this.#copies) {
      // Where links lead was checked at the start, and a pull may have brought one since.
      if (realPath(join(this.#options.repository.root, name)) !== source)
        throw new Pause(
          `${name}, which "copy" names, has become a link to another file. Check it, then: coppice resume`,
        );
      const path = plainPath(worktree.path, name);
      if (!path) continue;
      mkdirSync(dirname(path), { recursive: true });
      rmSync(path, { recursive: true, force: true });
      copyFileSync(source, path, constants.COPYFILE_EXCL);
    }
  }

  /** Runs a script as set-up. Unless told otherwise, what it downloads is for this worktree alone. */
  async runWithNetwork(
    worktree: Worktree,
    script: string,
    by: string,
    signal: AbortSignal,
    choice: CacheChoice = { owner: "worktree", init: this.#options.state().project?.init ?? script },
  ): Promise<Execution> {
    const { sandboxes } = this.#options;
    this.#provenance.note(worktree);
    const { folder, before, after } = openCache(worktree, sandboxes.pathMap(worktree), choice);
    const runner = this.runners.open(worktree, by, { isSetUp: true, cache: folder });
    // A slot keeps the log of its latest set-up. No job owns it, so on a queue's machine it stays there.
    const watch = {
      step: "set-up",
      log: this.#options.folder.file("logs", `setup-${basename(worktree.folder)}.log`),
      idleMs: SETUP_IDLE_MS,
    };
    try {
      const prelude = `(${before}); set -e`;
      const execution = await runner.exec(script, { timeoutMs: SETUP_MS, signal, watch, prelude });
      // Set-up may have ended its shell, and a cache is not worth a failure.
      if (execution.exitCode === 0 && after) await runner.helper(after).catch(() => {});
      return execution;
    } finally {
      await runner.close();
    }
  }
}
