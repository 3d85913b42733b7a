import { readlinkSync, statfsSync } from "node:fs";
import { totalmem } from "node:os";
import { unlessUnreadable } from "../../files/fs.ts";
import { familyOf, type Process, readProc } from "../../processes/process-tree.ts";
import { SCRATCH } from "../bubblewrap.ts";
import { gigabytes, type Resource } from "./limiter.ts";

/** Half of the machine's memory, but on a small one up to 4 GB of it. */
function defaultLimit(): number {
  const total = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return Math.max(total / 2, Math.min(4e9, total * 0.8));
}

const sum = (values: readonly number[]): number => values.reduce((total, each) => total + each, 0);

const bytesIn = (text: string, names: string): number =>
  sum([...text.matchAll(new RegExp(`^(?:${names}): +(\\d+) kB`, "gm"))].map(([, kb]) => Number(kb) * 1024));

/** The size of the folders that the sandbox holds in memory. */
function scratchBytes(family: readonly Process[]): number {
  const mountsOf = (pid: number): string | undefined => unlessUnreadable(() => readlinkSync(`/proc/${pid}/ns/mnt`));
  const own = mountsOf(process.pid);
  const inside = family.find(({ pid }) => (mountsOf(pid) ?? own) !== own);
  const sizeOf = (folder: string): number => {
    const { blocks = 0, bfree = 0, bsize = 0 } = unlessUnreadable(() => statfsSync(folder)) ?? {};
    return (blocks - bfree) * bsize;
  };
  return inside ? sum([...SCRATCH, "/dev"].map((folder) => sizeOf(`/proc/${inside.pid}/root${folder}`))) : 0;
}

export function memory(shell: number | undefined, memoryGb: number | undefined): Resource {
  const limit = memoryGb ? memoryGb * 1e9 : defaultLimit();
  return {
    gauge(): number {
      const text = readProc("meminfo");
      return bytesIn(text, "AnonPages|Shmem|SwapTotal") - bytesIn(text, "SwapFree");
    },
    used(): number {
      const family = familyOf(shell);
      // Pages that forked processes share are counted once, and so is a scratch file that is mapped.
      const text = family.map(({ pid }) => readProc(`${pid}/smaps_rollup`)).join("");
      return bytesIn(text, "Pss_Anon|SwapPss") + Math.max(bytesIn(text, "Pss_Shmem"), scratchBytes(family));
    },
    limit: () => limit,
    excess: () =>
      `used over ${gigabytes(limit)} of memory, with the files in /tmp. The user's setting "memoryGb" decides that`,
    // If several sandboxes fill the memory together, the kernel ends a command, and not Coppice or the user's programs.
    brake: "echo 1000 >/proc/self/oom_score_adj",
  };
}
