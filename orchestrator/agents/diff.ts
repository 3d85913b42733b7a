import { isUtf8 } from "node:buffer";
import { withoutAttributes } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import type { Secrets } from "../../host/secrets.ts";
import { isLockfile } from "../../project/source/file-kinds.ts";
import type { Saved } from "../../protocols/journal/evidence.ts";
import { bothEnds, list } from "../../protocols/text.ts";
import type { RunStore } from "../engine/context.ts";

/** In a line that is not UTF-8 all such bytes would look alike, so they are spelt out. */
function legible(line: string): string {
  const bytes = Buffer.from(line, "latin1");
  return isUtf8(bytes)
    ? bytes.toString()
    : line.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
}

/** A diff without secrets, in which lines that differ still look different. */
export async function readDiff(
  repository: Repository,
  secrets: Secrets,
  args: readonly string[],
  maxBytes: number,
): Promise<{ diff: string; isCut: boolean }> {
  const { bytes, stdout } = await withoutAttributes(repository, ["diff-tree", "-r", "-p", "-M", ...args], { maxBytes });
  const text = isUtf8(bytes) ? stdout : bytes.toString("latin1").split("\n").map(legible).join("\n");
  return { diff: secrets.redactDiff(text), isCut: bytes.length >= maxBytes };
}

/** A change as a model should read it: without lockfiles or secrets, and within `limit` characters. */
export async function diffFor(
  { repository, secrets }: RunStore,
  { base, commit }: Saved,
  files: readonly string[],
  limit: number,
): Promise<string> {
  if (base === commit) return "";
  const lockfiles = files.filter(isLockfile);
  const paths = lockfiles.map((path) => `:(exclude,literal)${path}`);
  const { diff } = await readDiff(repository, secrets, ["-U5", base, commit, "--", ...paths], 10 * limit);
  const gap = `[The diff is cut here. Read what you have not seen of: ${list(files, 200)}]`;
  const shown = bothEnds(diff.replace(/\n$/, "").replace(/^index \w+\.\.\w+.*\n/gm, ""), limit, gap);
  return lockfiles.length > 0 ? `${shown}\n[Also changed: ${list(lockfiles)}]` : shown;
}
