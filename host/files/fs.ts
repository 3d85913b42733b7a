import fs from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { codeOf, Pause } from "../../protocols/errors.ts";
import { quote } from "../../protocols/text.ts";

const MIN_FREE_BYTES = 20e6;

export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** For what is nice to have, and may be another user's, as after `su`. */
export function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const readIfPresent = (path: string): string | undefined => unlessMissing(() => fs.readFileSync(path, "utf8"));

export const namesIn = (folder: string): string[] => unlessMissing(() => fs.readdirSync(folder)) ?? [];

/** The paths of what a folder holds, if it can be read. */
export const entriesOf = (folder: string): string[] =>
  (unlessUnreadable(() => fs.readdirSync(folder)) ?? []).map((name) => join(folder, name));

export const lstatOf = (path: string): fs.Stats | undefined => unlessUnreadable(() => fs.lstatSync(path));

export const isFolder = (path: string): boolean => fs.statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

export const sizeOf = (path: string): number => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;

export const isWithin = (path: string, folder: string): boolean => path === folder || path.startsWith(folder + sep);

export const isWithinAny = (path: string, folders: readonly string[]): boolean =>
  folders.some((folder) => isWithin(path, folder));

/** Where `path` leads once symbolic links are followed, whether or not it exists yet. */
export function realPath(path: string): string {
  return unlessMissing(() => fs.realpathSync.native(path)) ?? join(realPath(dirname(path)), basename(path));
}

/** The same, but links that go in a circle, or cannot be read, lead nowhere else. */
export const targetOf = (path: string): string => unlessUnreadable(() => realPath(path)) ?? path;

/** `root/relative`, unless a symbolic link on the way there leads elsewhere. The last part is not followed. */
export function plainPath(root: string, relative: string): string | undefined {
  const path = join(root, relative);
  return realPath(dirname(path)) === dirname(path) ? path : undefined;
}

/**
 * Removes a folder that an agent's commands wrote, even where they took permissions away. Unlike Node's own `rm`,
 * this copes with any depth, and follows no link that is swapped in meanwhile.
 */
export const removalScript = (path: string): string =>
  `rm -rf ${quote(path)} 2>/dev/null || { chmod -R u+rwX ${quote(path)}; rm -rf ${quote(path)}; }`;

/** Readers see the old text or the new. For files that can be made again, so it does not wait for the disk. */
export function replaceFile(path: string, text: string, mode?: number): void {
  fs.writeFileSync(`${path}.new`, text, { mode });
  fs.renameSync(`${path}.new`, path);
}

export function spareBytes(path: string): number {
  const { bavail, bsize } = fs.statfsSync(path);
  return bavail * bsize - MIN_FREE_BYTES;
}

/** On a full disk everything fails, and none of it is a worker's fault. */
export function requireDiskSpace(path: string): void {
  if (spareBytes(path) < 0) throw new Pause(`The disk that holds ${path} is full. Make room, then: coppice resume`);
}
