import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { readIfPresent } from "./files.ts";
import type { RunFolder } from "./run-folder.ts";

// The orchestrator listens on a socket for as long as it lives. Unlike a lock that goes stale, that ends
// the moment it is killed, and holds while it is frozen or the laptop sleeps.

const ownerFile = (folder: RunFolder): string => folder.file("owner");

function readOwner(folder: RunFolder): { pid: number; socket: string } | undefined {
  const [pid, socket] = readIfPresent(ownerFile(folder))?.split("\n") ?? [];
  return socket && /^\/tmp\/coppice-[\w-]+\.sock$/.test(socket) ? { pid: Number(pid), socket } : undefined;
}

/** The process id of the orchestrator that is working on this run. */
export async function liveOwner(folder: RunFolder): Promise<number | undefined> {
  const owner = readOwner(folder);
  if (!owner) return undefined;
  const connection = connect(owner.socket);
  const isLive = await once(connection, "connect").then(
    () => true,
    // A frozen owner's backlog fills up, and another user's socket may be closed to us.
    (error) => error.code === "EAGAIN" || error.code === "EACCES",
  );
  connection.destroy();
  return isLive ? owner.pid : undefined;
}

/** Call under the repository's mutex, once `liveOwner` has found none. Returns the way to let go. */
export async function becomeOwner(folder: RunFolder): Promise<() => void> {
  const previous = readOwner(folder);
  if (previous) rmSync(previous.socket, { force: true });
  // Not in the run's folder: a socket's path is limited to about 100 bytes.
  const socket = `/tmp/coppice-${crypto.randomUUID()}.sock`;
  const server = createServer((connection) => connection.destroy())
    .listen(socket)
    .unref();
  await once(server, "listening");
  writeFileSync(ownerFile(folder), `${process.pid}\n${socket}\n`);
  return () => {
    rmSync(ownerFile(folder), { force: true });
    server.close();
  };
}
