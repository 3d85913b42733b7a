import { existsSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { readIfPresent, unlessUnreadable } from "../../host/files/fs.ts";
import { isLocked, tryLock } from "../../host/locks/folder-lock.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { RunFolder } from "./folder.ts";

// Whoever holds the lock on a run's folder owns the run. The file `owner` only puts a name to it.

const ownerFile = (folder: RunFolder): string => folder.file("owner");

/** The process that is working on this run, in words. */
export async function liveOwner(folder: RunFolder): Promise<string | undefined> {
  if (!existsSync(folder.path) || !(await isLocked(folder.path))) return undefined;
  const pid = Number.parseInt(unlessUnreadable(() => readIfPresent(ownerFile(folder))) ?? "", 10);
  return pid > 0 ? `process ${pid}` : "another process";
}

/** Returns the way to let go. `refusal` says what to do about a live owner. */
export async function becomeOwner(
  folder: RunFolder,
  refusal = (owner: string): string => `${folder.path} is in use by ${owner}. Wait for it, or stop it.`,
): Promise<() => void> {
  let unlock = await tryLock(folder.path);
  for (; !unlock; unlock = await tryLock(folder.path)) {
    const owner = await liveOwner(folder);
    if (owner) throw new Refusal(refusal(owner));
    await sleep(Math.random() * 20);
  }
  try {
    writeFileSync(ownerFile(folder), `${process.pid}\n`);
  } catch {} // A full disk must not keep `clean` out.
  return () => {
    rmSync(ownerFile(folder), { force: true });
    unlock();
  };
}
