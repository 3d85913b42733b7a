import { readBlob, type TreeEntry, writeBlob } from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { isCode, isTestCase, stemOf } from "../../../project/source/file-kinds.ts";
import { followInsertions, followMoves, followRenames, renamesIn } from "../../../project/source/follow-edits.ts";
import { mayHoldInlineTests, splitInlineTests } from "../../../project/source/inline-tests.ts";
import type { Guards } from "../guards.ts";
import type { PutBack } from "./put-back.ts";

const MAX_BYTES = 1_000_000;

export interface Followed {
  entries: TreeEntry[];
  /** The files in which nothing else was changed. */
  whole: string[];
}

const read = async (repository: Repository, name: string): Promise<string> =>
  (await readBlob(repository, name, MAX_BYTES)) ?? "";

/** Old files, each with the edits that `follow` takes from its version in `commit`. */
async function followEach(
  repository: Repository,
  commit: string,
  entries: readonly TreeEntry[],
  follow: (old: string, now: string, path: string) => string,
): Promise<Followed> {
  const followed: Followed = { entries: [], whole: [] };
  for (const entry of entries) {
    const [old, now] = [await read(repository, entry.blob), await read(repository, `${commit}:${entry.path}`)];
    const isText = old && now && old.length < MAX_BYTES / 4 && !/[\0\ufffd]/.test(old);
    const text = isText ? follow(old, now, entry.path) : old;
    followed.entries.push(
      text === old ? entry : { ...(await writeBlob(repository, entry.path, text)), mode: entry.mode },
    );
    if (isText && text === now) followed.whole.push(entry.path);
  }
  return followed;
}

/** The old settings, with what was only added to them. */
export const followAdditions = (repository: Repository, commit: string, { harness }: PutBack): Promise<Followed> =>
  followEach(repository, commit, harness, followInsertions);

/** The user's tests, with the names that the code has changed and, if `withMoves`, the places. */
export async function followCode(
  repository: Repository,
  guards: Guards,
  commit: string,
  { tests, changes, moves }: PutBack,
  withMoves: boolean,
): Promise<Followed> {
  const source = changes.filter(({ path }) => isCode(path) && !guards.isTest(path));
  const codeOf = async ({ path, blob }: TreeEntry): Promise<string> => {
    const text = await read(repository, blob);
    return mayHoldInlineTests(path) ? splitInlineTests(text).code.join("") : text;
  };
  const isRenamedInCode = renamesIn(
    await Promise.all(
      source.map(async ({ before, after }) => ({ old: await codeOf(before), now: await codeOf(after) })),
    ),
  );
  const renamedFiles = new Set([...moves].map(([from, to]) => `${stemOf(from)} ${stemOf(to)}`));
  const isRename = (from: string, to: string): boolean =>
    renamedFiles.has(`${from} ${to}`) || isRenamedInCode(from, to);
  const changed = [...source.map(({ path }) => path), ...[...moves].flat()];
  const placed = tests.map((entry) => ({ ...entry, path: moves.get(entry.path) ?? entry.path }));
  return followEach(repository, commit, placed, (old, now, path) =>
    isCode(path) || isTestCase(path)
      ? followRenames(withMoves ? followMoves(old, now, changed) : old, now, isRename)
      : old,
  );
}
