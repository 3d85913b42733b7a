import { lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { isWithinAny, readIfPresent, realPath, unlessMissing, unlessUnreadable } from "../files/fs.ts";
import { BASH, type Confinement, type Policy, pathInside } from "./policy.ts";

// sandbox-runtime can only take paths away from a readable root, and cannot open the network for set-up alone.
// Here nothing is visible unless it is listed: no home folders, no /run with its sockets, no other projects.
const SYSTEM = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store", "/snap", "/sys"],
  ...["/var/lib/dpkg", "/var/lib/ca-certificates", "/var/cache/fontconfig"],
];
export const isSystem = (path: string): boolean => isWithinAny(path, SYSTEM);
/** Written to only in memory, and thrown away. */
export const SCRATCH = ["/tmp", "/var/tmp", "/run"];
const NOBODY = "65534";
// Some servers refuse to run as root.
export const isRoot = process.getuid?.() === 0;

type Mount = [path: string, args: string[]];

/**
 * Who commands run as. Database clients go by USER, their servers and Java by the password file, and the
 * directory service that knows the user is out of reach, so the sandbox gets one entry that all agree on.
 */
export function account(home: string): { env: Record<string, string>; passwd: [path: string, text: string] } {
  const name = isRoot ? "nobody" : process.env.USER || process.env.LOGNAME || "user";
  const ids = isRoot ? [NOBODY, NOBODY] : [process.getuid?.(), process.getgid?.()];
  const entry = [name, "x", ...ids, "", home, "/bin/bash"].join(":");
  return {
    env: { USER: name, LOGNAME: name },
    passwd: ["/etc/passwd", `${entry}\n${readIfPresent("/etc/passwd") ?? ""}`],
  };
}

/** Whether bubblewrap can get to a path. In a user namespace, even root is kept out of other people's folders. */
export function isReachable(path: string): boolean {
  const admitsRoot = (folder: string): boolean => {
    const { uid = 0, gid = 0, mode = 0 } = statSync(folder, { throwIfNoEntry: false }) ?? {};
    return (uid === 0 || (mode & (gid === 0 ? 0o010 : 0o001)) > 0) && (folder === "/" || admitsRoot(dirname(folder)));
  };
  const real = unlessUnreadable(() => realPath(path));
  return real !== undefined && (!isRoot || unlessUnreadable(() => admitsRoot(dirname(real))) === true);
}

function asItIs(path: string): Mount[] {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return [];
  return [[path, stats.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path]]];
}

function mask(path: string): Mount[] {
  try {
    return [[path, statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", realpathSync(path)]]];
  } catch {
    return []; // Missing, or out of the user's own reach.
  }
}

function argv(policy: Policy): string[] {
  const { cwd, writable, readable, hidden, hasNetwork } = policy;
  const { links = [], pathMap = [], scratch = [], replaced = [], bridges = [] } = policy;
  const inside = (path: string): string => pathInside(path, pathMap);
  const bind = (flag: string, path: string): Mount => [inside(path), [flag, path, inside(path)]];
  const resolver = hasNetwork ? [unlessMissing(() => realpathSync("/etc/resolv.conf")) ?? []].flat() : [];
  const needsMount = (path: string): boolean => (!isSystem(path) || isWithinAny(path, hidden)) && isReachable(path);
  const shown = [...readable, ...resolver, ...bridges.map(({ socket }) => socket)].filter(needsMount);
  const isVisible = (path: string): boolean => isSystem(path) || isWithinAny(path, shown);
  const mounts: Mount[] = [
    ...SYSTEM.flatMap(asItIs),
    ...[...SCRATCH, ...scratch].map((path): Mount => [path, ["--tmpfs", path]]),
    ...shown.map((path) => bind("--ro-bind-try", path)),
    ...links.filter((path) => needsMount(path) && !isWithinAny(path, shown)).flatMap(asItIs),
    ...hidden.filter((path) => isVisible(path) && !readable.includes(path)).flatMap(mask),
    ...writable.map((path) => bind("--bind", path)),
    ...[...replaced]
      .filter(([path]) => isVisible(path))
      .map(([path, source]): Mount => [path, ["--ro-bind", source, path]]),
  ];
  return [
    "bwrap",
    ...["--unshare-all", "--unshare-user", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"],
    ...(hasNetwork ? ["--share-net"] : []),
    ...(isRoot ? ["--uid", NOBODY, "--gid", NOBODY] : []),
    ...["--dev", "/dev", "--proc", "/proc"],
    // A later mount covers an earlier one, so folders come before what is in them.
    ...mounts.sort(([a], [b]) => a.length - b.length).flatMap(([, args]) => args),
    ...["--remount-ro", "/", "--chdir", inside(cwd), ...BASH],
  ];
}

export const bubblewrap: Confinement = { isolates: true, argv };
