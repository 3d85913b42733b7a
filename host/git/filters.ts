import { join } from "node:path";
import { readIfPresent } from "../files/fs.ts";
import { isAttributes } from "../worktrees/conversions.ts";
import { listTree, readBlob, readBytes, type TreeEntry, withIndex } from "./commits.ts";
import { AS_WRITTEN, type GitOptions } from "./git.ts";
import { type Repository, readUsersFile } from "./repository.ts";

/** A filter that is not set up cannot be tried, so only its name can say that it hides nothing. */
const KNOWN_TO_TIDY = /^(lfs|nb-?(strip|clean|dev)[\w-]*|[\w-]*(ipynb|jupyter|notebook)[\w-]*)$/i;
const SOUNDS_SECRET = /crypt|cipher|secret|\b(sops|vault|age|agenix|gpg2?|pgp|openssl|strongbox)\b/i;
const SAMPLE = Buffer.from("Coppice tries whether this filter leaves plain words readable\n");
const WORD = /[\w\x80-\xff]+/g;

export const isKnownToTidy = (name: string): boolean => KNOWN_TO_TIDY.test(name) && !SOUNDS_SECRET.test(name);

export const filtersIn = (attributes: string): string[] => [
  ...new Set(attributes.match(/(?<=^[ \t]*[^#\s].*\sfilter=)\S+/gm)),
];

const known = new WeakMap<Repository, Map<string, string[]>>();

/** The filters that the attributes in `commit` name. */
export async function filtersOf(
  repository: Repository,
  commit: string,
  tree?: readonly TreeEntry[],
): Promise<string[]> {
  const byCommit = known.get(repository) ?? new Map<string, string[]>();
  known.set(repository, byCommit);
  let names = byCommit.get(commit);
  if (!names) {
    const files = (tree ?? (await listTree(repository, commit))).filter(({ path }) => isAttributes(path));
    names = filtersIn((await Promise.all(files.map(({ blob }) => readBlob(repository, blob)))).join("\n"));
    byCommit.set(commit, names);
  }
  return names;
}

/** The filters that the user's own attributes name, which no commit holds. */
export const usersFilters = (repository: Repository): string[] =>
  [
    readIfPresent(join(repository.commonDir, "info/attributes")) ?? "",
    readUsersFile(repository, "core.attributesfile", "attributes"),
  ].flatMap(filtersIn);

async function checkFilters(
  { git }: Repository,
  paths: readonly string[],
  options?: GitOptions,
): Promise<Map<string, string>> {
  const records = await git.records(["check-attr", "-z", "--stdin", "filter"], { ...options, stdin: paths });
  const names = paths.map((path, i): [string, string] => [path, records[3 * i + 2] ?? ""]);
  return new Map(names.filter(([, name]) => !["unspecified", "unset", "set", "lfs"].includes(name)));
}

/** The filter that `tree`'s attributes give each of `paths`, where there is one and it is not Git LFS. */
export const filtersFor = (
  repository: Repository,
  tree: string,
  paths: readonly string[],
): Promise<Map<string, string>> => withIndex(repository, tree, (options) => checkFilters(repository, paths, options));

const commandsOf = ({ config }: Repository, name: string): string[] =>
  ["clean", "process"].flatMap((way) => {
    const command = config.get(`filter.${name}.${way}`);
    return command ? ["-c", `filter.${name}.${way}=${command}`] : [];
  });

/** Whether most of `output` is words of `input`. What is encrypted or encoded is not. */
function isReadable(input: Buffer, output: Buffer): boolean {
  const [had, has = []] = [input, output].map((bytes) => bytes.toString("latin1").toLowerCase().match(WORD) ?? []);
  const words = new Set(had);
  return 2 * has.filter((word) => words.has(word)).join("").length >= has.join("").length;
}

/**
 * Runs the user's clean filter as their own `git add` would: in their checkout, so that any script it names is
 * theirs. An agent's bytes are only its input.
 */
async function runFilter(
  repository: Repository,
  name: string,
  path: string,
  stdin: Buffer,
): Promise<{ blob: string; hides: boolean } | undefined> {
  const config = [...AS_WRITTEN, ...commandsOf(repository, name), "-c", `filter.${name}.required=true`];
  const args = [...config, "hash-object", "-w", "--stdin", `--path=${path}`];
  const { status, stdout } = await repository.git.run(args, { stdin, allow: [128, 141] });
  if (status !== 0) return undefined;
  const blob = stdout.trim();
  const output = (await readBytes(repository, blob, Infinity)) ?? Buffer.alloc(0);
  // One that prints nothing has failed in silence, and would empty the file.
  return output.length === 0 && stdin.length > 0 ? undefined : { blob, hides: !isReadable(stdin, output) };
}

/** For a filter with no clean command. One that is set up only to smudge stores files as they are. */
const needsNoCleaning = ({ config }: Repository, name: string): boolean => {
  const smudge = config.get(`filter.${name}.smudge`);
  return isKnownToTidy(name) || (Boolean(smudge) && !SOUNDS_SECRET.test(`${name} ${smudge}`));
};

export type Cleaned = { blob: string } | { refusal: string };

/** What to store for a file that has the filter `name`. */
export async function cleanBlob(repository: Repository, name: string, { path, blob }: TreeEntry): Promise<Cleaned> {
  const isSetUp = commandsOf(repository, name).length > 0;
  if (!isSetUp && needsNoCleaning(repository, name)) return { blob };
  if (!isSetUp || (await checkFilters(repository, [path])).get(path) !== name)
    return { refusal: `the git filter ${name} is not set up in the user's checkout, and may be meant to encrypt` };
  // Some let through what begins as if it were encrypted already, so the file alone does not show what they do.
  const sample = await runFilter(repository, name, path, SAMPLE);
  const content = (await readBytes(repository, blob, Infinity)) ?? Buffer.alloc(0);
  const cleaned = sample?.hides ? sample : await runFilter(repository, name, path, content);
  if (!cleaned && isKnownToTidy(name)) return { blob };
  if (!cleaned) return { refusal: `the git filter ${name} fails on that content` };
  return cleaned.hides
    ? { refusal: `the git filter ${name} encrypts, so only a person can add or change such files` }
    : cleaned;
}

/** For a filter that must not be tried, because only a worker's attributes name it. */
export const seemsToEncrypt = (repository: Repository, name: string): boolean =>
  [name, ...commandsOf(repository, name)].some((text) => SOUNDS_SECRET.test(text));

/** Those of `names` that are likely to keep a worker's files out. */
export const closedFilters = (repository: Repository, names: readonly string[]): string[] =>
  names
    .filter((name) => name !== "lfs")
    .filter((name) =>
      commandsOf(repository, name).length > 0 ? seemsToEncrypt(repository, name) : !needsNoCleaning(repository, name),
    );
