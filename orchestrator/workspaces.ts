import { constants, copyFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Pause } from "../protocols/errors.ts";
import type { Progress } from "../protocols/events.ts";
import type { Project } from "../protocols/plan.ts";
import type { Limits } from "../protocols/settings.ts";
import type { RunningCommand } from "../protocols/status.ts";
import { bothEnds } from "../protocols/text.ts";
import { changesBetween } from "../state/commits.ts";
import { plainPath, realPath, removalScript, requireDiskSpace } from "../state/files.ts";
import { digestOf } from "../state/plan-files.ts";
import type { Repository } from "../state/repository.ts";
import type { RunState } from "../state/run-state.ts";
import { History, historyFolders } from "../state/worktrees/history.ts";
import { Pool, type Slot } from "../state/worktrees/pool.ts";
import type { Submodule } from "../state/worktrees/submodules.ts";
import { Worktree } from "../state/worktrees/worktree.ts";
import { pause } from "../workers/models/throttle.ts";
import { type CacheChoice, cacheFolders, openCache } from "../workers/sandbox/caches.ts";
import type { Execution, Runner } from "../workers/sandbox/runner.ts";
import type { Opening, Sandboxes } from "../workers/sandbox/sandboxes.ts";
import { proverCount } from "./caps.ts";
import type { Scope } from "./context.ts";
import type { Guards } from "./gate/guards.ts";

const SETUP_MS = 30 * 60_000;
const SETUP_IDLE_MS = 5 * 60_000;
/** Raised when the paths or variables that commands see change, since what set-up made holds them. */
const LAYOUT = 3;
const MAX_REMARKS = 20;
const SETUP_RETRY_MS = [1000, 15_000, 120_000, 600_000];

export interface WorkspaceOptions {
  repository: Repository;
  sandboxes: Sandboxes;
  /** The folder that holds this run's worktrees. */
  folder: string;
  /** The folder for logs. */
  logs: string;
  limits: Pick<Limits, "workers" | "suites">;
  submodules: readonly Submodule[];
  /** The paths of all submodules, checked out or not. */
  gitlinks: readonly string[];
  /** Ignored files of the user's checkout that each worktree gets. */
  copied: readonly string[];
  state: () => RunState;
  onNotice: (text: string) => void;
  onCommand: (by: string, command: string) => void;
  onProgress?: (progress: Progress) => void;
}

export interface Target {
  head: string;
  /** What the files should be, if not `head`'s. */
  tree?: string;
  project: Project;
  guards: Guards;
}

export interface Prepared {
  worktree: Worktree;
  failedSetUp?: Execution;
}

/** A goal or a task file leaves the plan's commands to a model. */
function usersCommands({ header, flags, project, features }: RunState): string {
  if (!project || /^(goal|tasks):/.test(header.source)) return flags.test ?? "";
  const { init, build, lint, typecheck, test, services = [] } = project;
  const more = [
    ...services.flatMap(({ command, ready }) => [command, ready]),
    ...features.map(({ spec }) => spec.check),
  ];
  return [init, build, lint, typecheck, test, ...more].join(" ");
}

/** Lends out worktrees that are at the right commit and set up, doing as little as that takes. */
export class Workspaces {
  readonly planner: Pool;
  readonly workers: Pool;
  readonly gates: Pool;
  readonly #options: WorkspaceOptions;
  /** The start of every recipe. */
  readonly #layout: string;
  readonly #history: History;
  /** By name, where each copied file led at the start. */
  readonly #copies: Map<string, string>;
  /** The commit whose set-up last wrote to a worktree's own package cache. */
  readonly #filledBy = new WeakMap<Worktree, string>();
  readonly #remarks = new Set<string>();
  #usersCommands: string | undefined;
  readonly #running = new Map<string, RunningCommand>();

  constructor(options: WorkspaceOptions) {
    const { repository, folder, limits, sandboxes } = options;
    this.#options = options;
    this.#copies = new Map(options.copied.map((name) => [name, realPath(join(repository.root, name))]));
    this.#history = new History(repository);
    this.#layout = `${LAYOUT}-${sandboxes.isolates ? "isolated" : "host"}-`;
    this.planner = new Pool(repository, folder, "initializer", 1);
    this.workers = new Pool(repository, folder, "worker", limits.workers);
    // Checks without the change have their own, so that they do not wait behind a slow suite.
    this.gates = new Pool(repository, folder, "gate", sandboxes.isolates ? limits.suites + proverCount(limits) : 1);
  }

  get running(): RunningCommand[] {
    return [...this.#running.values()];
  }

  /** A slot for as long as the job lasts: the one where `feature` was interrupted, or else a warm one. */
  async lease(pool: Pool, scope: Pick<Scope, "abort" | "defer">, feature?: string): Promise<Slot> {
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
    const { repository, submodules } = this.#options;
    // What an agent left may be past cleaning, such as a folder that cannot be read. Then start afresh.
    const isReused = await slot.worktree?.checkout(head, tree, submodules).then(
      () => true,
      () => false,
    );
    if (!isReused || !slot.worktree) {
      slot.worktree = undefined;
      slot.worktree = await Worktree.create(repository, slot.folder, head, this.#options.gitlinks);
      await slot.worktree.checkout(head, tree, submodules);
    }
    const { worktree } = slot;
    if (!worktree.record.setUp) await this.#dropTaintedCache(worktree);
    await this.#history.show(worktree, head, tree);
    return worktree;
  }

  /** The next set-up must not install from what unlanded code has left. */
  async #dropTaintedCache(worktree: Worktree): Promise<void> {
    const { repository, state } = this.#options;
    const [folder, commit] = [cacheFolders(worktree).worktree, this.#filledBy.get(worktree)];
    if (!existsSync(folder)) return;
    const args = ["merge-base", "--is-ancestor", commit ?? "", state().tip];
    const hasLanded = commit && (await repository.git.run(args, { allow: [1, 128] })).status === 0;
    if (!hasLanded) await repository.git.script(removalScript(folder));
  }

  /** For a worktree that is used as an earlier start left it. If that fails, the next checkout mends it. */
  async #showHistory(worktree: Worktree): Promise<void> {
    const idOf = async (...args: string[]): Promise<string> => (await worktree.git(args)).stdout.trim();
    try {
      await this.#history.show(worktree, await idOf("rev-parse", "HEAD"), await idOf("write-tree"));
    } catch {}
  }

  async prepare(slot: Slot, { head, tree = head, project, guards }: Target, signal: AbortSignal): Promise<Prepared> {
    const { repository, submodules, copied } = this.#options;
    const { init, caches = [] } = project;
    const recipe = this.#layout + digestOf(JSON.stringify([init, caches, copied]));
    const earlier = slot.worktree?.record.setUp;
    if (earlier) {
      const changes = await changesBetween(repository, earlier.on, tree).catch(() => undefined);
      const holds = earlier.recipe === recipe && changes?.every(({ path }) => !guards.affectsSetUp(path));
      if (holds) slot.worktree?.extendSetUp(tree);
      else slot.worktree?.update({ setUp: undefined });
    }
    const worktree = await this.checkout(slot, head, tree);
    if (worktree.record.setUp) return { worktree };

    this.furnish(worktree);
    const owner = tree === this.#options.state().base ? "repository" : "worktree";
    const setUp = init ? await this.runWithNetwork(worktree, init, "set-up", signal, { owner, init }) : undefined;
    if (owner === "worktree" && head === tree && setUp?.exitCode === 0) this.#filledBy.set(worktree, head);
    if (setUp && setUp.exitCode !== 0) return { worktree, failedSetUp: setUp };
    await worktree.rememberSetUp(tree, recipe, caches, submodules);
    return { worktree };
  }

  /**
   * Prepares a worktree once set-up is known to work on `tip`. A failure comes back only if the target
   * changes what set-up reads. Otherwise the fault is the machine's or the network's, and is waited out.
   */
  async prepareOrWait(slot: Slot, target: Target, tip: string, signal: AbortSignal): Promise<Prepared> {
    for (let tries = 0; ; tries++) {
      const prepared = await this.prepare(slot, target, signal);
      if (!prepared.failedSetUp) return prepared;
      requireDiskSpace(slot.folder);
      const changes = await changesBetween(this.#options.repository, tip, target.tree ?? target.head);
      if (tries > 0 && changes.some(({ path }) => target.guards.affectsSetUp(path))) return prepared;
      const wait = SETUP_RETRY_MS[tries];
      if (wait === undefined) {
        throw new Pause(
          `Set-up used to work and now fails:\n${bothEnds(prepared.failedSetUp.output, 2000)}\nMend that, then: coppice resume`,
        );
      }
      await pause(wait, signal);
    }
  }

  /** Copies in the user's named files, git identity and package settings. Only on a checkout with no set-up. */
  furnish(worktree: Worktree): void {
    this.#options.sandboxes.furnish(worktree);
    worktree.update({ copied: this.#options.copied });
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
    const { sandboxes, logs } = this.#options;
    if (choice.owner === "worktree") this.#filledBy.delete(worktree);
    const { folder, before, after } = openCache(worktree, sandboxes.places(worktree), choice);
    const runner = this.open(worktree, by, { isSetUp: true, cache: folder });
    // A slot keeps the log of its latest set-up. No job owns it, so on a queue's machine it stays there.
    const watch = { step: "set-up", log: join(logs, `setup-${basename(worktree.folder)}.log`), idleMs: SETUP_IDLE_MS };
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

  open(worktree: Worktree, by: string, opening: Omit<Opening, "onCommand" | "onProgress">): Runner {
    const { sandboxes, onCommand, onNotice, state } = this.#options;
    this.#usersCommands ??= usersCommands(state());
    return sandboxes.open(worktree, {
      ...opening,
      usersCommands: this.#usersCommands,
      onCommand: (command) => onCommand(by, command),
      onProgress: (progress) => this.#note(progress),
      onRemark: (text) => {
        if (!this.#remarks.has(text) && this.#remarks.add(text).size <= MAX_REMARKS) onNotice(text);
      },
    });
  }

  #note(progress: Progress): void {
    const { type: _, ended, ...command } = progress;
    if (ended) this.#running.delete(command.log);
    else this.#running.set(command.log, command);
    this.#options.onProgress?.(progress);
  }
}
