import { basename, dirname } from "node:path";
import { readIfPresent } from "../host/files/fs.ts";
import type { Repository } from "../host/git/repository.ts";
import { oneLine, quote } from "../protocols/text.ts";
import { rank, wordsOf } from "../protocols/word-search.ts";
import { Memory } from "./memory.ts";
import { listRunFolders } from "./runs/folder.ts";

const MAX_RUNS = 50;
const MAX_READ_BYTES = 4_000_000;
const MAX_FOUND = 8;
const EXCERPT = 400;

export interface SearchHit {
  /** `memory`, `archive`, or the run and the agent whose transcript holds it. */
  source: string;
  text: string;
}

function stringsIn(value: unknown): string[] {
  return typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(stringsIn);
}

function excerpts(record: string, words: readonly string[]): SearchHit[] {
  const [path = "", json = ""] = record.split("\0");
  const source = `${basename(dirname(dirname(dirname(path))))}/${basename(dirname(path))}`;
  try {
    const holding = stringsIn(JSON.parse(json).content).filter((text) =>
      words.every((word) => text.toLowerCase().includes(word)),
    );
    return holding.map((text) => {
      const from = Math.max(0, text.toLowerCase().indexOf(words[0] ?? "") - EXCERPT / 3);
      return { source, text: oneLine(text.slice(from, from + 2 * EXCERPT).toWellFormed(), EXCERPT) };
    });
  } catch {
    return []; // Cut short, by a crash or by the limit.
  }
}

/** Lessons, retired ones too, that hold any of the words; then passages of past transcripts that hold them all, newest run first. */
export async function searchPast(
  { git, commonDir }: Repository,
  query: string,
  exceptRun?: string,
): Promise<SearchHit[]> {
  const { path, archive } = new Memory(commonDir);
  const lines = Object.entries({ memory: path, archive }).flatMap(([source, file]) =>
    (readIfPresent(file) ?? "")
      .normalize()
      .split(/[\r\n]+/)
      .map((line) => ({ source, text: oneLine(line, 1000) })),
  );
  const lessons = rank(lines, query, ({ text }) => text).slice(0, MAX_FOUND);
  const words = wordsOf(query).sort((a, b) => b.length - a.length);
  const folders = listRunFolders(commonDir)
    .filter(({ id }) => id !== exceptRun)
    .slice(0, MAX_RUNS);
  if (words.length === 0 || folders.length === 0) return lessons;

  // Transcripts can come to gigabytes, so grep does the sifting.
  const [first = "", ...others] = words.map((word) => `LC_ALL=C.UTF-8 grep -aiF -e ${quote(word)}`);
  const places = folders.map((folder) => quote(folder.file("agents"))).join(" ");
  const { stdout } = await git.script(
    [`${first} -rsH --null --include=transcript.jsonl ${places}`, ...others, `head -c ${MAX_READ_BYTES}`].join(" | "),
  );
  const passages = new Map(
    stdout
      .split("\n")
      .flatMap((record) => excerpts(record, words))
      .reverse()
      .map((found) => [found.text, found]),
  );
  return [...lessons, ...[...passages.values()].reverse().slice(0, MAX_FOUND)];
}
