import { lstatSync, readdirSync, rmSync, type Stats, statfsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { count, list } from "../../../protocols/text.ts";
import { MIN_FREE_BYTES, unlessUnreadable } from "../../../state/files.ts";
import { gigabytes, type Resource } from "./limiter.ts";

/** Larger files are never committed, so nobody's work is lost with them. */
const LARGE_BYTES = 10e6;

/** With less room than this, one file can fill the disk between two looks. */
const TIGHT_BYTES = 4e9;

/** Only for a tight disk, since it also bars sparse files. Before version 10, .NET starts by making one of 2 TB. */
const fileSizeBrake = (bytes: number): string =>
  `ulimit -Sf ${Math.ceil(bytes / 1024)}; export DOTNET_EnableWriteXorExecute=0`;

/** A disk runs out of either of two things. */
interface Measure {
  spare(folder: string): number;
  weigh(file: Stats): number;
  describe(amount: number): string;
}

const BYTES: Measure = {
  spare(folder: string): number {
    const { bavail, bsize } = statfsSync(folder);
    return bavail * bsize - MIN_FREE_BYTES;
  },
  weigh: ({ blocks }) => blocks * 512,
  describe: gigabytes,
};
const FILES: Measure = {
  spare: (folder) => statfsSync(folder).ffree,
  weigh: () => 1,
  describe: (amount) => count(Math.round(amount), "file"),
};

interface Written {
  path: string;
  stats: Stats;
}

function* writtenSince(folder: string, since: number): Generator<Written> {
  for (const name of unlessUnreadable(() => readdirSync(folder)) ?? []) {
    const path = join(folder, name);
    const stats = unlessUnreadable(() => lstatSync(path));
    if (stats?.isDirectory()) yield* writtenSince(path, since);
    else if (stats && stats.ctimeMs >= since) yield { path, stats };
  }
}

/** Removes the heaviest files of the heaviest folders, until `amount` is free. No process may be running there. */
function remove(files: readonly Written[], { weigh }: Measure, amount: number): string[] {
  const folders = new Map<string, number>();
  for (const { path, stats } of files) folders.set(dirname(path), (folders.get(dirname(path)) ?? 0) + weigh(stats));
  const weightAround = ({ path }: Written): number => folders.get(dirname(path)) ?? 0;
  const removed: string[] = [];
  let left = amount;
  const inOrder = files.toSorted((a, b) => weightAround(b) - weightAround(a) || weigh(b.stats) - weigh(a.stats));
  for (const { path, stats } of inOrder) {
    if (left <= 0) break;
    unlessUnreadable(() => rmSync(path));
    left -= weigh(stats);
    removed.push(path);
  }
  return removed;
}

function allowance(measure: Measure, folders: readonly string[], fixed: number | undefined): Resource[] {
  const [root = ""] = folders;
  const spare = (): number => unlessUnreadable(() => measure.spare(root)) ?? Number.NaN;
  const [began, atStart] = [Date.now(), spare()];
  // A disk that was full already is nobody's fault here, and some disks have no fixed number of files.
  if (!(atStart > 0)) return [];
  const written = (): Written[] => folders.flatMap((folder) => [...writtenSince(folder, began)]);
  const total = (files: readonly Written[]): number => files.reduce((sum, { stats }) => sum + measure.weigh(stats), 0);
  // No more than it leaves for others, which holds for several hogs at once. A small share is never to blame.
  const limit = (): number => fixed ?? Math.max(spare(), atStart / 10);
  const why = fixed || measure === FILES ? "" : ", more than the disk had left";
  const resource: Resource = {
    gauge: () => -spare(),
    used: () => total(written()),
    limit,
    excess: () => `wrote over ${measure.describe(limit())}${why}. The user's setting "diskGb" decides that`,
    recover(commandBegan: number): string {
      const files = written().filter(({ stats }) => stats.ctimeMs >= commandBegan || stats.size > LARGE_BYTES);
      const removed = remove(files, measure, total(files) * 0.9).map((path) => relative(root, path));
      return removed.length > 0 ? `To make room, these were deleted: ${list(removed)}.` : "";
    },
    brake: measure === BYTES && atStart < TIGHT_BYTES ? fileSizeBrake(1.2 * (fixed ?? atStart / 2)) : undefined,
  };
  return [resource];
}

/** What commands may write in `folders`, of which the first is the checkout. */
export const disk = (folders: readonly string[], diskGb: number | undefined): Resource[] => [
  ...allowance(BYTES, folders, diskGb && diskGb * 1e9),
  ...allowance(FILES, folders, undefined),
];
