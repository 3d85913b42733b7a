import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Refusal } from "../../protocols/errors.ts";
import { isWithin, removalScript, replaceFile } from "../files/fs.ts";
import { readRecord } from "../files/jsonl.ts";
import { AS_WRITTEN, type GitOptions, type GitResult } from "../git/git.ts";
import { type Repository, readUsersFile } from "../git/repository.ts";
import { escapeGlob, type Installed, recordInstalled, restoreInstalled } from "./installed.ts";
import { addWorktree, adminFolders, plainName, removeWorktrees } from "./registry.ts";
import { dependencyFolderOf } from "./snapshot.ts";
import { exportSubmodules, listInSubmodules, type Submodule, submoduleSchema } from "./submodules.ts";

export const HOME_CACHES = [".cache", ".npm", ".gradle", ".config/go", "Library/Caches"];
const LITTER = ["__pycache__/", "*.pyc", ".pytest_cache/", ".DS_Store"];
const CONVERSION = /[ \t]+(text|eol|crlf|ident|working-tree-encoding)(=\S*)?(?!\S)/g;

const paths = z.array(z.string()).readonly();

/** What is known about a worktree, kept beside it where no agent can write. */
const recordSchema = z.object({
  gitDir: z.string(),
  /** The worktree's folder within its slot. */
  name: z.string(),
  /** The paths of all submodules, checked out or not. */
  gitlinks: paths,
  /** Those whose files were put here. */
  submodules: z.array(submoduleSchema).readonly().optional(),
  /** Set-up ran on this tree-ish, under this recipe, and left these untracked paths. */
  setUp: z.object({ on: z.string(), recipe: z.string(), roots: paths, caches: paths }).optional(),
  /** Files copied in from the user's checkout. They are never committed. */
  copied: paths.optional(),
  /** The last job to work here. If that has no result in the journal, its edits may be nowhere else. */
  holder: z.number().optional(),
  /** The holder's worker, which names the branch that it saves to. Stored records use this key. */
  seat: z.string().optional(),
  /** An interrupted attempt left the worktree as it is, and saved it as this commit. */
  parked: z.object({ feature: z.string(), commit: z.string() }).optional(),
});
type WorktreeRecord = z.output<typeof recordSchema>;

/** A worktree, with a private home folder beside it. */
export class Worktree {
  readonly repository: Repository;
  readonly folder: string;
  readonly path: string;
  readonly home: string;
  #record: WorktreeRecord;

  private constructor(repository: Repository, folder: string, record: WorktreeRecord) {
    this.repository = repository;
    this.folder = folder;
    this.path = join(folder, record.name);
    this.home = join(folder, ".home");
    this.#record = record;
  }

  /** The worktree that an earlier start left in `folder`. */
  static find(repository: Repository, folder: string): Worktree | undefined {
    const file = join(folder, "record.json");
    if (!existsSync(file)) return undefined;
    const remedy = `Edits that are on no branch yet may be in ${folder}. Copy what you want, delete that folder, and run the same command again.`;
    const record = readRecord(file, recordSchema.parse, remedy);
    if (!isWithin(record.gitDir, repository.commonDir) && existsSync(record.gitDir))
      throw new Refusal(
        `${folder} belongs to another copy of this repository (${record.gitDir}). Go on there, or start a new run here with another --branch.`,
      );
    // Git gives a removed worktree's name to the next, and the repository may have moved. So ask who points here.
    const [gitDir] = adminFolders(repository, folder);
    if (!gitDir || !existsSync(join(folder, record.name))) return undefined;
    for (const lock of ["index.lock", "HEAD.lock"]) rmSync(join(gitDir, lock), { force: true });
    const worktree = new Worktree(repository, folder, record);
    if (gitDir !== record.gitDir) worktree.update({ gitDir });
    return worktree;
  }

  static async create(
    repository: Repository,
    folder: string,
    commit: string,
    gitlinks: readonly string[],
  ): Promise<Worktree> {
    if (existsSync(folder)) await removeWorktrees(repository, folder);
    const name = plainName(repository.root);
    const gitDir = await addWorktree(repository, join(folder, name), commit);
    const worktree = new Worktree(repository, folder, { name, gitlinks, gitDir });
    await worktree.#forgetSetUp();
    return worktree;
  }

  get record(): Readonly<WorktreeRecord> {
    return this.#record;
  }

  update(change: Partial<WorktreeRecord>): void {
    this.#record = { ...this.#record, ...change };
    replaceFile(join(this.folder, "record.json"), JSON.stringify(this.#record));
  }

  /** Set-up holds for this tree too, which makes the next comparison short. Not worth a write: the old one stays true. */
  extendSetUp(on: string): void {
    const { setUp } = this.#record;
    this.#record = { ...this.#record, setUp: setUp && { ...setUp, on } };
  }

  /** The worktree's own `.git` file is never trusted. */
  git(args: readonly string[], options?: GitOptions): Promise<GitResult> {
    const env = { GIT_DIR: this.#record.gitDir, GIT_WORK_TREE: this.path };
    const config = [
      `core.excludesFile=${join(this.folder, ".exclude")}`,
      `core.attributesFile=${join(this.folder, ".attributes")}`,
      `core.ignoreCase=${this.ignoresCase}`,
    ];
    return this.repository.git.run([...AS_WRITTEN, ...config.flatMap((setting) => ["-c", setting]), ...args], {
      cwd: this.path,
      ...options,
      env: { ...env, GIT_ATTR_NOSYSTEM: "1", ...options?.env },
    });
  }

  /** The records of a command that was given `-z`. */
  async records(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return (await this.git(args, options)).stdout.split("\0").slice(0, -1);
  }

  /** Whether the disk that it is on takes `a` and `A` for one name. */
  get ignoresCase(): boolean {
    return existsSync(join(this.folder, "RECORD.JSON"));
  }

  /** Puts HEAD on `head` and the files on `tree`, with nothing else there but what set-up left, if that is intact. */
  async checkout(head: string, tree: string, submodules: readonly Submodule[]): Promise<void> {
    if (this.#record.parked) this.update({ parked: undefined });
    const { setUp } = this.#record;
    if (!setUp || !(await restoreInstalled(this.repository.git, this.#installed(setUp)))) await this.#forgetSetUp();
    const { roots = [], caches = [] } = this.#record.setUp ?? {};
    const keep = (prefix: string): string[] =>
      [...roots, ...caches]
        .filter((path) => path.startsWith(prefix))
        .map((path) => `-e/${escapeGlob(path.slice(prefix.length))}`);
    await this.git(["checkout", "-q", "--force", "--detach", head]);
    if (tree !== head) await this.git(["read-tree", "--reset", "-u", tree]);
    await this.git(["clean", "-ffdxq", ...keep("")]);
    if (submodules.length > 0) this.update({ submodules });
    await exportSubmodules(this, submodules, keep);
  }

  /** Call right after set-up, on a clean checkout of `on`. */
  async rememberSetUp(
    on: string,
    recipe: string,
    caches: readonly string[],
    submodules: readonly Submodule[],
  ): Promise<void> {
    const untracked = (...flags: string[]): Promise<string[]> => this.records(["ls-files", "-z", "--others", ...flags]);
    const roots = [
      ...(await untracked("--directory")),
      ...(await listInSubmodules(this, submodules, ["--others", "--directory"])),
    ]
      .map((path) => path.replace(/\/$/, ""))
      .filter((path) => !path.endsWith("__pycache__"));
    const setUp = { on, recipe, roots, caches: [...caches] };
    // What set-up makes is not the worker's work, even where the project forgot to ignore it.
    const unignored = roots.length > 0 ? await untracked("--exclude-standard") : [];
    this.#writeExcludes([...new Set(unignored.map((path) => dependencyFolderOf(path) ?? path))]);
    await this.git(["read-tree", "--reset", "-u", on]);
    await recordInstalled(this.repository.git, this.#installed(setUp));
    this.update({ setUp });
  }

  async #forgetSetUp(): Promise<void> {
    this.update({ setUp: undefined });
    this.#writeExcludes([]);
    // Of the user's own attributes only the filters count. The rest would change bytes that the project leaves alone.
    const attributes = readUsersFile(this.repository, "core.attributesfile", "attributes");
    writeFileSync(join(this.folder, ".attributes"), attributes.replace(CONVERSION, ""));
    if (existsSync(this.home)) await this.repository.git.script(removalScript(this.home));
    mkdirSync(this.home);
  }

  #installed({ roots, caches }: Pick<Installed, "roots" | "caches">): Installed {
    const inTree = (path: string): string => `${this.#record.name}/${path}`;
    return {
      folder: this.folder,
      roots: [".home", ...roots.filter((root) => !caches.includes(root)).map(inTree)],
      caches: [...HOME_CACHES.map((path) => `.home/${path}`), ...caches.map(inTree)],
    };
  }

  #writeExcludes(own: readonly string[]): void {
    const users = readUsersFile(this.repository, "core.excludesfile", "ignore");
    const lines = [users, ...LITTER, ...own.map((path) => `/${escapeGlob(path)}`)];
    writeFileSync(join(this.folder, ".exclude"), `${lines.join("\n")}\n`);
  }
}
