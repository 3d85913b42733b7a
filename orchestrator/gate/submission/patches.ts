import type { FileChange } from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";

export const MAX_PATCH_BYTES = 64_000_000;

export interface FilePatch {
  path: string;
  added: string;
  removed: string;
}

/** One entry for each of `changes`, as far as the patch goes. Git lists both in the same order. */
function splitPatch(patch: string, changes: readonly FileChange[]): FilePatch[] {
  const files = new Map<string, string[]>();
  for (const section of `\n${patch}`.split("\ndiff --git ").slice(1)) {
    const [header = "", ...lines] = section.split("\n");
    const start = lines.findIndex((line) => line.startsWith("@@"));
    // A file that becomes a link has two sections under one header.
    files.set(header, (files.get(header) ?? []).concat(start < 0 ? [] : lines.slice(start)));
  }
  return [...files.values()].map((lines, i) => {
    const side = (sign: string): string =>
      lines.flatMap((line) => (line.startsWith(sign) ? [line.slice(1)] : [])).join("\n");
    return { path: changes[i]?.path ?? "", added: side("+"), removed: side("-") };
  });
}

export async function readPatches(
  repository: Repository,
  base: string,
  tree: string,
  changes: readonly FileChange[],
): Promise<FilePatch[]> {
  const args = ["diff-tree", "-r", "-p", "-U0", "--text", "--no-renames", base, tree];
  if (changes.length === 0) return [];
  const patch = await repository.git.text(args, { maxBytes: MAX_PATCH_BYTES });
  const patches = splitPatch(patch, changes);
  // A patch that reached the limit ends in the middle of a file.
  return Buffer.byteLength(patch) >= MAX_PATCH_BYTES - 1 ? patches.slice(0, -1) : patches;
}
