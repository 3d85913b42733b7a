import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../../host/digest.ts";
import { removalScript } from "../../../host/files/fs.ts";
import { type PathMap, pathInside } from "../../../host/sandbox/policy.ts";
import { workFolder } from "../../../host/worktrees/registry.ts";
import type { Worktree } from "../../../host/worktrees/worktree.ts";
import { quote } from "../../../protocols/text.ts";

// Set-up runs the code that it sets up, so only the user's own commit may fill the repository's cache. Every other
// set-up gets a copy of that for its worktree. Other commands can change neither.

type CacheOwner = "repository" | "worktree";

export interface CacheChoice {
  owner: CacheOwner;
  /** The plan's set-up. An agent may have written it, so each has a cache of its own in the repository. */
  init: string;
}

/** Caches that set-up fills and no later command needs. The names with `npm_config` serve pnpm 10 and Yarn 1 too. */
const DOWNLOADS = [
  ...["npm_config_cache", "npm_config_store_dir", "npm_config_cache_folder", "BUN_INSTALL_CACHE_DIR"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR"],
];
/** Caches that builds read their dependencies from. */
const SOURCES = ["CARGO_HOME", "GOMODCACHE", "COREPACK_HOME", "YARN_GLOBAL_FOLDER", "pnpm_config_store_dir"];
/** Maven and Gradle write to these as they build, so each home folder gets a copy. */
const COPIED = [".m2/repository", ".m2/wrapper", ".gradle/caches/modules-2", ".gradle/wrapper"];

/** Copies a folder to where there is none. It appears whole or not at all. */
const COPY = `copy_once() {
  [ -d "$1" ] && [ ! -e "$2" ] && mkdir -p "\${2%/*}" && part=$(mktemp -d "$2.XXXXXX") || return 0
  cp -Rp "$1/." "$part" && [ ! -e "$2" ] && mv "$part" "$2" || { chmod -R u+w "$part"; rm -rf "$part"; }
} 2>/dev/null`;

/** Cargo looks for the user's settings among its downloads, where another set-up may be reading them. */
const CARGO_SETTINGS = `mine=~/.cargo/config.toml shared=$CARGO_HOME/config.toml
if [ -e "$mine" ]; then part=$(mktemp "$shared.XXXXXX") && cp "$mine" "$part" && mv "$part" "$shared"
elif [ -e "$shared" ]; then rm -f "$shared"; fi`;

export const cacheFolders = ({ repository, folder }: Worktree): Record<CacheOwner, string> => ({
  repository: join(workFolder(repository), "caches"),
  worktree: join(folder, "package.caches"),
});

/** Beside the worktree's cache, where no set-up can remove it. */
const markOf = ({ folder }: Worktree): string => join(folder, ".has-own-cache");

export const hasOwnCache = (worktree: Worktree): boolean => existsSync(markOf(worktree));

export async function dropOwnCache(worktree: Worktree): Promise<void> {
  await worktree.repository.git.script(removalScript(cacheFolders(worktree).worktree));
  rmSync(markOf(worktree), { force: true });
}

/** Leads to the cache of the latest set-up, so that a sandbox that is running sees what `run_setup` fetched. */
const linkOf = (worktree: Worktree): string => join(cacheFolders(worktree).worktree, "current");

export function cacheVariables(worktree: Worktree, pathMap: PathMap, isSetUp: boolean): Record<string, string> {
  const [cache = "", home = ""] = [linkOf(worktree), worktree.home].map((path) => pathInside(path, pathMap));
  const names = [...SOURCES, ...(isSetUp ? DOWNLOADS : [])];
  return {
    ...Object.fromEntries(names.map((name) => [name, join(cache, name.toLowerCase())])),
    // By default they lie in Poetry's cache, where all worktrees would share one.
    POETRY_VIRTUALENVS_PATH: join(home, ".cache", "pypoetry", "virtualenvs"),
  };
}

interface OpenCache {
  /** The one folder of the caches that this set-up may write to. */
  folder: string;
  /** Scripts for its sandbox, to run before it and after it has passed. */
  before: string;
  after: string;
}

export function openCache(worktree: Worktree, pathMap: PathMap, { owner, init }: CacheChoice): OpenCache {
  const all = cacheFolders(worktree);
  const folders = { ...all, repository: join(all.repository, digestOf(init)) };
  const storeOf = (name: CacheOwner): string => pathInside(join(folders[name], "store"), pathMap);
  for (const folder of [folders[owner], folders.worktree]) mkdirSync(folder, { recursive: true });
  if (owner === "worktree") writeFileSync(markOf(worktree), "");
  rmSync(linkOf(worktree), { recursive: true, force: true });
  symlinkSync(storeOf(owner), linkOf(worktree));
  const store = quote(storeOf(owner));
  const copyEach = (from: string, to: string): string =>
    `for name in ${COPIED.join(" ")}; do copy_once ${from}/$name ${to}/$name; done`;
  return {
    folder: folders[owner],
    before: [
      COPY,
      `copy_once ${quote(storeOf("repository"))} ${store}`,
      `[ -d ${store}/cargo_home ] || mkdir -p ${store}/cargo_home`,
      CARGO_SETTINGS,
      copyEach(store, "~"),
    ].join("\n"),
    after: owner === "worktree" ? "" : `${COPY}\n${copyEach("~", store)}`,
  };
}
