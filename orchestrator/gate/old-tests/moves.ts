import { basename } from "node:path";
import { ABSENT, type FileChange, readBlob } from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { isTestCase } from "../../../project/source/file-kinds.ts";
import { shapeOf } from "../../../project/source/follow-edits.ts";
import { mayHoldInlineTests } from "../../../project/source/inline-tests.ts";

const MAX_BYTES = 100_000;

/** Where files have gone, by git's measure of likeness, by their name, or by their shape. */
export async function findMoves(
  repository: Repository,
  origin: string,
  commit: string,
  changes: readonly FileChange[],
): Promise<Map<string, string>> {
  const moves = new Map<string, string>();
  if (changes.every(({ after }) => after.mode !== ABSENT)) return moves;
  const args = ["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", origin, commit];
  const records = await repository.git.records(args);
  for (let i = 0; i < records.length; i += 3) moves.set(records[i + 1] ?? "", records[i + 2] ?? "");

  // Git compares whole lines, and in a short test file a rename may touch most of them.
  const keysOf = async (path: string, blob: string): Promise<string[]> => {
    const text = (isTestCase(path) || mayHoldInlineTests(path)) && (await readBlob(repository, blob, MAX_BYTES));
    return [basename(path), ...(text ? [`/${shapeOf(text)}`] : [])];
  };
  const taken = new Set(moves.values());
  const gone = changes.filter(({ path, after }) => after.mode === ABSENT && !moves.has(path));
  const added = new Map<string, string>();
  for (const { path, before, after } of gone.length > 0 ? changes : [])
    if (before.mode === ABSENT && !taken.has(path))
      for (const key of await keysOf(path, after.blob)) added.set(key, path);
  for (const { path, before } of gone) {
    const [to] = (await keysOf(path, before.blob)).flatMap((key) => added.get(key) ?? []);
    if (to) moves.set(path, to);
  }
  return moves;
}
