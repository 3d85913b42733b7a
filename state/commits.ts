import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Saved } from "../protocols/evidence.ts";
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
  return (await git.text(["rev-parse", "-q", "--verify", `${ref}^{commit}`], { allow: [1] })) || undefined;
}

export function commitTree(
  { git }: Repository,
  tree: string,
  parent: string | undefined,
  message: string,
): Promise<string> {
  return git.text(["commit-tree", tree, ...(parent ? ["-p", parent] : []), "-m", message.replaceAll("\0", "")]);
}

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

/** A file's text, by blob id or `commit:path`. Undefined when there is no such file. */
export async function readBlob({ git }: Repository, name: string, maxBytes = 8_000_000): Promise<string | undefined> {
  const { status, stdout } = await git.run(["cat-file", "blob", name], { allow: [128], maxBytes });
  return status === 0 ? stdout : undefined;
}

export async function writeBlob({ git }: Repository, path: string, text: string): Promise<TreeEntry> {
  return { path, mode: "100644", blob: await git.text(["hash-object", "-w", "--stdin"], { stdin: text }) };
}

/** The tree of `commit` with some files replaced. The mode `ABSENT` removes one. */
export async function treeWith({ git }: Repository, commit: string, entries: readonly TreeEntry[]): Promise<string> {
  const env = { GIT_INDEX_FILE: join(tmpdir(), `coppice-index-${randomUUID()}`) };
  try {
    await git.run(["read-tree", commit], { env });
    const stdin = entries.map(({ mode, blob, path }) => `${mode} ${blob}\t${path}`);
    await git.run(["update-index", "-z", "--index-info"], { env, stdin });
    return await git.text(["write-tree"], { env });
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}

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
  if (base === onto || base === commit) {
    return { tree: `${base === onto ? commit : onto}^{tree}`, conflicts: [], messages: [] };
  }
  // Git 2.38 cannot be told the merge base, so unless `onto` descends from it, it gets a stand-in whose parent is that base.
  const standIn = isAfterBase ? onto : await commitTree(repository, `${onto}^{tree}`, base, "Merge base");
  // Away from any checkout, no attributes can choose a merge driver that picks a side.
  const { status, stdout } = await repository.git.run(
    ["--bare", "merge-tree", "--write-tree", "--name-only", "-z", standIn, commit],
    { cwd: repository.commonDir, env: { GIT_INDEX_FILE: join(repository.commonDir, "no-index") }, allow: [1] },
  );
  const [tree = "", ...rest] = stdout.split("\0");
  if (status === 0) return { tree, conflicts: [], messages: [] };
  const messages = rest.filter((text) => text.startsWith("CONFLICT") && text.endsWith("\n")).map((text) => text.trim());
  const conflicts = rest.slice(0, rest.indexOf(""));
  return { tree, conflicts: conflicts.length > 0 ? conflicts : ["."], messages };
}
