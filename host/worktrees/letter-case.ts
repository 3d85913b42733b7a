import type { Worktree } from "./worktree.ts";

const EXACTLY = ["-c", "core.ignoreCase=false"];

const fold = (path: string): string => path.toLowerCase();
const prefixesOf = (path: string): string[] => path.split("/").map((_, i, parts) => parts.slice(0, i + 1).join("/"));

/**
 * On a disk that ignores case, git does not see `mv a A`. This makes such renames in the index, and returns
 * the groups of tracked files that differ only in case, of which the disk holds one each.
 */
export async function followCase(worktree: Worktree): Promise<string[][]> {
  const entries = new Map<string, string>();
  const spellings = new Map<string, Set<string>>();
  for (const record of await worktree.records(["ls-files", "-z", "--stage"])) {
    const path = record.slice(record.indexOf("\t") + 1);
    entries.set(path, record.slice(0, -path.length));
    for (const prefix of prefixesOf(path))
      spellings.set(fold(prefix), (spellings.get(fold(prefix)) ?? new Set<string>()).add(prefix));
  }
  const spelt = (path: string): string[] => [...(spellings.get(fold(path)) ?? [])];
  const onDisk = await worktree.records([...EXACTLY, "ls-files", "-z", "--others", "--exclude-standard"]);
  const stdin = onDisk.flatMap((found) => {
    const [old = "", twin] = spelt(found);
    const entry = entries.get(old);
    if (!entry || twin) return [];
    // A folder that is committed under two spellings has one on the disk, and nobody renamed it.
    const parts = found.split("/");
    const path = prefixesOf(old).map((prefix, i) => (spelt(prefix).length > 1 ? old.split("/")[i] : parts[i]));
    return [`${entry.replace(/^\d+/, "0")}${old}`, `${entry}${path.join("/")}`];
  });
  if (stdin.length > 0) await worktree.git([...EXACTLY, "update-index", "-z", "--index-info"], { stdin });
  return [...spellings.values()]
    .map((group) => [...group].filter((path) => entries.has(path)))
    .filter((group) => group.length > 1);
}
