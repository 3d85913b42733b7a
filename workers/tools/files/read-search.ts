import { z } from "zod";
import type { Secrets } from "../../../host/secrets.ts";
import { clip } from "../../../protocols/text.ts";
import { defineTool, type Tool, ToolError } from "../tool.ts";

export const MAX_FILE_BYTES = 8_000_000;
export const MAX_SEARCH_BYTES = 200_000;
const PAGE_LINES = 2000;
const PAGE_CHARACTERS = 40_000;
const MAX_MATCHES = 100;

/** Files that an agent can look at: its worktree, or a commit. */
export interface FileSource {
  /** A file's text, or a folder's entries, one a line. */
  read(path: string): Promise<string>;
  /** Runs `git grep` with these options, on these paths. */
  grep(options: string[], paths: string[]): Promise<string>;
  onShown?(path: string, reading: Reading): void;
}

/** A file's `text`, and what `read` has `shown` of it. */
export interface Reading {
  text: string;
  shown: string;
  offset: number;
  limit: number;
}

export const notFound = (path: string): ToolError =>
  new ToolError(
    "not_found",
    `There is no file ${path}.`,
    "Paths are relative to the repository's root. Read a folder to see what it holds.",
  );

const read = defineTool({
  name: "read",
  description: `Shows a text file, up to ${PAGE_LINES} lines at a time, or lists a folder. [redacted] hides a secret. To find something, use search instead. Example: {"path":"src/cart.js"}`,
  input: z.object({
    path: z.string().min(1),
    offset: z.number().int().min(1).default(1).describe("First line"),
    limit: z.number().int().min(1).default(PAGE_LINES),
  }),
  repeatable: true,
});

const search = defineTool({
  name: "search",
  description:
    'Finds lines that match a regular expression, in files that git does not ignore. Not for reading whole files. Example: {"pattern":"total[A-Z]","path":"src/*.js"}',
  input: z.object({ pattern: z.string().min(1), path: z.string().optional().describe("Folder or glob") }),
  repeatable: true,
});

/** A file's lines as an agent sees them: with no BOM and no line ends. */
export const shownLines = (text: string): string[] =>
  text
    .replace(/^\ufeff/, "")
    .replace(/\r?\n$/, "")
    .split(/\r?\n/);

export const fitsOnePage = (lines: readonly string[]): boolean =>
  lines.length <= PAGE_LINES && lines.join("\n").length <= PAGE_CHARACTERS;

/** The lines with which `read` and `bash` say that they have left something out. */
export const CUT_MARK = /^\[(Lines \d+-\d+ of \d+\. Go on with offset \d+\.|… cut\. All \d+ lines are in \/.*)\]\r?$/m;

function page(text: string, offset: number, limit: number): string {
  if (text.includes("\0"))
    throw new ToolError("binary", "This is not a text file.", "Leave it, or inspect it with a command.");
  const lines = shownLines(text);
  if (offset > lines.length)
    throw new ToolError("past_end", `The file has ${lines.length} lines.`, "Use a smaller offset.");
  const shown: string[] = [];
  let room = PAGE_CHARACTERS;
  for (const line of lines.slice(offset - 1, offset - 1 + Math.min(limit, PAGE_LINES))) {
    if (line.length > room && shown.length > 0) break;
    shown.push(clip(line, room));
    room -= line.length + 1;
  }
  const next = offset + shown.length;
  const more =
    next <= lines.length ? `\n[Lines ${offset}-${next - 1} of ${lines.length}. Go on with offset ${next}.]` : "";
  return shown.join("\n") + more || "(empty)";
}

/** Models write `\d` and `(?:…)`, which POSIX syntax misreads in silence. It serves only where git lacks Perl's. */
async function grep(source: FileSource, pattern: string, paths: string[]): Promise<string> {
  const using = (syntax: string): Promise<string> => source.grep(["-nI", syntax, "--no-color", "-e", pattern], paths);
  const found = await using("-P");
  return /^fatal: .*USE_LIBPCRE/.test(found) ? using("-E") : found;
}

export const readingTools = (source: FileSource, secrets: Secrets): Tool[] => [
  read(async ({ path, offset, limit }) => {
    const text = await source.read(path);
    const shown = page(secrets.redact(text), offset, limit);
    source.onShown?.(path, { text, shown, offset, limit });
    return shown;
  }),
  search(async ({ pattern, path }) => {
    const found = secrets.redact(await grep(source, pattern, path ? [path] : []));
    if (found.startsWith("fatal: "))
      throw new ToolError("bad_search", found.trim(), "Escape special characters, and use a relative path.");
    const lines = found.split(/\r?\n/).filter(Boolean);
    const more = lines.length > MAX_MATCHES ? ["[More matches. Narrow the pattern or the path.]"] : [];
    return [...lines.slice(0, MAX_MATCHES).map((line) => clip(line, 240)), ...more].join("\n") || "No matches.";
  }),
];
