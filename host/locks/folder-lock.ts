import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { codeOf, messageOf, Refusal } from "../../protocols/errors.ts";
import { usablePath } from "../processes/search-path.ts";

// The kernel's lock on a folder. It ends the moment its process dies, and holds while that is frozen. It needs no
// file that could be deleted, no room on the disk and no name, so it is the same from any container and after a move.

type Kind = "exclusive" | "shared";

/** Flags of `open` on macOS, which Node does not name. */
const BSD_FLAGS = { shared: 0x10, exclusive: 0x20 };

/** Node has no `flock`. A lock that the program takes on our open file stays with that file. */
async function flock(file: number, kind: Kind, path: string): Promise<boolean> {
  // Detached, so that Ctrl-Z cannot stop it with a lock in its hands. Not execa, which `coppice status` must not load.
  const child = spawn("flock", ["-n", kind === "shared" ? "-s" : "-x", "0"], {
    env: { PATH: `/usr/bin:/bin:${usablePath()}` },
    stdio: [file, "ignore", "pipe"],
    detached: true,
  });
  const [complaint, [status]] = await Promise.all([child.stderr?.toArray(), once(child, "close")]).catch((error) => {
    throw new Refusal(`Coppice needs the program flock, from util-linux. Install it. (${messageOf(error)})`);
  });
  if (status === 0 || (status === 1 && !complaint?.length)) return status === 0;
  throw new Refusal(`${path} cannot be locked: ${complaint?.join("").trim()}. Use a disk that has file locks.`);
}

function openLocked(path: string, kind: Kind): number | undefined {
  try {
    return openSync(path, constants.O_NONBLOCK | BSD_FLAGS[kind]);
  } catch (error) {
    if (codeOf(error) === "EAGAIN") return undefined;
    throw error;
  }
}

/** Returns the way to let go, or nothing if the lock is taken. */
export async function tryLock(path: string): Promise<(() => void) | undefined> {
  if (process.platform === "darwin") {
    const file = openLocked(path, "exclusive");
    return file === undefined ? undefined : () => closeSync(file);
  }
  const file = openSync(path, "r");
  let isOurs = false;
  try {
    isOurs = await flock(file, "exclusive", path);
    return isOurs ? () => closeSync(file) : undefined;
  } finally {
    if (!isOurs) closeSync(file);
  }
}

/** Asking takes a shared lock for a moment, which can make `tryLock` fail but never makes this true. */
export async function isLocked(path: string): Promise<boolean> {
  const isBsd = process.platform === "darwin";
  const file = isBsd ? openLocked(path, "shared") : openSync(path, "r");
  if (file === undefined) return true;
  const isFree = isBsd || flock(file, "shared", path);
  // The lock then ends with the program, whatever becomes of this process.
  closeSync(file);
  return !(await isFree);
}
