import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin, lstatOf, realPath, targetOf } from "../../host/files/fs.ts";
import { resolveRef } from "../../host/git/commits.ts";
import { type Repository, withRepository } from "../../host/git/repository.ts";
import { Refusal } from "../../protocols/errors.ts";

/** `git`: as a repository has it. `edited`: a repository's, and changed by hand. `own`: git knows nothing of it. */
export type Origin = "own" | "edited" | "git";

const isLink = (path: string): boolean => lstatOf(path)?.isSymbolicLink() ?? false;

const upFrom = (path: string): string[] => [path, ...(dirname(path) === path ? [] : upFrom(dirname(path)))];

/** Where a file itself lies, even if it is a link. */
export const placeOf = (path: string): string => join(targetOf(dirname(path)), basename(path));

/** Git is not asked, since a repository can hold a folder that git takes for another. It cannot hold a `.git`. */
export const checkoutOf = (folder: string): string | undefined =>
  upFrom(targetOf(folder)).find((each) => existsSync(join(each, ".git")));

async function inCheckout<T>(folder: string, ask: (repository: Repository) => Promise<T>): Promise<T | undefined> {
  const root = checkoutOf(folder);
  return root === undefined ? undefined : withRepository(root, ask);
}

/** In the index or in `HEAD`, in any letter case. */
async function isTracked(repository: Repository, path: string): Promise<boolean> {
  const head = await resolveRef(repository, "HEAD");
  const name = `:(icase,literal)${relative(repository.root, path)}`;
  return (await repository.git.text(["ls-files", ...(head ? [`--with-tree=${head}`] : []), "--", name])) !== "";
}

/** Such a file stays a repository's when a commit stops tracking it. A partial clone must not ask its remote for it. */
async function hasContent({ git }: Repository, path: string): Promise<boolean> {
  const blob = await git.text(["hash-object", "--", path]);
  return (await git.text(["rev-list", "--objects", "--missing=allow-any", "--ignore-missing", blob])) !== "";
}

const isForeignLink = async (path: string): Promise<boolean> =>
  isLink(path) && ((await inCheckout(dirname(path), (repository) => isTracked(repository, placeOf(path)))) ?? false);

export async function originOf(path: string): Promise<Origin> {
  if (await isForeignLink(path)) return "git";
  if (!existsSync(path)) return "own";
  if (isLink(path)) return originOf(resolve(dirname(placeOf(path)), readlinkSync(path)));
  const real = realPath(path);
  const origin = await inCheckout(dirname(real), async (repository): Promise<Origin> => {
    if (lstatOf(real)?.isFile() && (await hasContent(repository, real))) return "git";
    return (await isTracked(repository, real)) ? "edited" : "own";
  });
  return origin ?? "own";
}

/** Tells whether a path leads to a file that the checkout around `folder` tracks, or to a folder of only those. */
export async function committedIn(folder: string): Promise<(path: string) => boolean> {
  const root = checkoutOf(folder);
  const tracked = new Set(await inCheckout(folder, ({ git }) => git.records(["ls-files", "-z"])));
  function holds(path: string): boolean {
    // What is still a link could not be followed here, and yet might be opened.
    if (!root || !isWithin(path, root) || isLink(path)) return false;
    if (!lstatOf(path)?.isDirectory()) return tracked.has(relative(root, path));
    return readdirSync(path).every((name) => holds(join(path, name)));
  }
  return (path) => holds(targetOf(path));
}

/** The user who names a file in a repository has not named where the repository's author makes it lead. */
export async function refuseForeignLinks(paths: readonly string[]): Promise<void> {
  for (const path of paths) {
    for (const link of upFrom(path)) {
      if (!(await isForeignLink(link)) || (await committedIn(dirname(link)))(path)) continue;
      throw new Refusal(
        `${link} is a link that came with the repository, and leads to ${targetOf(path)}, which is not committed there. If you mean that, name it directly.`,
      );
    }
  }
}
