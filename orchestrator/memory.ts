import { resolve } from "node:path";
import { Memory } from "../state/memory.ts";
import { commonDirOf } from "../state/read-status.ts";
import { type Recollection, recall } from "../state/recall.ts";
import { openRepository } from "../state/repository.ts";

/** The repository's memory, and where to edit it. */
export function memory({ cwd }: { cwd?: string } = {}): { path: string; text: string } {
  const stored = new Memory(commonDirOf(cwd));
  return { path: stored.path, text: stored.read() };
}

/** Searches the memory, its archive and the transcripts of earlier runs, as a worker can. */
export async function searchMemory(words: string, { cwd = "." }: { cwd?: string } = {}): Promise<Recollection[]> {
  const repository = await openRepository(resolve(cwd));
  return recall(repository, words).finally(() => repository.git.close());
}
