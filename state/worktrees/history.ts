import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { quote } from "../../protocols/text.ts";
import { readIfPresent, replaceFile } from "../files.ts";
import { GitError } from "../git.ts";
import type { Repository } from "../repository.ts";
import type { Worktree } from "./worktree.ts";

// The user's git folder holds their stash, their other branches and their remotes' tokens. So commands get a
// repository of their own, whose objects are copies of what leads to the commits that the run checks out.

/** Older commits are left out, as in a shallow clone, so that a long history does not hold up the start. */
const MAX_COMMITS = 10_000;
/** Tools name versions after tags, and find what has changed by comparing with the main branch. */
const REFS = [
  "refs/tags",
  ...["main", "master"].flatMap((name) => [`refs/heads/${name}`, `refs/remotes/origin/${name}`]),
];
const PACK = "git pack-objects -q --revs --delta-base-offset --missing=allow-promisor";
const FORMAT = /^(core\.repositoryformatversion|extensions\.objectformat)$/;

export const gitConfigText = (entries: readonly (readonly [key: string, value: string])[]): string =>
  entries.map(([key, value]) => `[${key.replace(".", "]\n\t")} = ${JSON.stringify(value)}\n`).join("");

/** The worktree's own git folder, and the run's objects. */
export const historyFolders = ({ folder }: Worktree): { own: string; shared: string } => ({
  own: join(folder, ".history"),
  shared: join(dirname(folder), "shared.history"),
});

export const historyConfig = ({ repository: { config }, folder, ignoresCase }: Worktree): string =>
  gitConfigText([
    ...[...config].filter(([key]) => FORMAT.test(key)),
    ["core.ignoreCase", String(ignoresCase)],
    ["core.excludesFile", join(folder, ".exclude")],
    // Owners can differ inside a sandbox, which would make git read every file again.
    ["core.checkStat", "minimal"],
  ]);

interface Start {
  commit: string;
  /** The files that each worktree's git folder gets. */
  files: Record<string, string>;
}

/** Gives the worktrees of one run their history. */
export class History {
  readonly #repository: Repository;
  readonly #copies = new Map<string, Promise<unknown>>();
  #start: Promise<Start> | undefined;
  /** The latest commit whose history is known to be there. */
  #latest: string | undefined;

  constructor(repository: Repository) {
    this.#repository = repository;
  }

  /** Call after a checkout, while nothing runs there. `head` is a commit's id, and `tree` any id that names a tree. */
  async show(worktree: Worktree, head: string, tree: string): Promise<void> {
    const { own, shared } = historyFolders(worktree);
    this.#start ??= this.#begin(shared, head).catch((error) => {
      this.#start = undefined;
      throw error;
    });
    const { commit, files } = await this.#start;
    if (head !== commit || tree !== commit) await this.#copy(shared, commit, head, tree);
    for (const path of [own, join(worktree.path, ".git")]) rmSync(path, { recursive: true, force: true });
    for (const folder of ["refs", "objects/info", "info"]) mkdirSync(join(own, folder), { recursive: true });
    const texts = { HEAD: `${head}\n`, config: historyConfig(worktree), "objects/info/alternates": `${shared}\n` };
    for (const [name, text] of Object.entries({ ...files, ...texts })) if (text) writeFileSync(join(own, name), text);
    copyFileSync(join(worktree.record.gitDir, "index"), join(own, "index"));
    writeFileSync(join(worktree.path, ".git"), `gitdir: ${own}\n`);
  }

  /** One pack for all that came before the run. It is kept for later starts. */
  async #begin(shared: string, head: string): Promise<Start> {
    const note = join(shared, "start.json");
    const kept = readIfPresent(note);
    if (kept) return JSON.parse(kept);
    const { git, commonDir } = this.#repository;
    const [listed, refs] = await Promise.all([
      git.text(["rev-list", "--boundary", `--max-count=${MAX_COMMITS}`, head]),
      git.text(["for-each-ref", "--format=%(objectname) %(refname) %(*objectname)", ...REFS]),
    ]);
    const commits = new Set(listed.replaceAll("-", "").split("\n"));
    const cut = [
      ...(listed.match(/(?<=^-)\w+/gm) ?? []),
      ...(readIfPresent(join(commonDir, "shallow"))?.split("\n") ?? []),
    ];
    const shallow = cut.filter((id) => commits.has(id));
    const within = refs
      .split("\n")
      .map((line) => line.split(" "))
      .filter(([id = "", , tagged]) => commits.has(tagged || id));
    mkdirSync(join(shared, "pack"), { recursive: true });
    const wanted = join(shared, "wanted");
    writeFileSync(wanted, lines([...shallow.map((id) => `--shallow ${id}`), head, ...within.map(([id = ""]) => id)]));
    // Git makes a pack in its own folder, and cannot rename it to another disk.
    await this.#run(`${PACK} --stdout <${quote(wanted)} | ${into(shared)} git index-pack --stdin >/dev/null`);
    const start = {
      commit: head,
      files: {
        "packed-refs": lines(within.map(([id, name]) => `${id} ${name}`)),
        shallow: lines(shallow),
        "info/exclude": readIfPresent(join(commonDir, "info", "exclude")) ?? "",
      },
    };
    replaceFile(note, JSON.stringify(start));
    return start;
  }

  #copy(shared: string, start: string, head: string, tree: string): Promise<unknown> {
    const key = `${head} ${tree}`;
    const without = (have: string): string =>
      `printf '%s\\n' ${head} ${tree} ^${start} ^${have} '^${have}^{tree}' | ${PACK} --window=0 --compression=0 --stdout | ${into(shared)} git unpack-objects -q`;
    // The latest may be a candidate that git has since collected.
    const copy = this.#copies.get(key) ?? this.#run(`${without(this.#latest ?? start)} || ${without(start)}`);
    this.#copies.set(key, copy);
    return copy.then(
      () => {
        this.#latest = head;
      },
      (error) => {
        this.#copies.delete(key);
        throw error;
      },
    );
  }

  async #run(script: string): Promise<void> {
    const { git, root } = this.#repository;
    const { status, stderr } = await git.script(`set -o pipefail; cd ${quote(root)} && { ${script}; }`);
    if (status !== 0) throw new GitError(["pack-objects"], stderr);
  }
}

const lines = (items: readonly string[]): string => items.map((item) => `${item}\n`).join("");

const into = (objects: string): string => `GIT_OBJECT_DIRECTORY=${quote(objects)}`;
