import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../protocols/errors.ts";
import type { Settings } from "../protocols/settings.ts";
import { bothEnds, list, oneLine, short } from "../protocols/text.ts";
import { GITLINK, listTree, readBlob, type TreeEntry } from "../state/commits.ts";
import type { Repository } from "../state/repository.ts";
import { findSubmodules, type Submodule } from "../state/worktrees/submodules.ts";
import { Secrets } from "../workers/secrets.ts";
import { type Guidance, readGuidance } from "./guidance.ts";

const MAX_INSTRUCTIONS = 40_000;

/** What a run needs to know about the repository before it starts. */
export interface Survey {
  secrets: Secrets;
  instructions: string | undefined;
  guidance: Guidance;
  submodules: Submodule[];
  gitlinks: string[];
  filters: string[];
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

/** The filters that the project's attributes name. */
async function findFilters(repository: Repository, tree: readonly TreeEntry[]): Promise<string[]> {
  const attributes = tree.filter(({ path }) => /(^|\/)\.gitattributes$/.test(path));
  const texts = await Promise.all(attributes.map(({ blob }) => readBlob(repository, blob)));
  return [...new Set(texts.join("\n").match(/(?<=^[^#\n]*\sfilter=)\S+/gm))];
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
  const { status, stderr } = await git.run(args, { allow: [128] });
  if (status === 0) return;
  throw new Refusal(
    `This partial clone lacks files of ${short(base)}, and cannot fetch them: ${oneLine(stderr)}\nWhen the remote can be reached, run: git archive ${short(base)} >/dev/null`,
  );
}

export async function surveyRepository(
  repository: Repository,
  base: string,
  settings: Settings,
  apiKey?: string,
): Promise<Survey> {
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
  const tree = await listTree(repository, base);
  const [instructions, submodules, filters] = await Promise.all([
    readInstructions(repository, tree),
    findSubmodules(repository, tree),
    findFilters(repository, tree),
  ]);
  if (filters.includes("lfs")) await requireLfs(repository);
  const gitlinks = [
    ...new Set([...tree.filter(({ mode }) => mode === GITLINK), ...submodules].map(({ path }) => path)),
  ];
  const guidance = await readGuidance(repository, tree, settings, secrets);
  return {
    secrets,
    instructions: instructions && secrets.redact(instructions),
    guidance,
    submodules,
    gitlinks,
    filters,
  };
}

/** What the user might expect the run to start from, and it does not. */
export async function leftOut({ git }: Repository, { gitlinks, submodules, filters }: Survey): Promise<string[]> {
  const dirty = await git.records(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"], {
    maxBytes: 1e6,
  });
  const empty = gitlinks.filter((path) => !submodules.some((submodule) => submodule.path === path));
  const unused = filters.filter((name) => name !== "lfs");
  return [
    unused.length > 0 &&
      `These git filters do not run: ${list(unused)}. Agents see such files as stored, and new ones are committed as written.`,
    dirty.length > 0 &&
      `Uncommitted work is left out of the run: ${list(
        dirty.map((record) => record.slice(3)),
        5,
      )}.`,
    empty.length > 0 &&
      `These submodules are not checked out, and stay empty: ${list(empty)}. To use them: git submodule update --init --recursive`,
  ].filter((notice) => notice !== false);
}
