import { appendFileSync, closeSync, mkdirSync, openSync, readSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Piece } from "../../protocols/queue.ts";
import { resolveRef } from "../../state/commits.ts";
import { sizeOf } from "../../state/files.ts";
import { GitError } from "../../state/git.ts";
import type { Repository } from "../../state/repository.ts";
import type { RunFolder } from "../../state/run-folder.ts";

// How files and commits get from one machine to another.

const RETRY_MS = [200, 2000, 10_000];

/** Of a log of JSON lines, only whole lines travel. */
export function readPiece(folder: RunFolder, path: string, from = 0): Piece[] {
  const data = Buffer.alloc(Math.max(0, sizeOf(folder.file(path)) - from));
  if (data.length === 0) return [];
  const file = openSync(folder.file(path), "r");
  readSync(file, data, 0, data.length, from);
  closeSync(file);
  return [
    { path, from, text: data.toString("utf8", 0, path.endsWith(".jsonl") ? data.lastIndexOf("\n") + 1 : undefined) },
  ];
}

export function writePiece(folder: RunFolder, { path, from, text }: Piece): void {
  const file = folder.file(path);
  mkdirSync(dirname(file), { recursive: true });
  if (sizeOf(file) > from) truncateSync(file, from);
  appendFileSync(file, text);
}

async function patiently<T>(work: () => Promise<T>): Promise<T> {
  for (const ms of RETRY_MS) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      await sleep(ms);
    }
  }
  return work();
}

export async function push({ git }: Repository, remote: string, refspecs: readonly string[]): Promise<void> {
  const args = [
    "push",
    "--quiet",
    "--force",
    "--no-follow-tags",
    "--no-signed",
    "--recurse-submodules=no",
    "--",
    remote,
  ];
  if (refspecs.length > 0) await patiently(() => git.run([...args, ...refspecs]));
}

/** Gets those of the commits that are missing, each by the refspec that leads to it. */
export function fetchCommits(
  repository: Repository,
  remote: string,
  wanted: readonly [commit: string, refspec: string][],
): Promise<void> {
  const { git } = repository;
  const args = [
    "fetch",
    "--quiet",
    "--force",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-prune",
    "--no-recurse-submodules",
    "--",
    remote,
  ];
  return patiently(() =>
    // A fetch looks at every worktree, and fails on one that is half made.
    git.exclusively(async () => {
      const missing: string[] = [];
      for (const [commit, refspec] of wanted) if (!(await resolveRef(repository, commit))) missing.push(refspec);
      if (missing.length > 0) await git.run([...args, ...missing]);
    }),
  );
}

/** The ref on which a machine hands over a worker's commits. */
export const workRef = (namespace: string, claim: string, seat: string): string => `${namespace}/work/${claim}/${seat}`;
