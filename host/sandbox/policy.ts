import { isWithin } from "../files/fs.ts";

/** Folders of the host, and where commands see them. */
export type PathMap = readonly (readonly [outside: string, inside: string])[];

export function pathInside(path: string, pathMap: PathMap): string {
  const [from = "", to = ""] = pathMap.find(([outside]) => isWithin(path, outside)) ?? [];
  return to + path.slice(from.length);
}

export function pathOutside(path: string, pathMap: PathMap): string {
  const reversed: PathMap = pathMap.map(([outside, inside]) => [inside, outside]);
  return pathInside(path, reversed);
}

/** What one sandbox may reach. Each platform turns this into its own terms. */
export interface Policy {
  cwd: string;
  /** What TMPDIR must be. */
  temporary: string;
  writable: readonly string[];
  /** Beyond the system's own folders. */
  readable: readonly string[];
  /** Taken out of what would otherwise be readable. A deeper readable or writable path wins. */
  hidden: readonly string[];
  /** Symbolic links to show as links, so that what they lead to is visible only if it is anyway. */
  links?: readonly string[];
  /** Path inside, and the file to show there. Without isolation that path is hidden. */
  replaced?: ReadonlyMap<string, string>;
  /** Only with isolation. All other paths here are the host's. */
  pathMap?: PathMap;
  /** Only with isolation: folders that start empty, can be written, and are thrown away. */
  scratch?: readonly string[];
  /** The host's whole network. Otherwise there is only a loopback, and the bridges. */
  hasNetwork: boolean;
  /** It checks certificates, which on macOS takes a service of the system's. */
  usesTls?: boolean;
  bridges?: readonly Bridge[];
}

/** A port on the sandbox's loopback that leads to a listener of Coppice's. */
export interface Bridge {
  port: number;
  socket: string;
}

export interface Confinement {
  /** Has a private loopback, a private /tmp and a process namespace. */
  readonly isolates: boolean;
  /** The command line of a bash that lives under the policy. */
  argv(policy: Policy): readonly string[];
}

export const BASH = ["bash", "--norc"] as const;
