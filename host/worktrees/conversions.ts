import { lstatSync, readFileSync, type Stats } from "node:fs";
import { join, posix } from "node:path";
import { linesOf, originsOf } from "../../protocols/lines.ts";
import { plainPath, sizeOf, unlessUnreadable } from "../files/fs.ts";
import { listTree, readBytes, type TreeEntry, withIndex, writeBlob } from "../git/commits.ts";
import type { Worktree } from "./worktree.ts";

const CONVERTING = ["text", "eol", "crlf", "ident", "working-tree-encoding", "filter"];
const MAX_BYTES = 10e6;

export const isAttributes = (path: string): boolean => posix.basename(path) === ".gitattributes";

/** Of what is at `path` itself, if no link leads there. */
export function statsOf(root: string, path: string): Stats | undefined {
  return unlessUnreadable(() => {
    const plain = plainPath(root, path);
    return plain === undefined ? undefined : lstatSync(plain);
  });
}

/** Spares most repositories a process. */
function mayHaveAttributes({ path: root, folder, repository }: Worktree, paths: readonly string[]): boolean {
  const folders = new Set(paths.flatMap((path) => path.split("/").map((_, i, parts) => parts.slice(0, i).join("/"))));
  return (
    sizeOf(join(folder, ".attributes")) + sizeOf(join(repository.commonDir, "info/attributes")) > 0 ||
    [...folders].some((each) => statsOf(root, join(each, ".gitattributes")))
  );
}

/** Those of `paths` for which one of `attributes` has a value that passes `test`. */
async function pathsWith(
  worktree: Worktree,
  paths: readonly string[],
  attributes: readonly string[],
  test: (value: string) => boolean,
): Promise<Set<string>> {
  if (paths.length === 0 || !mayHaveAttributes(worktree, paths)) return new Set();
  const records = await worktree.records(["check-attr", "-z", "--stdin", ...attributes], { stdin: paths });
  return new Set(records.filter((_, i) => i % 3 === 0 && test(records[i + 2] ?? "")));
}

export const inLfs = (worktree: Worktree, paths: readonly string[]): Promise<Set<string>> =>
  pathsWith(worktree, paths, ["filter"], (value) => value === "lfs");

/** `edited`, with the stored bytes of each line that is still as it was checked out. */
function carryEdit(stored: Buffer, checkedOut: Buffer, edited: Buffer): Buffer {
  const [real = [], seen = [], now = []] = [stored, checkedOut, edited].map((each) => linesOf(each.toString("latin1")));
  if (stored.equals(checkedOut) || real.length !== seen.length) return edited;
  const lines = originsOf(seen, now).map(({ index, isKept }, i) => (isKept ? real[index] : now[i]));
  return Buffer.from(lines.join(""), "latin1");
}

/**
 * Git does not store every file as it found it: one that was committed with CRLF before its attributes called it
 * text is rewritten whole, touched or not. This gives the entries to use instead, for those of the `modified` files.
 */
export async function undoConversions(
  worktree: Worktree,
  modified: readonly string[],
  edited: readonly string[],
): Promise<TreeEntry[]> {
  const { repository, path: root } = worktree;
  const files = modified.filter((path) => statsOf(root, path)?.isFile());
  const converts = (value: string): boolean => !["unspecified", "unset", "auto"].includes(value);
  const suspects = edited.some(isAttributes) ? new Set(files) : await pathsWith(worktree, files, CONVERTING, converts);
  if (suspects.size === 0) return [];
  const tree = (await worktree.git(["write-tree"])).stdout.trim();
  const old = (await listTree(repository, tree)).filter(
    ({ path, mode }) => suspects.has(path) && mode.startsWith("100"),
  );
  const pointers = await inLfs(worktree, [...suspects]);
  return withIndex(repository, tree, async (options) => {
    await worktree.git(["checkout-index", "-z", "--stdin"], { ...options, stdin: old.map(({ path }) => path) });
    const isUnstable = new Set(await worktree.records(["ls-files", "-z", "--modified"], options));
    const entries: TreeEntry[] = [];
    for (const { path, blob } of old) {
      const { size = 0, mode: bits = 0 } = statsOf(root, path) ?? {};
      const mode = bits & 0o100 ? "100755" : "100644";
      const isEditable = isUnstable.has(path) && !pointers.has(path) && size <= MAX_BYTES;
      if (!isEditable && size !== sizeOf(join(options.cwd, path))) continue;
      const [seen, now] = [options.cwd, root].map((folder) => unlessUnreadable(() => readFileSync(join(folder, path))));
      if (!seen || !now) continue;
      if (now.equals(seen)) entries.push({ path, mode, blob });
      else if (isEditable) {
        const stored = (await readBytes(repository, blob, Infinity)) ?? seen;
        entries.push({ ...(await writeBlob(repository, path, carryEdit(stored, seen, now))), mode });
      }
    }
    return entries;
  });
}
