import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { quote } from "../../protocols/text.ts";
import { readIfPresent, replaceFile } from "../files/fs.ts";
import type { Repository } from "../git/repository.ts";
import type { Worktree } from "./worktree.ts";

// The user's git folder holds their stash, their other branches and their remotes' tokens. So commands get a
// repository of their own, whose objects are copies of what leads to the commits that the run checks out.

/** Older commits are left out, as in a shallow clone, so that a long history does not hold up the start. */
const MAX_COMMITS = 10_000;
/** Tools find what has changed by comparing with these. */
const MAIN_BRANCHES = ["main", "master"].flatMap((name) => [`refs/heads/${name}`, `refs/remotes/origin/${name}`]);
/** A partial clone lacks some objects, which are not fetched for this. */
const LIST = "git rev-list --objects --missing=allow-promisor --stdin";
const PACK = "git pack-objects -q --delta-base-offset --stdout";
const FORMAT = /^(core\.repositoryformatversion|extensions\.objectformat)$/;

export const gitConfigText = (entries: readonly (readonly [key: string, value: string])[]): string =>
  entries.map(([key, value]) => `[${key.replace(".", "]\n\t")} = ${JSON.stringify(value)}\n`).join("");

/** A folder beside the run's worktrees. */
export const SHARED_HISTORY = "shared.history";

/** The worktree's own git folder, and the run's objects. */
export const historyFolders = ({ folder }: Worktree): { own: string; shared: string } => ({
  own: join(folder, ".history"),
  shared: join(dirname(folder), SHARED_HISTORY),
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
export class HistoryCopy {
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
    const listed = await git.text(["rev-list", "--boundary", `--max-count=${MAX_COMMITS}`, head]);
    const commits = new Set(listed.replaceAll("-", "").split("\n"));
    const cut = [
      ...(listed.match(/(?<=^-)\w+/gm) ?? []),
      ...(readIfPresent(join(commonDir, "shallow"))?.split("\n") ?? []),
    ];
    const refs = await this.#refsAmong(commits, head);
    mkdirSync(join(shared, "pack"), { recursive: true });
    const wanted = join(shared, "wanted");
    writeFileSync(wanted, lines([...commits, ...refs.values()]));
    // Git makes a pack in its own folder, and cannot rename it to another disk.
    await this.#run(`${LIST} --no-walk <${quote(wanted)} | ${PACK} | ${into(shared)} git index-pack --stdin`);
    const start = {
      commit: head,
      files: {
        "packed-refs": lines([...refs].map(([name, id]) => `${id} ${name}`)),
        shallow: lines(cut.filter((id) => commits.has(id))),
        "info/exclude": readIfPresent(join(commonDir, "info", "exclude")) ?? "",
      },
    };
    replaceFile(note, JSON.stringify(start));
    return start;
  }

  /** By name, the tags of these commits, and each main branch as far as `head` shares it. */
  async #refsAmong(commits: ReadonlySet<string>, head: string): Promise<Map<string, string>> {
    const { git } = this.#repository;
    const listed = (await git.text(["show-ref", "--dereference"], { allow: [1] })).split("\n");
    const all = new Map(listed.map((line) => line.split(" ").reverse() as [name: string, id: string]));
    const isKept = ([name, id]: [string, string]): boolean =>
      /^refs\/tags\/[^^]+$/.test(name) && commits.has(all.get(`${name}^{}`) ?? id);
    const refs = new Map([...all].filter(isKept));
    for (const name of MAIN_BRANCHES) {
      const id = all.get(name);
      const shared = id && (commits.has(id) ? id : await git.text(["merge-base", head, id], { allow: [1] }));
      if (shared && commits.has(shared)) refs.set(name, shared);
    }
    return refs;
  }

  async #copy(shared: string, start: string, head: string, tree: string): Promise<void> {
    const key = `${head} ${tree}`;
    const feed = (have: string): string => `printf '%s\\n' ${head} ${tree} ^${start} ^${have} '^${have}^{tree}'`;
    const store = `--window=0 --compression=0 | ${into(shared)} git unpack-objects -q`;
    // The quick way fails if git has collected the latest commit, or a partial clone lacks an object.
    const script = `${feed(this.#latest ?? start)} | ${PACK} --revs ${store} || ${feed(start)} | ${LIST} | ${PACK} ${store}`;
    const copy = this.#copies.get(key) ?? this.#run(script);
    this.#copies.set(key, copy);
    await copy.catch((error) => {
      this.#copies.delete(key);
      throw error;
    });
    this.#latest = head;
  }

  async #run(script: string): Promise<void> {
    const { git, root } = this.#repository;
    await git.script(`set -o pipefail; cd ${quote(root)} && { ${script}; }`, { name: "git pack-objects" });
  }
}

const lines = (items: readonly string[]): string => items.map((item) => `${item}\n`).join("");

const into = (objects: string): string => `GIT_OBJECT_DIRECTORY=${quote(objects)}`;
