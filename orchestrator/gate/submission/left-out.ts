import { dependencyFolderOf } from "../../../host/worktrees/snapshot.ts";
import { addedToSubmodules } from "../../../host/worktrees/submodules.ts";
import type { Worktree } from "../../../host/worktrees/worktree.ts";
import { isCode, type Matcher, matcher } from "../../../project/source/file-kinds.ts";

const MAX_PATHS = 200;
const USUAL_OUTPUT =
  /(^|\/)(\.[^/]+|dist|build|out|target|coverage|htmlcov|te?mp|test-results|[^/]+(-report|\.egg-info))\//;
const WRITTEN_BY_HAND = /\.(json|ya?ml|toml|html|s?css|sql|csv|svg|sh)$/;

const listIgnored = (worktree: Worktree, ...args: string[]): Promise<string[]> =>
  worktree.records(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", ...args]);

/** The ignored files and folders that are in a worktree. */
export const ignoredIn = async (worktree: Worktree): Promise<string[]> =>
  (await listIgnored(worktree, "--directory")).slice(0, MAX_PATHS);

/** Files that look like a worker's own and that git ignores, as it does all in a submodule. `outputs` are what the project's commands make. */
export async function leftOutOf(worktree: Worktree, outputs: readonly string[] = []): Promise<string[]> {
  const { setUp, copied = [] } = worktree.record;
  const isKnown = matcher([...outputs, ...copied, ...(setUp?.roots ?? []), ...(setUp?.caches ?? [])]);
  const isMade: Matcher = (path) =>
    isKnown(path.replace(/\/$/, "")) || USUAL_OUTPUT.test(path) || dependencyFolderOf(path) !== undefined;
  const roots = (await ignoredIn(worktree)).filter((path) => !isMade(path));
  const files = roots.length > 0 ? await listIgnored(worktree, "--", ...roots.map((root) => `:(literal)${root}`)) : [];
  const inSubmodules = await addedToSubmodules(worktree);
  return [...files, ...inSubmodules].filter((path) => !isMade(path) && (isCode(path) || WRITTEN_BY_HAND.test(path)));
}
