import { rmSync, type Stats, statfsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { count, list } from "../../../protocols/text.ts";
import { entriesOf, lstatOf, spareBytes, unlessUnreadable } from "../../files/fs.ts";
import { familyOf } from "../../processes/process-tree.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import { gigabytes, type Resource } from "./limiter.ts";

/** No source file is larger. */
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
  spare: spareBytes,
  weigh: ({ blocks }) => blocks * 512,
  describe: gigabytes,
};
const FILES: Measure = {
  spare: (folder) => statfsSync(folder).ffree,
  weigh: () => 1,
  describe: (amount) => count(Math.round(amount), "file"),
};

interface Writer {
  worktree: Worktree;
  shell: number | undefined;
  /** All that it can write to on the worktree's disk. */
  folders: readonly string[];
}

type Written = Stats & { path: string };

function* writtenSince(folder: string, since: number): Generator<Written> {
  for (const path of entriesOf(folder)) {
    const stats = lstatOf(path);
    if (stats?.isDirectory()) yield* writtenSince(path, since);
    else if (stats && stats.ctimeMs >= since) yield Object.assign(stats, { path });
  }
}

/** Files that were deleted while a process goes on writing to them. */
function unlinked({ shell, worktree }: Writer, since: number): Stats[] {
  const all = familyOf(shell)
    .flatMap(({ pid }) => entriesOf(`/proc/${pid}/fd`))
    .flatMap((path) => unlessUnreadable(() => statSync(path)) ?? []);
  // Last, since Node's loader follows no links while the latest `stat` was of a socket or a pipe.
  const dev = statSync(worktree.folder, { throwIfNoEntry: false })?.dev;
  const open = all.filter((stats) => stats.nlink === 0 && stats.dev === dev && stats.ctimeMs >= since);
  return [...new Map(open.map((stats) => [stats.ino, stats])).values()];
}

/**
 * What may be deleted, in order. First what no commit could hold, largest first. Then other new files, newest
 * first, since the hog wrote last. Never a tracked file, nor a small one from before `keptAt`.
 */
async function expendable(worktree: Worktree, files: readonly Written[], keptAt: number): Promise<Written[][]> {
  const listed = async (...flags: string[]): Promise<Set<string>> =>
    new Set((await worktree.records(["ls-files", "-z", ...flags])).map((path) => join(worktree.path, path)));
  const [tracked, added] = await Promise.all([listed(), listed("--others", "--exclude-standard")]);
  const bornAt = (file: Written): number => file.birthtimeMs || file.ctimeMs;
  const isLarge = (file: Written): boolean => file.size > LARGE_BYTES;
  const free = files.filter((file) => !tracked.has(file.path) && (isLarge(file) || bornAt(file) >= keptAt));
  const mayBeWork = (file: Written): boolean => added.has(file.path) && !isLarge(file);
  return [
    free.filter((file) => !mayBeWork(file)).sort((a, b) => b.size - a.size),
    free.filter(mayBeWork).sort((a, b) => bornAt(b) - bornAt(a)),
  ];
}

function allowance(measure: Measure, writer: Writer, fixed?: number): Resource[] {
  const { worktree, folders } = writer;
  const spare = (): number => unlessUnreadable(() => measure.spare(worktree.folder)) ?? Number.NaN;
  const [began, atStart] = [Date.now(), spare()];
  // A disk that was full already is nobody's fault here, and some disks have no fixed number of files.
  if (!(atStart > 0)) return [];
  const written = (): Written[] => folders.flatMap((folder) => [...writtenSince(folder, began)]);
  const weightOf = (files: readonly Stats[]): number => files.reduce((sum, file) => sum + measure.weigh(file), 0);
  /** The first of `files`, until they weigh `amount`. */
  function* leading(files: readonly Written[], amount: number): Generator<Written> {
    let left = amount;
    for (const file of files) {
      if (left <= 0) return;
      left -= measure.weigh(file);
      yield file;
    }
  }
  // No more than it leaves for others, which holds for several hogs at once. A small share is never to blame.
  const limit = (): number => fixed ?? Math.max(spare(), atStart / 10);
  const why = fixed || measure === FILES ? "" : ", more than the disk had left";
  const resource: Resource = {
    gauge: () => -spare(),
    used: () => weightOf([...written(), ...unlinked(writer, began)]),
    limit,
    excess: () => `wrote over ${measure.describe(limit())}${why}. The user's setting "diskGb" decides that`,
    async recover(keptAt: number): Promise<string> {
      const [waste = [], doubtful = []] = await expendable(worktree, written(), keptAt).catch(() => []);
      // What may be work goes only if it is itself the bulk, and then its older half stays.
      const isBulk = weightOf(doubtful) > limit() / 2;
      const removed = [
        ...leading(waste, weightOf(waste) - limit() / 10),
        ...leading(doubtful, isBulk ? weightOf(doubtful) / 2 : 0),
      ].map(({ path }) => {
        unlessUnreadable(() => rmSync(path));
        return relative(worktree.path, path);
      });
      const deleted = removed.length > 0 ? `To make room, these were deleted: ${list(removed)}. ` : "";
      return `${deleted}Delete what else is not needed.`;
    },
    brake: measure === BYTES && atStart < TIGHT_BYTES ? fileSizeBrake(1.2 * (fixed ?? atStart / 2)) : undefined,
  };
  return [resource];
}

export const disk = (writer: Writer, diskGb: number | undefined): Resource[] => [
  ...allowance(BYTES, writer, diskGb && diskGb * 1e9),
  ...allowance(FILES, writer),
];
