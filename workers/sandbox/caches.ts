import { join } from "node:path";
import { quote } from "../../protocols/text.ts";

// A repository's set-ups share what they download. Later commands can read it, and not change it.

/** Caches that set-up fills and no later command needs. The names with `npm_config` serve pnpm 10 and Yarn 1 too. */
const DOWNLOADS = [
  ...["npm_config_cache", "npm_config_store_dir", "npm_config_cache_folder", "BUN_INSTALL_CACHE_DIR"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR"],
];
/** Caches that builds read their dependencies from. */
const SOURCES = ["CARGO_HOME", "GOMODCACHE", "COREPACK_HOME", "YARN_GLOBAL_FOLDER", "pnpm_config_store_dir"];
/** Maven and Gradle write to these as they build, so each home folder gets a copy of what the first set-up left. */
const COPIED = [".m2/repository", ".m2/wrapper", ".gradle/caches/modules-2", ".gradle/wrapper"];

export const cachePath = (caches: string, variable: string): string => join(caches, variable.toLowerCase());

export const cacheVariables = (caches: string, home: string, isSetUp: boolean): Record<string, string> => ({
  ...Object.fromEntries([...SOURCES, ...(isSetUp ? DOWNLOADS : [])].map((name) => [name, cachePath(caches, name)])),
  // By default they lie in Poetry's cache, where all worktrees would share one.
  POETRY_VIRTUALENVS_PATH: join(home, ".cache", "pypoetry", "virtualenvs"),
});

/** A script that copies those folders where they are missing. Each appears whole or not at all. */
export const copyDownloads = (from: string, to: string): string => `for name in ${COPIED.join(" ")}; do
  from=${quote(from)}/$name to=${quote(to)}/$name
  [ -d "$from" ] && [ ! -e "$to" ] && mkdir -p "\${to%/*}" && part=$(mktemp -d "$to.XXXXXX") || continue
  cp -Rp "$from/." "$part" && [ ! -e "$to" ] && mv "$part" "$to" || rm -rf "$part"
done 2>/dev/null`;
