import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { quote } from "../../protocols/text.ts";
import { plainPath } from "../files/fs.ts";
import type { Git } from "../git/git.ts";

export const escapeGlob = (path: string): string => path.replace(/[\\*?[\] ]/g, "\\$&");

/** What set-up left in a worktree's folder. All paths are relative to that folder. */
export interface Installed {
  folder: string;
  roots: readonly string[];
  /** Free to change. */
  caches: readonly string[];
}

// `find` looks at a large dependency folder far faster than Node does, and does not hold up its one thread.
function find({ folder, roots, caches }: Installed, test: string): string {
  const pruned = caches.map((cache) => `-path ${quote(escapeGlob(`./${cache}`))} -prune -o`).join(" ");
  return `cd ${quote(folder)} && find ${roots.map((root) => quote(`./${root}`)).join(" ")} ${pruned} ${test} -print0`;
}

const stamp = ({ folder }: Installed): void => writeFileSync(join(folder, ".stamp"), "stamp\n");

export async function recordInstalled(git: Git, installed: Installed): Promise<void> {
  const { status } = await git.script(`${find(installed, "")} > .manifest`, { allow: [1] });
  // Without a stamp, what could not be listed in full is never taken for intact.
  if (status === 0) stamp(installed);
  else rmSync(join(installed.folder, ".stamp"), { force: true });
}

/**
 * Removes what has been added since set-up. False if something that set-up made was changed or removed,
 * which only another set-up can mend. A file's change time cannot be forged, so nothing needs to be read.
 */
export async function restoreInstalled(git: Git, installed: Installed): Promise<boolean> {
  const { folder, roots } = installed;
  if (roots.some((root) => !plainPath(folder, root))) return false;
  const { status, stdout } = await git.script(find(installed, "-cnewer .stamp"), { allow: [1] });
  if (status !== 0) return false;
  if (stdout === "") return true;

  const manifest = new Set(readFileSync(join(folder, ".manifest"), "utf8").split("\0"));
  const changed = stdout.split("\0").slice(0, -1);
  const changedSet = new Set(changed);
  const expected = [...manifest].filter((path) => changedSet.has(dirname(path)));
  try {
    // Reading a folder throws if what changed is in fact a file.
    const folders = changed.filter((path) => manifest.has(path));
    if (folders.some((path) => !plainPath(folder, `${path}/x`))) return false;
    const present = new Set(
      folders.flatMap((path) => readdirSync(join(folder, path)).map((name) => `${path}/${name}`)),
    );
    if (!expected.every((path) => present.has(path))) return false;
    for (const path of changed)
      if (!manifest.has(path) && manifest.has(dirname(path))) rmSync(join(folder, path), { recursive: true });
  } catch {
    return false;
  }
  stamp(installed);
  return true;
}
