import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { targetOf } from "../../../host/files/fs.ts";
import { loadExeca } from "../../../host/processes/execa.ts";
import { usablePath } from "../../../host/processes/search-path.ts";
import { escapeGlob } from "../../../host/worktrees/installed.ts";
import type { Settings } from "../../../protocols/settings/settings.ts";

// What no sandbox shows, even where it lies in a folder that is shown.

const CREDENTIALS = [
  ...[".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc"],
  ...[".claude", ".claude.json", ".anthropic", ".codex", ".gemini", ".password-store", ".gem/credentials"],
  ...[".config/anthropic", ".config/gh", ".config/gcloud", ".cargo/credentials", ".cargo/credentials.toml"],
];
const SYSTEM_SECRETS = ["/etc/ssh", "/sys/firmware", "/sys/kernel/debug", "/sys/kernel/tracing", "/Users", "/Volumes"];
const SECRET_FILES = [".env", ".env.*", ".netrc", ".git-credentials", ".ssh"];
const SYSTEM_FOLDERS = ["/etc", "/opt", "/usr"];
/** What packages brought is public, and too much to look through at each start. */
const PACKAGES = [
  ...["*/node_modules", "*/site-packages", "/usr/src/linux-*", "/usr/include", "/usr/local/include"],
  ...["/usr/lib*/*/*", "/usr/share/*/*", "/usr/local/lib*/*/*"],
];
/** Each file costs a mount, so a folder with more is hidden whole. */
const MAX_IN_FOLDER = 50;

export const expandHome = (path: string): string => resolve(path.replace(/^~/, homedir()));

/** The home folder is named too, because it may lie in a folder of the system's, such as /opt. */
export const privatePaths = (): string[] => [
  ...[".", ...CREDENTIALS].map((path) => join(homedir(), path)),
  ...SYSTEM_SECRETS,
];

/** The user's checkout, whose tools would test the wrong code, and what else they have hidden. */
export const offLimits = (root: string, { hidePaths = [] }: Settings): string[] => [
  root,
  ...hidePaths.map(expandHome).map(targetOf),
];

/**
 * What in the system's folders is not for everyone, by its mode or its name. A sandbox has the user's rights to
 * files whatever name it goes by, which for root is all of them.
 */
export async function restrictedPaths(skipped: readonly string[], folders = SYSTEM_FOLDERS): Promise<string[]> {
  const pruned = (globs: string[]): string[] => globs.flatMap((glob) => ["-path", glob, "-prune", "-o"]);
  const named = SECRET_FILES.flatMap((name) => ["-o", "-name", name]);
  const closed = ["(", "!", "-perm", "-o=r", "-o", "-type", "d", "!", "-perm", "-o=x", ...named, ")"];
  const args = [
    ...[...folders, ...pruned(skipped.map(escapeGlob))],
    ...["!", "-type", "l", ...closed, "-prune", "-print0", "-o", ...pruned(PACKAGES), "-true"],
  ];
  const execa = await loadExeca();
  const env = { PATH: usablePath() };
  const found = await execa("find", args, { env, extendEnv: false, stdin: "ignore", reject: false });
  // It exits with 1 for a folder that is missing.
  if (found.failed && found.exitCode !== 1) throw found;
  const paths = found.stdout.split("\0").slice(0, -1);
  const counts = new Map<string, number>();
  for (const path of paths) counts.set(dirname(path), (counts.get(dirname(path)) ?? 0) + 1);
  const isCrowded = (folder: string): boolean => (counts.get(folder) ?? 0) > MAX_IN_FOLDER && !folders.includes(folder);
  return [...new Set(paths.map((path) => (isCrowded(dirname(path)) ? dirname(path) : path)))];
}
