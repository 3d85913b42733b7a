import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { removalScript } from "../../host/files/fs.ts";
import { isolate } from "../../tests/support/environment.ts";

/** Runs `work` with a cleared environment and a scratch home, and removes all that it made. */
export async function inScratch(work: () => Promise<void>): Promise<void> {
  const scratch = isolate();
  try {
    await work();
  } finally {
    execFileSync("bash", ["-c", removalScript(scratch)]);
  }
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return ""; // The process has just ended.
  }
}

export const residentMb = (pid: number): number =>
  Number(readProc(`${pid}/status`).match(/^VmRSS:\s+(\d+)/m)?.[1] ?? 0) / 1024;

/** CPU time of the process itself, without its children. */
export function cpuSeconds(pid: number): number {
  const fields = readProc(`${pid}/stat`).split(") ").at(-1)?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** The median wall time of a command, in milliseconds. */
export function timeCommand(cwd: string, args: string[], runs = 21): number {
  const once = (): number => {
    const began = performance.now();
    execFileSync(process.execPath, args, { cwd, stdio: "ignore" });
    return performance.now() - began;
  };
  return median(Array.from({ length: runs }, once));
}
