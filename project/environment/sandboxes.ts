import { mkdirSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { removalScript } from "../../host/files/fs.ts";
import type { Repository } from "../../host/git/repository.ts";
import { account } from "../../host/sandbox/bubblewrap.ts";
import { CommandRunner, type RunnerOptions, type Sandbox } from "../../host/sandbox/command-runner.ts";
import { disk } from "../../host/sandbox/limits/disk.ts";
import { memory } from "../../host/sandbox/limits/memory.ts";
import { threads } from "../../host/sandbox/limits/threads.ts";
import { type Confinement, type PathMap, type Policy, pathInside } from "../../host/sandbox/policy.ts";
import type { Secrets } from "../../host/secrets.ts";
import { historyConfig, historyFolders } from "../../host/worktrees/history-copy.ts";
import type { Worktree } from "../../host/worktrees/worktree.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { list, quote } from "../../protocols/text.ts";
import { shellCommand } from "./confinement.ts";
import { copyPackageSettings, writeGitIdentity } from "./home-folder.ts";
import { bridgeScript, closedPorts, freePort, type Network, openNetwork, type Reach } from "./network.ts";
import { type Launcher, launcher } from "./outside-programs.ts";
import { cacheFolders, cacheVariables } from "./packages/caches.ts";
import { scriptsNamed } from "./paths/toolchains.ts";
import { standIns, type VisiblePaths, visiblePaths } from "./paths/visible.ts";
import { certificatePaths, PROXIES, userVariables } from "./variables.ts";

/** Without isolation there is no git folder to throw away, so installers of git hooks are pointed elsewhere. */
const divertHooks = (folder: string): Record<string, string> => ({
  GIT_CONFIG: join(folder, "gitconfig"),
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: "core.hooksPath",
  GIT_CONFIG_VALUE_0: join(folder, "hooks"),
  SKIP_INSTALL_SIMPLE_GIT_HOOKS: "1",
});

export interface SandboxOptions extends Pick<RunnerOptions, "services" | "onCommand" | "onProgress" | "onRemark"> {
  /** Set-up reaches package registries. */
  isSetUp?: boolean;
  /** The package cache that it may fill. */
  cache?: string;
  readable?: readonly string[];
  /** The commands that the user wrote. Those of their own scripts that these name are shown. */
  usersCommands?: () => Promise<string>;
  /** A folder of Coppice's commands and their sockets, which goes on PATH. */
  bin?: string;
}

/** Opens runners in a repository's worktrees, all under the same rules. */
export class Sandboxes {
  readonly isolates: boolean;
  readonly launch: Launcher;
  readonly #repository: Repository;
  readonly #settings: Settings;
  readonly #secrets: Secrets;
  readonly #confinement: Confinement;
  readonly #shown: VisiblePaths;

  constructor(repository: Repository, settings: Settings, secrets: Secrets, confinement: Confinement) {
    this.isolates = confinement.isolates;
    this.#shown = visiblePaths(repository, settings, confinement.isolates);
    this.launch = launcher(repository.root, settings, confinement);
    this.#repository = repository;
    this.#settings = settings;
    this.#secrets = secrets;
    this.#confinement = confinement;
  }

  open(worktree: Worktree, options: SandboxOptions): CommandRunner {
    const start = (): Promise<Sandbox> => this.#start(worktree, options);
    return new CommandRunner({
      ...options,
      cwd: worktree.path,
      pathMap: this.pathMap(worktree),
      start,
      secrets: this.#secrets,
    });
  }

  /** Gives a new home folder the user's git identity and package settings. */
  prepareHome({ home }: Worktree): void {
    copyPackageSettings(home, !this.#settings.sandbox);
    writeGitIdentity(home, this.#repository);
  }

  /** The same in every slot, and with no dot folder, which some programs refuse. */
  pathMap(worktree: Worktree): PathMap {
    if (!this.isolates) return [];
    return [
      [worktree.path, `/sandbox/work/${basename(worktree.path)}`],
      [worktree.home, "/sandbox/home"],
      ...Object.entries(cacheFolders(worktree)).map(([owner, path]) => [path, `/sandbox/caches/${owner}`] as const),
    ];
  }

  #reach(isSetUp: boolean): Reach {
    const { sandbox, allowHosts = [], setupHosts = [], forwardPorts = [] } = this.#settings;
    const { registries, proxy } = this.#shown;
    const hosts = [...allowHosts, ...(isSetUp ? [...registries, ...setupHosts] : [])];
    return { hosts: sandbox ? hosts : [], ports: forwardPorts, proxy };
  }

  async #environment(
    worktree: Worktree,
    { isSetUp = false, bin }: SandboxOptions,
    temporary: string,
    network: Network | undefined,
  ): Promise<Record<string, string>> {
    const pathMap = this.pathMap(worktree);
    const home = pathInside(worktree.home, pathMap);
    const passed = Object.entries(userVariables(this.#settings, isSetUp));
    const users = Object.fromEntries(passed.filter(([name]) => !(this.#settings.sandbox && PROXIES.test(name))));
    const java = [users.JAVA_TOOL_OPTIONS, network?.env.JAVA_TOOL_OPTIONS].filter(Boolean).join(" ");
    return {
      ...cacheVariables(worktree, pathMap, isSetUp),
      ...users,
      ...(isSetUp && !this.isolates && divertHooks(temporary)),
      ...this.#shown.env,
      ...(bin && { PATH: bin + delimiter + this.#shown.env.PATH }),
      ...network?.env,
      ...(java && { JAVA_TOOL_OPTIONS: java }),
      ...(this.isolates && account(home).env),
      HOME: home,
      ...(this.isolates ? { TMPDIR: "/tmp" } : { TMPDIR: temporary, PORT: String(await freePort()) }),
    };
  }

  async #start(worktree: Worktree, options: SandboxOptions): Promise<Sandbox> {
    const { isSetUp = false, cache, readable = [], usersCommands, bin, onRemark } = options;
    const { isolates } = this;
    const { git } = this.#repository;
    const { tools, ...shown } = this.#shown;
    const hidden = await shown.hidden;
    const temporary = join(worktree.folder, isSetUp ? ".tmp-setup" : ".tmp");
    // A sandbox that was killed leaves its folder behind. What cannot be removed, such as files of root, may stay.
    if (!isolates) {
      await git.script(removalScript(temporary), { allow: [1] });
      mkdirSync(temporary, { recursive: true });
    }
    const caches = cacheFolders(worktree);
    for (const folder of Object.values(caches)) mkdirSync(folder, { recursive: true });
    const network = await openNetwork(this.#reach(isSetUp), isolates);
    const env = await this.#environment(worktree, options, temporary, network);
    const bridges = network?.bridges ?? [];
    const history = historyFolders(worktree);
    // Set-up often installs git hooks. It gets a config and a folder for them that are thrown away.
    const ownsGit = isSetUp && isolates;
    const gitFiles = ["HEAD", "index", "objects", "refs", "packed-refs", "shallow", "info/exclude"];
    const own = [worktree.path, worktree.home, ...(isolates ? [] : [temporary])];
    const policy: Policy = {
      pathMap: this.pathMap(worktree),
      scratch: ownsGit ? [history.own] : [],
      cwd: worktree.path,
      temporary: env.TMPDIR ?? temporary,
      writable: [...own, ...[bin, cache].flatMap((path) => path ?? [])],
      readable: [
        ...shown.readable,
        ...scriptsNamed(tools, (tools.scripts.size > 0 && (await usersCommands?.())) || ""),
        ...readable,
        ...(bin ? [process.execPath] : []),
        ...certificatePaths(env),
        ...[join(worktree.folder, ".exclude"), join(worktree.path, ".git"), history.shared],
        ...(ownsGit ? gitFiles.map((name) => join(history.own, name)) : [history.own]),
        ...Object.values(caches).filter((folder) => folder !== cache),
      ],
      links: tools.links,
      hidden,
      replaced: standIns(worktree, [...shown.edited, ...(isolates ? [account(env.HOME ?? "").passwd] : [])]),
      hasNetwork: false,
      usesTls: isSetUp,
      bridges,
    };
    const writeGitConfig = `(cd ${quote(history.own)} && mkdir -p hooks info && printf %s ${quote(historyConfig(worktree))} > config)`;
    const { memoryGb, diskGb, processes } = this.#settings;
    return {
      argv: shellCommand(this.#confinement, policy),
      env,
      prelude: [...(ownsGit ? [writeGitConfig] : []), ...bridges.map(bridgeScript)].join("\n"),
      resources: (shell) => [
        memory(shell, memoryGb),
        threads(shell, processes, isolates),
        ...disk({ worktree, shell, folders: [...own, caches.worktree] }, diskGb),
      ],
      onStarted: () => network?.unlink(),
      remark(failure): string | undefined {
        const hosts = [...(network?.takeRefused() ?? []), ...(ownsGit ? closedPorts(failure, bridges) : [])];
        if (hosts.length === 0) return undefined;
        const [who, setting] = isSetUp ? ["Set-up", "setupHosts"] : ["A command", "allowHosts"];
        const text = `${who} was not allowed to reach ${list(hosts)}. If that is needed, the user can name it under "${setting}" in coppice.json.`;
        onRemark?.(text);
        return text;
      },
      async close(): Promise<void> {
        network?.close();
        // A dying process may still write there. The next start removes the rest.
        if (!isolates) await git.script(removalScript(temporary), { allow: [1] });
      },
    };
  }
}
