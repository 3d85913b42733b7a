import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Saved } from "../../protocols/journal/evidence.ts";
import { GitError, type GitOptions, type GitResult } from "./git.ts";
import type { Repository } from "./repository.ts";

// Everything here works on git's objects alone, with no worktree.

export const ABSENT = "000000";
export const GITLINK = "160000";

export interface TreeEntry {
  path: string;
  mode: string;
  blob: string;
}

export interface FileChange {
  path: string;
  before: TreeEntry;
  after: TreeEntry;
}

export async function resolveRef({ git }: Repository, ref: string): Promise<string | undefined> {
  const args = ["rev-parse", "-q", "--verify"];
  const commit = await git.text([...args, `${ref}^{commit}`], { allow: [1] });
  if (commit || !/^(HEAD$|refs\/heads\/)/.test(ref)) return commit || undefined;
  // A branch whose commit is lost must not pass for one that was deleted, or has no commits yet.
  const lost = await git.text([...args, ref], { allow: [1] });
  if (lost) throw new GitError([...args, ref], `${ref} names the commit ${lost}, which cannot be read`, true);
  return undefined;
}

export function commitTree(
  { git }: Repository,
  tree: string,
  parent: string | undefined,
  message: string,
): Promise<string> {
  return git.text(["commit-tree", tree, ...(parent ? ["-p", parent] : []), "-m", message.replaceAll("\0", "")]);
}

export const readMessage = ({ git }: Repository, commit: string, format = "%B"): Promise<string> =>
  git.text(["log", "-1", "--no-show-signature", `--format=${format}`, commit]);

export async function listTree({ git }: Repository, commit: string, cwd?: string): Promise<TreeEntry[]> {
  return (await git.records(["ls-tree", "-r", "-z", commit], { cwd })).map((record) => {
    const tab = record.indexOf("\t");
    const [mode = "", , blob = ""] = record.slice(0, tab).split(" ");
    return { path: record.slice(tab + 1), mode, blob };
  });
}

export async function changesBetween({ git }: Repository, from: string, to: string): Promise<FileChange[]> {
  if (from === to) return [];
  const records = await git.records(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to]);
  return Array.from({ length: records.length / 2 }, (_, i) => {
    const [oldMode = "", mode = "", oldBlob = "", blob = ""] = (records[2 * i] ?? "").slice(1).split(" ");
    const path = records[2 * i + 1] ?? "";
    return { path, before: { path, mode: oldMode, blob: oldBlob }, after: { path, mode, blob } };
  });
}

/** A file's bytes, by blob id or `commit:path`. Undefined when there is no such file. */
export async function readBytes({ git }: Repository, name: string, maxBytes = 8_000_000): Promise<Buffer | undefined> {
  if (/^0+$/.test(name)) return undefined;
  const args = ["cat-file", "blob", name];
  const { status, bytes, stderr } = await git.run(args, { allow: [128], maxBytes });
  if (status === 0) return bytes;
  // Git says the same of a lost file as of a folder.
  const [, commit, path = ""] = name.match(/^(.*?):(.*)$/s) ?? [];
  const isFile =
    commit === undefined ||
    (!/^$|^\/|(^|\/)\.\.(\/|$)/.test(path) &&
      /^\d+ blob /.test(await git.text(["--literal-pathspecs", "ls-tree", commit, "--", path.replace(/\/$/, "")])));
  if (isFile) throw new GitError(args, stderr, stderr.endsWith("bad file"));
  return undefined;
}

export const readBlob = async (repository: Repository, name: string, maxBytes?: number): Promise<string | undefined> =>
  (await readBytes(repository, name, maxBytes))?.toString();

export async function writeBlob({ git }: Repository, path: string, content: string | Buffer): Promise<TreeEntry> {
  return { path, mode: "100644", blob: await git.text(["hash-object", "-w", "--stdin"], { stdin: content }) };
}

/** For what is gone within seconds, unless Coppice is killed. */
export const scratchFolder = (commonDir: string): string => join(commonDir, "coppice", "scratch");

/** Lends the variables for an index of its own, which holds `tree`, and for an empty folder as its checkout. */
export async function withIndex<T>(
  { git, commonDir }: Repository,
  tree: string,
  work: (options: { cwd: string; env: Record<string, string> }) => Promise<T>,
): Promise<T> {
  // Not under /tmp: if that were emptied midway, git would take the index for empty and write a tree without the rest.
  mkdirSync(scratchFolder(commonDir), { recursive: true });
  const cwd = mkdtempSync(join(scratchFolder(commonDir), "index-"));
  const index = `${cwd}.index`;
  const options = { cwd, env: { GIT_DIR: commonDir, GIT_WORK_TREE: cwd, GIT_INDEX_FILE: index } };
  try {
    await git.run(["read-tree", tree], options);
    return await work(options);
  } finally {
    for (const path of [cwd, index]) rmSync(path, { recursive: true, force: true });
  }
}

/** Whether one of `commit`'s files has every line of `text`. */
export async function isCommitted({ git }: Repository, commit: string, text: string): Promise<boolean> {
  const stdin = text.replace(/^[ \t]+|[ \t\r]+$/gm, "");
  return (await git.run(["grep", "-qF", "--all-match", "-f", "-", commit, "--"], { stdin, allow: [1] })).status === 0;
}

export const indexInfo = (entries: readonly TreeEntry[]): string[] =>
  entries.map(({ mode, blob, path }) => `${mode} ${blob}\t${path}`);

/** A name that is not UTF-8 does not survive as a string, so its bytes are looked up in the index. */
async function rawIndexInfo({ git }: Repository, entries: readonly TreeEntry[], options: GitOptions): Promise<Buffer> {
  const names = (await git.run(["ls-files", "-z"], options)).bytes.toString("latin1").split("\0");
  const raw = entries.flatMap((entry) => {
    const found = names.filter((name) => Buffer.from(name, "latin1").toString() === entry.path);
    const paths = found.length > 0 ? found : [Buffer.from(entry.path).toString("latin1")];
    return paths.map((path) => ({ ...entry, path }));
  });
  return Buffer.from(`${indexInfo(raw).join("\0")}\0`, "latin1");
}

/** Runs git away from any checkout, where no attributes can choose a merge driver or hide a file's diff. */
export const withoutAttributes = (
  { git, commonDir }: Repository,
  args: readonly string[],
  options: Pick<GitOptions, "allow" | "maxBytes">,
): Promise<GitResult> =>
  git.run(["-c", "core.attributesFile=/dev/null", "--bare", ...args], {
    ...options,
    cwd: commonDir,
    env: { GIT_INDEX_FILE: join(commonDir, "no-index") },
  });

/** The tree of `commit` with some files replaced. The mode `ABSENT` removes one. */
export const treeWith = (repository: Repository, commit: string, entries: readonly TreeEntry[]): Promise<string> =>
  withIndex(repository, commit, async (options) => {
    const args = ["-c", "core.ignoreCase=false", "update-index", "-z", "--index-info"];
    const isLossy = entries.some(({ path }) => path.includes("\ufffd"));
    const stdin = isLossy ? await rawIndexInfo(repository, entries, options) : indexInfo(entries);
    await repository.git.run(args, { ...options, stdin });
    return repository.git.text(["write-tree"], options);
  });

/** A commit on top of `commit` with some files replaced. */
export async function commitWithEntries(
  repository: Repository,
  commit: string,
  entries: readonly TreeEntry[],
  message: string,
): Promise<string> {
  return commitTree(repository, await treeWith(repository, commit, entries), commit, message);
}

export interface Merge {
  /** Holds conflict markers if there are conflicts. */
  tree: string;
  conflicts: string[];
  /** What git said about the conflicts. */
  messages: string[];
}

/** Applies saved work to another commit, as a cherry-pick would. */
export async function replay(
  repository: Repository,
  { base, commit }: Saved,
  onto: string,
  isAfterBase = false,
): Promise<Merge> {
  if (base === onto) return { tree: `${commit}^{tree}`, conflicts: [], messages: [] };
  if (base === commit) return { tree: `${onto}^{tree}`, conflicts: [], messages: [] };
  // Git 2.38 cannot be told the merge base, so unless `onto` descends from it, it gets a stand-in whose parent is that base.
  const standIn = isAfterBase ? onto : await commitTree(repository, `${onto}^{tree}`, base, "Merge base");
  const args = ["merge-tree", "--write-tree", "--name-only", "-z", standIn, commit];
  const { status, stdout, stderr } = await withoutAttributes(repository, args, { allow: [1] });
  const [tree = "", ...rest] = stdout.split("\0");
  // Git also exits with 1 when it cannot merge at all. A conflict always comes with a tree.
  if (!/^[0-9a-f]+$/.test(tree)) throw new GitError(args, stderr, /not something we can merge/.test(stderr));
  if (status === 0) return { tree, conflicts: [], messages: [] };
  const messages = rest.filter((text) => text.startsWith("CONFLICT") && text.endsWith("\n")).map((text) => text.trim());
  const conflicts = rest.slice(0, rest.indexOf(""));
  return { tree, conflicts: conflicts.length > 0 ? conflicts : ["."], messages };
}
