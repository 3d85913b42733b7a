import { type FileChange, isCommitted, readBytes, type TreeEntry, writeBlob } from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { REDACTED, type Secrets } from "../../../host/secrets.ts";
import { list } from "../../../protocols/text.ts";
import { type FilePatch, MAX_PATCH_BYTES } from "./patches.ts";

/** Latin-1 carries any bytes through unchanged. */
const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

/**
 * The files that add a secret, as they should be stored: with the secret blanked out, or as they were if they are
 * not text. What `origin` holds already, no worker has added.
 */
export async function withoutSecrets(
  repository: Repository,
  secrets: Secrets,
  origin: string,
  changes: readonly FileChange[],
  patches: readonly FilePatch[],
): Promise<{ entries: TreeEntry[]; problems: string[] }> {
  const added = new Set<string>();
  for (const secret of new Set(patches.flatMap((patch) => secrets.find(patch.added))))
    if (!patches.some(({ removed }) => removed.includes(secret)) && !(await isCommitted(repository, origin, secret)))
      added.add(secret);
  const blanked: TreeEntry[] = [];
  const undone: TreeEntry[] = [];
  for (const [i, { before, after }] of added.size > 0 ? changes.entries() : []) {
    const found = [...added].filter((secret) => patches[i]?.added.includes(secret)).map(asBytes);
    if (found.length === 0) continue;
    const text = (await readBytes(repository, after.blob, MAX_PATCH_BYTES))?.toString("latin1") ?? "\0";
    if (text.includes("\0") || !found.every((secret) => text.includes(secret))) undone.push(before);
    else {
      const rest = found.reduce((left, secret) => left.replaceAll(secret, REDACTED), text);
      blanked.push({ ...(await writeBlob(repository, after.path, Buffer.from(rest, "latin1"))), mode: after.mode });
    }
  }
  const say = (entries: readonly TreeEntry[], outcome: string): string[] =>
    entries.length > 0
      ? [
          `Read secrets from the environment, and use plainly fake ones in tests. There was a secret in: ${list(entries.map(({ path }) => path))}. ${outcome}`,
        ]
      : [];
  return {
    entries: [...blanked, ...undone],
    problems: [
      ...say(blanked, `It has been taken out, and ${REDACTED} stands in its place.`),
      ...say(undone, "Your changes there have been undone."),
    ],
  };
}
