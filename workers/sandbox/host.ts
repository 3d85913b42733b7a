import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import type { Settings } from "../../protocols/settings.ts";
import { isWithin, readIfPresent, realPath, unlessUnreadable } from "../../state/files.ts";
import type { Repository } from "../../state/repository.ts";
import { usablePath } from "../../state/search-path.ts";
import { gitConfigText } from "./home.ts";

// What a sandbox needs from the user's machine, without the credentials that lie beside it.

const CREDENTIALS = [
  ...[".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc"],
  ...[".claude", ".claude.json", ".anthropic", ".codex", ".gemini", ".password-store", ".gem/credentials"],
  ...[".config/anthropic", ".config/gh", ".config/gcloud", ".cargo/credentials", ".cargo/credentials.toml"],
];
/** Installations whose programs need more than the folders beside `bin`. Other tools keep their tokens there. */
const INSTALLATIONS = [
  ...[".nvm", ".fnm", ".bun", ".yarn", ".config/yarn/global", ".nodenv", ".goenv", ".jenv", ".rvm", ".sdkman"],
  ...[".rye", ".pixi", ".ghcup", ".opam", ".local/share/fnm"],
];
const LOCAL_TOOLS = ["lib", "pipx", "share/pipx", "share/uv/python", "share/uv/tools", "share/mise/installs"];
const TOOLCHAIN_MARKS = ["conda-meta", "go.env", "pyvenv.cfg", "lib/jrt-fs.jar", "Cellar"];
const PREFIX_FOLDERS = ["lib", "lib64", "libexec", "share", "include"];
/** Version managers look under HOME, which the sandbox replaces. */
const MANAGERS = {
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  VOLTA_HOME: ".volta",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
};

/** The home folder is named too, because it may lie in a folder of the system's, such as /opt. */
export const privatePaths = (): string[] => [".", ...CREDENTIALS].map((path) => join(homedir(), path));

export const inHome = (path: string): string => resolve(path.replace(/^~/, homedir()));

export function managerHomes(): Record<string, string> {
  const homes = Object.entries(MANAGERS).map(([name, folder]) => [name, process.env[name] ?? join(homedir(), folder)]);
  return Object.fromEntries(homes.filter(([, path]) => existsSync(path ?? "")));
}

/** The installation that a folder on PATH belongs to, such as ~/.nvm for ~/.nvm/versions/node/v22/bin. */
function installationOf(bin: string): string[] {
  const home = homedir();
  if (bin === join(home, ".local", "bin")) return [bin, ...LOCAL_TOOLS.map((path) => join(home, ".local", path))];
  const known = INSTALLATIONS.map((path) => join(home, path)).find((path) => isWithin(bin, path));
  if (known) return [known];
  const prefix = dirname(bin);
  const isWhole = basename(bin) === ".bin" || TOOLCHAIN_MARKS.some((name) => existsSync(join(prefix, name)));
  if (prefix === home) return [bin];
  return isWhole ? [prefix] : [bin, ...PREFIX_FOLDERS.map((name) => join(prefix, name))];
}

/** The user's checkout, whose tools would test the wrong code, and what else they have hidden. */
export const offLimits = (root: string, { hidePaths = [] }: Settings): string[] => [
  root,
  ...hidePaths.map(inHome).map((path) => unlessUnreadable(() => realPath(path)) ?? path),
];

export const searchPath = (hidden: readonly string[]): string[] =>
  (usablePath() ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !hidden.some((path) => isWithin(realPath(folder), path)));

export function toolchainPaths(hidden: readonly string[]): string[] {
  const folders = searchPath(hidden).filter((folder) => existsSync(folder));
  const paths = [...folders, ...folders.map(realPath)].map((folder) => resolve(folder)).flatMap(installationOf);
  const all = [...new Set([...paths, ...Object.values(managerHomes())])].filter(
    (path) =>
      existsSync(path) &&
      path !== "/" &&
      !isWithin(homedir(), path) &&
      !hidden.some((folder) => isWithin(path, folder)),
  );
  return all.filter((path) => !all.some((other) => other !== path && isWithin(path, other)));
}

/** The parts of the repository that `git status`, `diff` and `log` read. */
export function gitPaths({ commonDir }: Repository): string[] {
  const objects = join(commonDir, "objects");
  const alternates =
    readIfPresent(join(objects, "info", "alternates"))
      ?.split("\n")
      .filter(Boolean) ?? [];
  const own = readdirSync(commonDir).filter((name) => /^(objects|refs|reftable|packed-refs|HEAD|shallow)$/.test(name));
  // Not all of `info`, because installers of hooks write there.
  return [
    ...[...own, "info/exclude", "info/attributes"].map((name) => join(commonDir, name)),
    ...alternates.map((path) => resolve(objects, path)),
  ];
}

/** The repository's config holds remotes, and often their tokens. Only its format is passed on. */
export function safeGitConfig({ config }: Repository, excludes: string): string {
  const kept =
    /^(core\.(repositoryformatversion|filemode|ignorecase|autocrlf|symlinks)|extensions\.(objectformat|refstorage))$/;
  // Owners can differ inside a sandbox, which would make git read every file again.
  const own = Object.entries({ "core.excludesFile": excludes, "core.checkStat": "minimal" });
  return gitConfigText([...[...config].filter(([key, value]) => kept.test(key) && /^\w+$/.test(value)), ...own]);
}
