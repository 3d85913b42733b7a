import { resolve } from "node:path";
import { withRepository } from "../../host/git/repository.ts";
import { Memory } from "../../state/memory.ts";
import { type SearchHit, searchPast } from "../../state/memory-search.ts";
import { commonDirOf } from "../../state/runs/read-status.ts";

/** The repository's memory, and where to edit it. */
export function memory({ cwd }: { cwd?: string } = {}): { path: string; text: string } {
  const stored = new Memory(commonDirOf(cwd));
  return { path: stored.path, text: stored.read() };
}

/** Searches the memory, its archive and the transcripts of earlier runs, as a worker can. */
export async function searchMemory(words: string, { cwd = "." }: { cwd?: string } = {}): Promise<SearchHit[]> {
  return withRepository(resolve(cwd), (repository) => searchPast(repository, words));
}
