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
  /** Path inside, and the file to show there. */
  replaced: ReadonlyMap<string, string>;
  /** Set-up has the host's network. Everything else has a loopback of its own, and the bridges. */
  hasNetwork: boolean;
  bridges: readonly Bridge[];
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
