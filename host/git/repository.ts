import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import { readIfPresent, unlessUnreadable } from "../files/fs.ts";
import { Git, GitError } from "./git.ts";
import { lfsScript } from "./lfs.ts";

// `merge-tree --write-tree` came with 2.38.
const MIN_GIT = [2, 38] as const;

export interface Repository {
  readonly git: Git;
  /** The top of the user's checkout. */
  readonly root: string;
  readonly commonDir: string;
  /** The user's git settings, by lower-case key where git ignores case. */
  readonly config: ReadonlyMap<string, string>;
}

/** The user's own ignore rules or attributes: the file that `key` names, or else git's usual one. */
export function readUsersFile({ config, root }: Repository, key: string, usual: string): string {
  const configHome = process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
  const path = config.get(key)?.replace(/^~/, homedir()) ?? join(configHome, "git", usual);
  return unlessUnreadable(() => readIfPresent(resolve(root, path))) ?? "";
}

async function requireRecentGit(git: Git): Promise<void> {
  const needed = `Coppice needs git ${MIN_GIT.join(".")} or later, and bash`;
  const version = await git.text(["--version"]).catch((error) => {
    throw new Refusal(`${needed}. Install them and try again. (${messageOf(error)})`);
  });
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major < MIN_GIT[0] || (major === MIN_GIT[0] && minor < MIN_GIT[1]))
    throw new Refusal(`${needed}, but found ${version}. Upgrade git and try again.`);
}

async function locate(git: Git, cwd: string): Promise<[root: string, commonDir: string]> {
  const ask = async (flag: string): Promise<string> =>
    realpathSync(await git.text(["rev-parse", "--path-format=absolute", flag]));
  try {
    return [await ask("--show-toplevel"), await ask("--git-common-dir")];
  } catch (error) {
    const cause = error instanceof GitError ? error.stderr : messageOf(error);
    if (cause.includes("not a git repository"))
      throw new Refusal(`${cwd} is not in a git repository. Go to one, or make one here with: git init`);
    if (cause.includes("must be run in a work tree"))
      throw new Refusal(
        `${cwd} is a bare repository or a .git folder. Go to a checkout, or make one with: git worktree add --detach PATH`,
      );
    throw new Refusal(`Coppice needs a checkout that git can use, and ${cwd} is not one. ${cause}`);
  }
}

/** Attributes in a worktree could pick any filter that the user has, so all but Git LFS are turned off. */
export function filtersOff(keys: readonly string[]): [key: string, value: string][] {
  return keys
    .filter((key) => /^filter\.(?!lfs\.\w+$).+\.(clean|smudge|process|required)$/.test(key))
    .map((key) => [key, key.endsWith(".required") ? "false" : ""]);
}

export const identityOf = (config: Repository["config"]): Record<string, string> => ({
  "user.name": config.get("user.name") || "Coppice",
  "user.email": config.get("user.email") || "coppice@localhost",
});

function overrides(config: Repository["config"]): Record<string, string> {
  const lfs = [...config].filter(([key, command]) => command && /^filter\.lfs\.(clean|smudge|process)$/.test(key));
  return {
    ...Object.fromEntries(filtersOff([...config.keys()])),
    ...Object.fromEntries(lfs.map(([key, command]) => [key, lfsScript(config, command)])),
    ...identityOf(config),
  };
}

export async function openRepository(cwd: string): Promise<Repository> {
  const probe = new Git(cwd);
  try {
    await requireRecentGit(probe);
    const [root, commonDir] = await locate(probe, cwd);
    const entries = await probe.records(["config", "--list", "-z"]);
    const config = new Map(
      entries.map((entry) => [entry.split("\n", 1)[0] ?? "", entry.slice(entry.indexOf("\n") + 1)]),
    );
    return { git: new Git(root, overrides(config)), root, commonDir, config };
  } finally {
    await probe.close();
  }
}

export async function withRepository<T>(cwd: string, work: (repository: Repository) => Promise<T>): Promise<T> {
  const repository = await openRepository(cwd);
  return work(repository).finally(() => repository.git.close());
}
