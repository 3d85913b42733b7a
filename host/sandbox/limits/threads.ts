import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname } from "node:path";
import { unlessUnreadable } from "../../files/fs.ts";
import { familyOf, readProc } from "../../processes/process-tree.ts";
import type { Resource } from "./limiter.ts";

let usualLimit: number | undefined;

/** The limits of a control group and of those above it. */
function groupLimits(folder: string): string[] {
  if (!folder.startsWith("/sys/fs/cgroup")) return [];
  return [unlessUnreadable(() => readFileSync(`${folder}/pids.max`, "latin1")) ?? "", ...groupLimits(dirname(folder))];
}

/** Enough for a browser on every core, but no more than half of what Coppice itself may have. */
function defaultLimit(): number {
  const groups = [...readProc("self/cgroup").matchAll(/^\d+:(pids|):(.*)$/gm)];
  const ceilings = [
    readProc("self/limits").match(/^Max processes +(\d+)/m)?.[1] ?? "",
    readProc("sys/kernel/pid_max"),
    ...groups.flatMap(([, controller, path]) => groupLimits(`/sys/fs/cgroup/${controller}${path}`)),
  ].flatMap((text) => Number.parseInt(text, 10) || []);
  return Math.min(Math.max(4096, 128 * availableParallelism()), ...ceilings.map((most) => Math.floor(most / 2)));
}

/** Threads count as processes, as they do for the kernel's own limits. */
export function threads(shell: number | undefined, processes: number | undefined, isolates: boolean): Resource {
  usualLimit ??= defaultLimit();
  const limit = processes ?? usualLimit;
  return {
    gauge: () => Number(readProc("loadavg").match(/\/(\d+)/)?.[1] ?? 0),
    used: () => familyOf(shell).reduce((sum, each) => sum + each.threads, 0),
    limit: () => limit,
    excess: () => `ran over ${limit} processes and threads. The user's setting "processes" decides that`,
    // Outside a user namespace the kernel would count the user's other programs too.
    brake: isolates ? `ulimit -Su ${Math.ceil(limit * 1.25)}` : undefined,
  };
}
