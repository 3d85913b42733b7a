import { readdirSync, readFileSync } from "node:fs";
import { unlessUnreadable } from "../files/fs.ts";

export interface Process {
  pid: number;
  parent: number;
  session: number;
  /** Processor time, with that of children that have ended. */
  ticks: number;
  threads: number;
}

/** Empty where the file is not there, as on macOS or for a process that has just ended. */
export const readProc = (path: string): string => unlessUnreadable(() => readFileSync(`/proc/${path}`, "latin1")) ?? "";

function readProcess(pid: string): Process {
  const stat = readProc(`${pid}/stat`);
  const afterName = stat.slice(stat.lastIndexOf(")") + 2);
  const fields = afterName.split(" ").map(Number);
  const ticks = fields.slice(11, 15).reduce((sum, each) => sum + each, 0);
  return { pid: Number(pid), parent: fields[1] ?? 0, session: fields[3] ?? 0, ticks, threads: fields[17] ?? 0 };
}

/** A shell and all that it has started. Empty without Linux's /proc. */
export function familyOf(shell: number | undefined): Process[] {
  const pids = (unlessUnreadable(() => readdirSync("/proc")) ?? []).filter((name) => /^\d+$/.test(name));
  const processes = pids.map(readProcess);
  const children = new Map(processes.map(({ pid }): [number, Process[]] => [pid, []]));
  for (const each of processes) children.get(each.parent)?.push(each);
  // Without a process namespace, orphans are known only by their session.
  const family = new Set(processes.filter(({ session }) => session === shell));
  for (const { pid } of family) for (const child of children.get(pid) ?? []) family.add(child);
  return [...family];
}
