import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ABSENT, type FileChange, readBlob, readBytes, type TreeEntry, treeWith } from "../../../host/git/commits.ts";
import {
  type Cleaned,
  cleanBlob,
  filtersFor,
  filtersIn,
  filtersOf,
  isKnownToTidy,
  seemsToEncrypt,
  usersFilters,
} from "../../../host/git/filters.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { isAttributes } from "../../../host/worktrees/conversions.ts";
import { linesOf } from "../../../protocols/lines.ts";
import { list } from "../../../protocols/text.ts";

const PERSON_ONLY = "only a person can change which files have a filter that may encrypt";

/** Whether a change to attributes could take a path from a filter that hides, or put plain files under one. */
async function movesFilters(repository: Repository, { before, after }: FileChange, mayHide: boolean): Promise<boolean> {
  const [old = [], now = []] = await Promise.all(
    [before, after].map(async ({ blob }) =>
      linesOf((await readBlob(repository, blob)) ?? "").map((line) => line.trim()),
    ),
  );
  const ruling = (lines: string[]): string => lines.filter((line) => /^[^#].*\s[-!]?filter\b/.test(line)).join("\n");
  // Git LFS may be given more files. Any plain text that this takes from another filter is still found by its path.
  const kept = now.filter((line) => old.includes(line) || !/^\*\.\w+\s.*filter=lfs\b/.test(line));
  return mayHide
    ? ruling(old) !== ruling(kept)
    : filtersIn(now.join("\n")).some((name) => seemsToEncrypt(repository, name));
}

/** The worker's version must not be on a branch, and must not be lost either. */
async function setAside(repository: Repository, { path, blob }: TreeEntry, folder: string): Promise<void> {
  const bytes = await readBytes(repository, blob, Infinity);
  if (!bytes) return;
  const copy = join(folder, blob.slice(0, 8), path);
  mkdirSync(dirname(copy), { recursive: true });
  writeFileSync(copy, bytes);
}

/**
 * `tree` with each changed file as its clean filter would store it, by the attributes of `origin`. A file that
 * cannot be stored so is put back as it was, and the worker's version is copied into `aside`.
 */
export async function applyFilters(
  repository: Repository,
  origin: string,
  tree: string,
  changes: readonly FileChange[],
  aside: string,
): Promise<{ tree: string; problems: string[] }> {
  const named = [...(await filtersOf(repository, origin)), ...usersFilters(repository)].filter(
    (name) => name !== "lfs",
  );
  if (changes.length === 0 || (named.length === 0 && !changes.some(({ path }) => isAttributes(path))))
    return { tree, problems: [] };
  const paths = changes.map(({ path }) => path);
  const [then, now] = await Promise.all([filtersFor(repository, origin, paths), filtersFor(repository, tree, paths)]);
  const removed = changes.filter(({ after }) => after.mode === ABSENT).map(({ before }) => before);
  const isHiding = (name: string | undefined): boolean =>
    name !== undefined && !isKnownToTidy(name) && (named.includes(name) || seemsToEncrypt(repository, name));

  async function judge(change: FileChange): Promise<Cleaned> {
    const { path, before, after } = change;
    if (isAttributes(path) && (await movesFilters(repository, change, named.some(isHiding))))
      return { refusal: PERSON_ONLY };
    if (!after.mode.startsWith("100") || before.blob === after.blob) return after;
    const name = then.get(path);
    if (name === undefined) return isHiding(now.get(path)) ? { refusal: PERSON_ONLY } : after;
    const isMoved = removed.some((old) => old.blob === after.blob && then.get(old.path) === name);
    return isMoved ? after : cleanBlob(repository, name, after);
  }

  const entries: TreeEntry[] = [];
  const refused = new Map<string, string[]>();
  for (const change of changes) {
    const { path, before, after } = change;
    const verdict = await judge(change);
    if ("blob" in verdict) {
      if (verdict.blob !== after.blob) entries.push({ ...after, blob: verdict.blob });
      continue;
    }
    // A file that was moved there goes back to where it was.
    entries.push(before, ...removed.filter(({ blob }) => blob === after.blob));
    refused.set(verdict.refusal, [...(refused.get(verdict.refusal) ?? []), path]);
    await setAside(repository, after, aside);
  }
  return {
    tree: entries.length > 0 ? await treeWith(repository, tree, entries) : tree,
    problems: [...refused].map(
      ([why, files]) =>
        `Changes to ${list(files)} were left out: ${why}. They are kept in ${aside}. Do without them, or give up and say what a person must add.`,
    ),
  };
}
