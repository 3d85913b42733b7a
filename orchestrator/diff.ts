import { isLockfile } from "../project/files.ts";
import type { Saved } from "../protocols/evidence.ts";
import { bothEnds, list } from "../protocols/text.ts";
import type { RunContext } from "./context.ts";

/** A change as a model should read it: without lockfiles or secrets, and within `limit` characters. */
export async function diffFor(
  { repository, secrets }: RunContext,
  { base, commit }: Saved,
  files: readonly string[],
  limit: number,
): Promise<string> {
  if (base === commit) return "";
  const lockfiles = files.filter(isLockfile);
  const paths = lockfiles.map((path) => `:(exclude,literal)${path}`);
  const diff = await repository.git.text(["diff-tree", "-r", "-p", "-M", "-U5", base, commit, "--", ...paths], {
    maxBytes: 10 * limit,
  });
  const gap = `[The diff is cut here. Read what you have not seen of: ${list(files, 200)}]`;
  const shown = bothEnds(secrets.redact(diff).replace(/^index \w+\.\.\w+.*\n/gm, ""), limit, gap);
  return lockfiles.length > 0 ? `${shown}\n[Also changed: ${list(lockfiles)}]` : shown;
}
