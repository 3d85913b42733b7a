import { isUtf8 } from "node:buffer";
import {
  ABSENT,
  changesBetween,
  type FileChange,
  readBlob,
  readBytes,
  type TreeEntry,
  writeBlob,
} from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { isTestCase, isTestSupport, type Matcher } from "../../../project/source/file-kinds.ts";
import { inlineTestItems, mayHoldInlineTests, withInlineTestsOf } from "../../../project/source/inline-tests.ts";
import { holdsRunnerSettings, withOldSettings } from "../../../project/source/manifests.ts";
import type { Expectations } from "../expectations.ts";
import { findMoves } from "./moves.ts";

/** How a commit differs from the start of the run in the files that judge it. */
export interface PutBack {
  /** The user's tests, where the commit has them otherwise or not at all. */
  tests: TreeEntry[];
  /** The same for settings and scripts. One that is new is taken out. */
  harness: TreeEntry[];
  /** Test files that are new, which may lean on what is put back, or hide a failure. */
  added: string[];
  /** Every difference that no permit covers. */
  changes: FileChange[];
  moves: ReadonlyMap<string, string>;
  /** Source files that are gone, with the tests inside them. */
  unplaced: string[];
}

/** A file that holds both, with its code or dependencies as they are now and its tests or settings as they were. */
async function mixed(
  repository: Repository,
  { path, before, after }: FileChange,
  merge: (old: string, now: string) => string,
): Promise<TreeEntry[]> {
  if (before.mode === ABSENT || after.mode === ABSENT) return [];
  const versions = await Promise.all([before, after].map(({ blob }) => readBytes(repository, blob)));
  // Latin-1 carries any bytes through unchanged.
  const encoding = versions.every((bytes) => bytes && isUtf8(bytes)) ? "utf8" : "latin1";
  const [old = "", now = ""] = versions.map((bytes) => bytes?.toString(encoding));
  const text = merge(old, now);
  return text === now
    ? []
    : [{ ...(await writeBlob(repository, path, Buffer.from(text, encoding))), mode: after.mode }];
}

/** Tests inside source files go back into their file, wherever it has moved, unless they have left it unchanged. */
async function putBackInline(
  repository: Repository,
  changes: readonly FileChange[],
  moves: ReadonlyMap<string, string>,
): Promise<Pick<PutBack, "tests" | "unplaced">> {
  const itemsOf = async ({ mode, blob }: TreeEntry): Promise<string[]> =>
    mode === ABSENT ? [] : inlineTestItems((await readBlob(repository, blob)) ?? "");
  const nameOf = (item: string): string => item.replace(/[(=].*/, "");
  const files = await Promise.all(changes.map(async (change) => ({ ...change, now: await itemsOf(change.after) })));
  const byPath = new Map(files.map((file) => [file.path, file]));
  const anywhere = new Set(files.flatMap(({ now }) => now));
  const found: Pick<PutBack, "tests" | "unplaced"> = { tests: [], unplaced: [] };
  for (const { path, before } of changes) {
    const old = await itemsOf(before);
    const file = byPath.get(moves.get(path) ?? path);
    // Once a permit has covered a file in its new place, it is compared with that version alone.
    if (!file || old.length === 0 || (file.path !== path && file.before.mode !== ABSENT)) continue;
    const [own, names] = [new Set(file.now), new Set(file.now.map(nameOf))];
    const others = old.filter((item) => !own.has(item));
    if (others.length > 0 && others.every((item) => anywhere.has(item) && !names.has(nameOf(item)))) continue;
    if (file.after.mode === ABSENT) found.unplaced.push(path);
    else found.tests.push(...(await mixed(repository, { ...file, before }, withInlineTestsOf)));
  }
  return found;
}

/** What a runner loads without being asked. A Rust module cannot be taken out from under the line that names it. */
const isLoaded: Matcher = (path) =>
  (isTestCase(path) || isTestSupport(path) || path.includes("__mocks__/")) && !/(^|\/)src\/.*\.rs$/.test(path);

/**
 * Compares with the start of the run, not with the last commit: otherwise one feature could weaken a test
 * while it still passes, and the next could break what it tested.
 */
export async function findPutBack(
  repository: Repository,
  { guards, origin, permitted }: Expectations,
  commit: string,
): Promise<PutBack> {
  // A file that a permit covers is compared with the last version that was allowed.
  const standards = [...new Set([origin, ...permitted.values()])];
  const diffs = await Promise.all(standards.map((from) => changesBetween(repository, from, commit)));
  const changes = diffs.flatMap((diff, i) =>
    diff.filter(({ path }) => (permitted.get(path) ?? origin) === standards[i]),
  );
  const moves = await findMoves(repository, origin, commit, diffs[0] ?? []);
  const sources = changes.filter(({ path }) => mayHoldInlineTests(path) && !guards.isTest(path));
  const found: PutBack = {
    ...(await putBackInline(repository, sources, moves)),
    harness: [],
    added: [],
    changes,
    moves,
  };
  for (const change of changes) {
    const { path, before } = change;
    if (guards.isTest(path)) {
      if (before.mode !== ABSENT) found.tests.push(before);
      else if (isLoaded(path)) found.added.push(path);
    } else if (guards.isHarness(path)) found.harness.push(before);
    else if (holdsRunnerSettings(path)) {
      const merge = (old: string, now: string): string => withOldSettings(path, old, now, guards.scripts);
      found.harness.push(...(await mixed(repository, change, merge)));
    }
  }
  return found;
}
