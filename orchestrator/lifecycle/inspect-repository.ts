import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { GITLINK, isCommitted, listTree, readBlob, type TreeEntry } from "../../host/git/commits.ts";
import { closedFilters, filtersOf } from "../../host/git/filters.ts";
import { GitError, RESTORE_OBJECTS } from "../../host/git/git.ts";
import { missingFromLfs } from "../../host/git/lfs.ts";
import type { Repository } from "../../host/git/repository.ts";
import { Secrets } from "../../host/secrets.ts";
import { findSubmodules, type Submodule } from "../../host/worktrees/submodules.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { bothEnds, list, oneLine, paragraphs, short } from "../../protocols/text.ts";
import { type Guidance, readGuidance } from "../agents/guidance.ts";

const MAX_INSTRUCTIONS = 40_000;

/** What a run needs to know about the repository before it starts. */
export interface RepositoryFacts {
  secrets: Secrets;
  instructions: string | undefined;
  guidance: Guidance;
  submodules: Submodule[];
  gitlinks: string[];
  /** Those that the project's attributes name. */
  filters: string[];
  /** LFS files that the local store lacks. */
  pointers: string[];
}

function readCopiedFiles(root: string, names: readonly string[]): string[] {
  return names.map((name) => {
    const stats = statSync(join(root, name), { throwIfNoEntry: false });
    if (!stats?.isFile())
      throw new Refusal(
        `The setting "copy" names ${name}, which is not a file in ${root}. Make it, or remove it from coppice.json.`,
      );
    return stats.size < 1e6 ? readFileSync(join(root, name), "utf8").replace(/^\ufeff/, "") : "";
  });
}

async function readInstructions(repository: Repository, tree: readonly TreeEntry[]): Promise<string | undefined> {
  for (const name of ["agents.md", "claude.md"]) {
    const entry = tree.find(({ path, mode }) => mode.startsWith("100") && path.toLowerCase() === name);
    const text = entry && (await readBlob(repository, entry.blob))?.replaceAll("\r\n", "\n").trim();
    if (text) return bothEnds(text, MAX_INSTRUCTIONS, `[Cut here. Read the rest in ${entry.path}.]`);
  }
  return undefined;
}

async function requireLfs(repository: Repository): Promise<void> {
  const isInstalled =
    repository.config.has("filter.lfs.smudge") &&
    (await repository.git.run(["lfs", "version"], { allow: [1] })).status === 0;
  if (!isInstalled)
    throw new Refusal(
      "This repository uses Git LFS, which is not set up here. Install git-lfs, then run: git lfs install",
    );
}

/** A partial clone fetches files when they are first needed. That must not fail in the night. */
async function requireFiles({ git, config }: Repository, base: string): Promise<void> {
  if (![...config.keys()].some((key) => /^(remote\..+\.promisor|extensions\.partialclone)$/.test(key))) return;
  const args = ["diff-tree", "-r", "--shortstat", await git.text(["mktree"]), base];
  await git.run(args).catch((error) => {
    if (!(error instanceof GitError)) throw error;
    throw new Refusal(
      `This partial clone lacks files of ${short(base)}, and cannot fetch them: ${oneLine(error.stderr)}\nWhen the remote can be reached, run: git archive ${short(base)} >/dev/null`,
    );
  });
}

/** Asking for sizes makes git open every file's object. */
async function requireObjects({ git }: Repository, base: string): Promise<void> {
  const records = await git.records(["ls-tree", "-r", "-l", "-z", base]);
  const lost = records.flatMap((record) => record.match(/^[^\t]* BAD\t(.*)/s)?.[1] ?? []);
  if (lost.length > 0) throw new Refusal(`Git cannot read ${list(lost)} in ${short(base)}.\n${RESTORE_OBJECTS}`);
}

export async function inspectRepository(
  repository: Repository,
  base: string,
  settings: Settings,
  apiKey?: string,
): Promise<RepositoryFacts> {
  const secrets = new Secrets(
    {
      ...Object.fromEntries(repository.config),
      ...Object.assign({}, ...Object.values(settings.mcpServers ?? {}).map(({ env }) => env)),
      ...process.env,
      COPPICE_API_KEY: apiKey,
    },
    readCopiedFiles(repository.root, settings.copy ?? []),
  );
  await requireFiles(repository, base);
  const [tree] = await Promise.all([listTree(repository, base), requireObjects(repository, base)]);
  const [instructions, submodules, filters] = await Promise.all([
    readInstructions(repository, tree),
    findSubmodules(repository, tree),
    filtersOf(repository, base, tree),
    secrets.forgetWords((value) => isCommitted(repository, base, value)),
  ]);
  const usesLfs = filters.includes("lfs");
  if (usesLfs) await requireLfs(repository);
  const pointers = usesLfs ? await missingFromLfs(repository, base) : [];
  const gitlinks = [
    ...new Set([...tree.filter(({ mode }) => mode === GITLINK), ...submodules].map(({ path }) => path)),
  ];
  const guidance = await readGuidance(repository, tree, settings, secrets);
  return {
    secrets,
    instructions:
      paragraphs(
        instructions && secrets.redact(instructions),
        pointers.length > 0 &&
          `These files are only Git LFS pointers here. Leave them as they are: ${list(pointers, 20)}`,
      ) || undefined,
    guidance,
    submodules,
    gitlinks,
    filters,
    pointers,
  };
}

/** What the user might expect the run to start from, and it does not. */
export async function leftOut(repository: Repository, facts: RepositoryFacts): Promise<string[]> {
  const { gitlinks, submodules, filters, pointers } = facts;
  const dirty = await repository.git.records(
    ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"],
    {
      maxBytes: 1e6,
    },
  );
  const empty = gitlinks.filter((path) => !submodules.some((submodule) => submodule.path === path));
  const closed = closedFilters(repository, filters);
  return [
    closed.length > 0 &&
      `These git filters encrypt, or are not set up here: ${list(closed)}. Agents see such files as stored, and cannot add or change one.`,
    pointers.length > 0 &&
      `These LFS files are not in your local store, and stay pointers: ${list(pointers, 5)}. To use them: git lfs fetch`,
    dirty.length > 0 &&
      `Uncommitted work is left out of the run: ${list(
        dirty.map((record) => record.slice(3)),
        5,
      )}.`,
    empty.length > 0 &&
      `These submodules are not checked out, and stay empty: ${list(empty)}. To use them: git submodule update --init --recursive`,
  ].filter((notice) => notice !== false);
}
