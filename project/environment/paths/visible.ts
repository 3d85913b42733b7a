import { delimiter, join } from "node:path";
import { digestOf } from "../../../host/digest.ts";
import { isWithinAny, readIfPresent, replaceFile } from "../../../host/files/fs.ts";
import type { Repository } from "../../../host/git/repository.ts";
import { stateFolder } from "../../../host/worktrees/registry.ts";
import type { Worktree } from "../../../host/worktrees/worktree.ts";
import type { Settings } from "../../../protocols/settings/settings.ts";
import { USUAL_HOSTS } from "../network.ts";
import { mirrorHosts, proxyIn, readHomeSettings, readSystemSettings, sanitized } from "../packages/settings.ts";
import { expandHome, offLimits, privatePaths, restrictedPaths } from "./hidden.ts";
import { findToolchains, managerHomes, searchPath, type Toolchains } from "./toolchains.ts";

type Edited = readonly [path: string, text: string];

/** What every sandbox of a run gets from the user's machine. */
export interface VisiblePaths {
  tools: Toolchains;
  readable: string[];
  hidden: Promise<string[]>;
  /** Files that are shown with another text. */
  edited: Edited[];
  env: Record<string, string>;
  /** The hosts that set-up may reach unasked. */
  registries: string[];
  proxy: string | undefined;
}

export function visiblePaths(repository: Repository, settings: Settings, isolates: boolean): VisiblePaths {
  const named = (settings.readPaths ?? []).map(expandHome);
  const barred = offLimits(repository.root, settings);
  const tools = findToolchains(barred);
  const closed = [repository.commonDir, stateFolder(), ...barred];
  // Only toolchains that are shown whole: /usr/local has a `bin` and a `lib` too.
  const whole = tools.readable.filter((path) => tools.prefixes.includes(path));
  const restricted = isolates ? restrictedPaths([...whole, ...closed, expandHome("~")]) : Promise.resolve([]);
  const hidden = restricted.then((paths) => [
    ...closed,
    ...privatePaths().filter((path) => !named.includes(path)),
    ...[...tools.hidden, ...paths].filter((path) => !isWithinAny(path, named)),
  ]);
  hidden.catch(() => {}); // The first sandbox reports it.
  const system = readSystemSettings(tools.prefixes);
  const files = new Map([...readHomeSettings(), ...system]);
  return {
    tools,
    readable: [...tools.readable, ...named],
    hidden,
    edited: [...system]
      .map(([path, text]): Edited => [path, sanitized(path, text)])
      .filter(([path, text]) => text !== system.get(path) && !named.includes(path)),
    env: { PATH: searchPath(barred).join(delimiter), ...managerHomes() },
    registries: [...USUAL_HOSTS, ...mirrorHosts(files)],
    proxy: proxyIn(files),
  };
}

/** Writes each text beside the worktree. Gives the path that it stands in for, and its own. */
export function standIns({ folder }: Worktree, files: readonly Edited[]): Map<string, string> {
  return new Map(
    files.map(([path, text]) => {
      const source = join(folder, `.shown-${digestOf(path)}`);
      if (readIfPresent(source) !== text) replaceFile(source, text);
      return [path, source];
    }),
  );
}
