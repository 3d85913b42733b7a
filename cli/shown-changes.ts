import { join } from "node:path";
import { readIfPresent, replaceFile, unlessUnreadable } from "../host/files/fs.ts";
import type { RunStatus } from "../protocols/report/status.ts";
import { runsInPlay } from "../state/runs/choose.ts";
import { commonDirOf } from "../state/runs/read-status.ts";

// `coppice approve` is a process of its own, so what an earlier command showed is kept in the run's folder.

const FILE = "shown";

export function noteShown({ folder, features }: RunStatus): void {
  const lines = features.flatMap(({ id, change }) => (change ? [`${id} ${change}\n`] : []));
  const path = join(folder, FILE);
  // A run that is shown with nothing held leaves the last changes as the ones that were read.
  const known = (unlessUnreadable(() => readIfPresent(path)) ?? "").split(/(?<=\n)/);
  const kept = known.filter((line) => !lines.some((other) => other.split(" ")[0] === line.split(" ")[0]));
  if (lines.some((line) => !known.includes(line)))
    unlessUnreadable(() => replaceFile(path, [...kept, ...lines].join("")));
}

/** The held change of this feature that a command last showed, if any did. */
export async function lastShownChange(feature: string, run: string | undefined): Promise<string | undefined> {
  const { all } = await runsInPlay(commonDirOf(), run);
  const lines = all.flatMap((folder) => readIfPresent(folder.file(FILE))?.split("\n") ?? []);
  return lines.find((line) => line.startsWith(`${feature} `))?.split(" ")[1];
}
