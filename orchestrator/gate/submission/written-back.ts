import { isUtf8 } from "node:buffer";
import { ABSENT, readBytes } from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { REDACTED, type Secrets } from "../../../host/secrets.ts";
import { list } from "../../../protocols/text.ts";
import { CUT_MARK } from "../../../workers/tools/files/read-search.ts";
import type { Diff } from "./describe.ts";
import type { FilePatch } from "./patches.ts";

const UNREADABLE = "\ufffd";
const RESTORE = "Get the text back with `git show HEAD:FILE`, and change only what you mean to, with sed or edit.";

const occurrences = (text: string, part: string): number => text.split(part).length - 1;

/** Finds files that a command wrote from what the worker was shown, where that was not all that the file held. */
export async function writtenBack(
  repository: Repository,
  secrets: Secrets,
  { changes, patches }: Diff,
): Promise<string[]> {
  const isNew = (i: number): boolean => changes[i]?.before.mode === ABSENT;
  const losing = patches.filter(({ removed }) =>
    secrets.find(removed).some((secret) => !patches.some(({ added }) => added.includes(secret))),
  );
  const blanked = patches.filter(
    (patch, i) =>
      occurrences(patch.added, REDACTED) > occurrences(patch.removed, REDACTED) &&
      (losing.includes(patch) || (losing.length > 0 && isNew(i))),
  );
  // A patch shows both the replacement character and the bytes that it stands for as that character.
  const isUtf8Blob = async (blob = "0"): Promise<boolean> =>
    isUtf8((await readBytes(repository, blob)) ?? Buffer.alloc(0));
  const losingBytes: FilePatch[] = [];
  for (const [i, patch] of patches.entries())
    if (patch.removed.includes(UNREADABLE) && !(await isUtf8Blob(changes[i]?.before.blob))) losingBytes.push(patch);
  const garbled: FilePatch[] = [];
  for (const [i, patch] of patches.entries()) {
    const mayHaveThem = losingBytes.includes(patch) || (losingBytes.length > 0 && isNew(i));
    if (mayHaveThem && patch.added.includes(UNREADABLE) && (await isUtf8Blob(changes[i]?.after.blob)))
      garbled.push(patch);
  }
  const found: [FilePatch[], string][] = [
    [blanked, `${REDACTED} is only how a secret is shown to you, and it has taken that secret's place in`],
    [garbled, "Bytes that are not UTF-8 have become the replacement character in"],
    [
      patches.filter(({ added, removed }, i) => !isNew(i) && CUT_MARK.test(added) && !CUT_MARK.test(removed)),
      "Output that was cut short has taken the place of",
    ],
  ];
  return found
    .filter(([files]) => files.length > 0)
    .map(([files, problem]) => `${problem}: ${list(files.map(({ path }) => path))}. ${RESTORE}`);
}
