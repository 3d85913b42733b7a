import { execFile } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { promisify } from "node:util";
import { Refusal } from "../../protocols/errors.ts";
import type { Progress } from "../../protocols/events.ts";
import type { Project } from "../../protocols/plan.ts";
import type { Settings } from "../../protocols/settings.ts";
import { oneLine, quote } from "../../protocols/text.ts";
import { readIfPresent, removalScript, replaceFile } from "../../state/files.ts";
import type { Repository } from "../../state/repository.ts";
import { usablePath } from "../../state/search-path.ts";
import type { ShellOptions } from "../../state/shell.ts";
import { workFolder } from "../../state/worktrees/registry.ts";
import type { Worktree } from "../../state/worktrees/worktree.ts";
import type { Secrets } from "../secrets.ts";
import { account, bubblewrap } from "./bubblewrap.ts";
import { cachePath, cacheVariables, copyDownloads } from "./caches.ts";
import { certificatePaths, userVariables } from "./environment.ts";
import { copyWithoutCredentials } from "./home.ts";
import {
  gitPaths,
  inHome,
  managerHomes,
  offLimits,
  privatePaths,
  safeGitConfig,
  searchPath,
  toolchainPaths,
} from "./host.ts";
import { bridgeScript, freePort, type Network, openNetwork } from "./network.ts";
import { BASH, type Confinement, type Places, type Policy, pathInside } from "./policy.ts";
import { type Launch, launcher } from "./programs.ts";
import { Runner } from "./runner.ts";

const UNCONFINED: Confinement = { isolates: false, argv: () => BASH };
const WITHOUT = "Or let agents' commands run with your own rights: --no-sandbox";

// Node's pipes are sockets, on which a write to /dev/stdout fails. `cat` puts a real pipe in between.
const THROUGH_PIPE = [...BASH, "-c", 'exec "$@" > >(exec cat)', "coppice"];
// Without a process namespace, the session is the nearest thing to "all that was started here". It is ended
// from outside, so that it does not matter how the shell goes. Slim Linux images have no pkill.
const IN_SESSION = [
  ...BASH,
  "-c",
  `sweep() {
    [ -e /proc/$$/stat ] || { pkill -KILL -s 0; return; }
    for file in /proc/[0-9]*/stat; do
      read -r line < "$file" && set -- "\${line%% *}" \${line##*) } && [ "$5" = $$ ] && [ "$1" != $$ ] && kill -KILL "$1"
    done
  } 2>/dev/null
  trap 'sweep; sweep' EXIT
  "$@"`,
  "coppice",
];

/** Without isolation the user's repository is within reach, so installers of git hooks are pointed away from it. */
const divertHooks = (folder: string): Record<string, string> => ({
  GIT_CONFIG: join(folder, "gitconfig"),
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: "core.hooksPath",
  GIT_CONFIG_VALUE_0: join(folder, "hooks"),
  SKIP_INSTALL_SIMPLE_GIT_HOOKS: "1",
});

/** The platform's sandbox, once it has been seen to work. */
export async function chooseConfinement(
  { sandbox, allowHosts, forwardPorts }: Settings,
  barredPort?: number,
): Promise<Confinement> {
  if (!sandbox) return UNCONFINED;
  if (process.platform !== "linux" && process.platform !== "darwin") {
    throw new Refusal(`Coppice has no sandbox for ${process.platform}. Use Linux, WSL 2 or macOS. ${WITHOUT}`);
  }
  const confinement = process.platform === "linux" ? bubblewrap : (await import("./seatbelt.ts")).seatbelt;
  const needsSocat = confinement.isolates && Boolean(barredPort || allowHosts?.length || forwardPorts?.length);
  const policy = {
    cwd: "/",
    temporary: "/tmp",
    writable: [],
    readable: toolchainPaths([]),
    hidden: [],
    replaced: new Map(),
    hasNetwork: false,
    bridges: [],
  };
  const [file = "", ...args] = confinement.argv(policy);
  const probe = promisify(execFile)(file, args, { env: { PATH: usablePath() } });
  probe.child.stdin?.on("error", () => {}).end(needsSocat ? "socat -V" : "");
  await probe.catch((error) => {
    const cause = error.code === "ENOENT" ? `${file} is not installed` : oneLine(error.stderr || error.message);
    const fix = /namespace|uid map|not permitted|Permission denied/i.test(cause)
      ? "It needs unprivileged user namespaces: see docs/security.md."
      : "Install it with: sudo apt-get install bubblewrap socat (Fedora: sudo dnf install bubblewrap socat).";
    throw new Refusal(`The sandbox does not work here: ${cause}.\n${fix}\n${WITHOUT}`);
  });
  return confinement;
}

export interface Opening {
  /** Set-up has the network, and may fill the package caches. */
  isSetUp?: boolean;
  readable?: readonly string[];
  /** A folder of Coppice's commands and their sockets, which goes on PATH. */
  bin?: string;
  services?: Project["services"];
  onCommand: (command: string) => void;
  onProgress?: (progress: Progress) => void;
}

/** Opens runners in a repository's worktrees, all under the same rules. */
export class Sandboxes {
  readonly isolates: boolean;
  readonly launch: Launch;
  readonly #repository: Repository;
  readonly #settings: Settings;
  readonly #secrets: Secrets;
  readonly #confinement: Confinement;
  readonly #caches: string;
  readonly #readable: string[];
  readonly #private: string[];
  readonly #env: Record<string, string>;
  readonly #barredPort: number | undefined;
  #network: Promise<Network> | undefined;
  #setUpNetwork: Promise<Network> | undefined;

  /** With `barredPort`, set-up reaches the network only through a proxy that keeps it from that port. */
  constructor(
    repository: Repository,
    settings: Settings,
    secrets: Secrets,
    confinement: Confinement,
    barredPort?: number,
  ) {
    this.#barredPort = confinement.isolates ? barredPort : undefined;
    this.isolates = confinement.isolates;
    this.launch = launcher(repository.root, settings, confinement);
    this.#repository = repository;
    this.#settings = settings;
    this.#secrets = secrets;
    this.#confinement = confinement;
    this.#caches = join(workFolder(repository), "caches");
    const named = (settings.readPaths ?? []).map(inHome);
    const hidden = offLimits(repository.root, settings);
    this.#private = [...hidden, ...privatePaths().filter((path) => !named.includes(path))];
    this.#readable = [...toolchainPaths(hidden), ...gitPaths(repository), ...named];
    this.#env = { PATH: searchPath(hidden).join(delimiter), ...managerHomes() };
    const cargoConfig = join(cachePath(this.#caches, "CARGO_HOME"), "config.toml");
    if (!existsSync(this.#caches)) copyWithoutCredentials(join(homedir(), ".cargo", "config.toml"), cargoConfig);
    mkdirSync(this.#caches, { recursive: true });
  }

  open(worktree: Worktree, opening: Opening): Runner {
    const temporary = join(worktree.folder, opening.isSetUp ? ".tmp-setup" : ".tmp");
    return new Runner({
      cwd: worktree.path,
      places: this.#places(worktree),
      shell: () => this.#shell(worktree, opening, temporary),
      services: opening.services ?? [],
      secrets: this.#secrets,
      onCommand: opening.onCommand,
      onProgress: opening.onProgress,
      onClose: async () => this.isolates || this.#repository.git.script(removalScript(temporary)),
    });
  }

  async close(): Promise<void> {
    for (const network of [this.#network, this.#setUpNetwork]) (await network)?.close();
  }

  /** Scripts for set-up's sandbox, which fetch earlier downloads from the caches and store new ones there. */
  downloadScripts(worktree: Worktree): { fetch: string; store: string } {
    const { caches, home } = this.#inside(worktree);
    return { fetch: copyDownloads(caches, home), store: copyDownloads(home, caches) };
  }

  /** The same in every slot, and with no dot folder, which some programs refuse. */
  #places({ path, home }: Worktree): Places {
    if (!this.isolates) return [];
    return [
      [path, `/sandbox/work/${basename(path)}`],
      [home, "/sandbox/home"],
      [this.#caches, "/sandbox/caches"],
    ];
  }

  #inside(worktree: Worktree): { caches: string; home: string } {
    const places = this.#places(worktree);
    return { caches: pathInside(this.#caches, places), home: pathInside(worktree.home, places) };
  }

  async #shell(
    worktree: Worktree,
    { isSetUp = false, readable = [], bin }: Opening,
    temporary: string,
  ): Promise<ShellOptions> {
    this.#network ??= openNetwork(this.#settings, this.isolates);
    if (this.#barredPort) this.#setUpNetwork ??= openNetwork({}, true, this.#barredPort);
    const network = await (isSetUp ? this.#setUpNetwork : this.#network);
    // A sandbox that was killed leaves its folder behind.
    if (!this.isolates) await this.#repository.git.script(`${removalScript(temporary)}; mkdir ${quote(temporary)}`);
    const { caches, home } = this.#inside(worktree);
    const user = this.isolates ? account(home) : undefined;
    const env = {
      ...cacheVariables(caches, home, isSetUp),
      ...userVariables(this.#settings, isSetUp),
      ...(isSetUp && !this.isolates && divertHooks(temporary)),
      ...this.#env,
      ...(bin && { PATH: bin + delimiter + this.#env.PATH }),
      ...network?.env,
      ...user?.env,
      HOME: home,
      ...(this.isolates ? { TMPDIR: "/tmp" } : { TMPDIR: temporary, PORT: String(await freePort()) }),
    };
    const { commonDir } = this.#repository;
    const excludes = join(worktree.folder, ".exclude");
    const standIn = (path: string, text: string): [string, string] => {
      const source = join(worktree.folder, `.shown-${basename(path)}`);
      if (readIfPresent(source) !== text) replaceFile(source, text);
      return [path, source];
    };
    const config = safeGitConfig(this.#repository, excludes);
    // Set-up often installs git hooks. It gets a config and a folder for them that are thrown away.
    const ownsGit = isSetUp && this.isolates;
    const policy: Policy = {
      places: this.#places(worktree),
      scratch: ownsGit ? [commonDir] : [],
      cwd: worktree.path,
      temporary: env.TMPDIR,
      writable: [
        worktree.path,
        worktree.home,
        ...(bin ? [bin] : []),
        ...(isSetUp ? [this.#caches] : []),
        ...(this.isolates ? [] : [temporary]),
      ],
      readable: [
        ...this.#readable,
        ...readable,
        ...(bin ? [process.execPath] : []),
        ...certificatePaths(env),
        excludes,
        worktree.record.gitDir,
        join(worktree.path, ".git"),
        ...(isSetUp ? [] : [this.#caches]),
      ],
      hidden: [commonDir, workFolder(this.#repository), ...this.#private],
      replaced: new Map([
        ...(ownsGit ? [] : [standIn(join(commonDir, "config"), config)]),
        ...(user ? [standIn("/etc/passwd", user.passwd)] : []),
      ]),
      hasNetwork: isSetUp && !network,
      bridges: network?.bridges ?? [],
    };
    const argv = [...(this.isolates ? [] : IN_SESSION), ...THROUGH_PIPE, ...this.#confinement.argv(policy)];
    const furnishGit = `(cd ${quote(commonDir)} && mkdir -p hooks info && printf %s ${quote(config)} > config)`;
    return { argv, env, prelude: [...(ownsGit ? [furnishGit] : []), ...policy.bridges.map(bridgeScript)].join("\n") };
  }
}
