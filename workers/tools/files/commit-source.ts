import { posix } from "node:path";
import { readBlob } from "../../../host/git/commits.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { type FileSource, MAX_FILE_BYTES, MAX_SEARCH_BYTES, notFound } from "./read-search.ts";

/** A commit's files, for agents that only look and so need no worktree. */
export function commitSource(repository: Repository, commit: string): FileSource {
  const { git } = repository;
  return {
    async read(path: string): Promise<string> {
      const name = `${commit}:${posix.normalize(path).replace(/^\.\/?$|(?<=.)\/$/, "")}`;
      const text = await readBlob(repository, name, MAX_FILE_BYTES);
      if (text !== undefined) return text;
      const { status, stdout } = await git.run(["ls-tree", "-z", name], { allow: [128] });
      if (status !== 0) throw notFound(path);
      return stdout.replace(
        /\d+ (\w+) \w+\t([^\0]*)\0/g,
        (_, type, entry) => `${entry}${type === "blob" ? "" : "/"}\n`,
      );
    },
    async grep(options: string[], paths: string[]): Promise<string> {
      const args = ["grep", ...options, commit, "--", ...paths];
      const { status, stdout, stderr } = await git.run(args, { allow: [1, 128], maxBytes: MAX_SEARCH_BYTES });
      return status === 128 ? stderr : stdout.replaceAll(`${commit}:`, "");
    },
  };
}
