/** Nothing that a repository or a worktree names may run, and nothing may be assumed about its files. */
const CONFIG = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.untrackedCache": "false",
  "core.splitIndex": "false",
  "core.sparseCheckout": "false",
  "core.ignoreStat": "false",
  "core.trustCtime": "true",
  "core.checkStat": "default",
  "core.quotePath": "false",
  "core.safecrlf": "false",
  // The journal names commits and branches, so they must be on the disk first. Git's default leaves them to chance.
  "core.fsync": "objects,reference",
  "core.fsyncMethod": "batch",
  // The user's own git, such as a `git gc`, may hold a ref for a moment.
  "core.filesRefLockTimeout": "10000",
  "core.packedRefsTimeout": "10000",
  // LFS files come from the user's store or stay pointers. A download would go wherever a worktree's .lfsconfig says.
  "lfs.url": "file:///dev/null",
  "lfs.skipDownloadErrors": "true",
  "commit.gpgSign": "false",
  "i18n.commitEncoding": "UTF-8",
  "submodule.recurse": "false",
  "merge.conflictStyle": "merge",
  "merge.default": "text",
  "merge.directoryRenames": "conflict",
  "merge.renormalize": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
};

/** Other variables, such as GIT_DIR when Coppice is called from a hook, would aim git somewhere else. */
const INHERITED =
  /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH|CEILING_DIRECTORIES|SS[HL].*|(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;
const isInherited = (name: string): boolean => (name.startsWith("GIT_") ? INHERITED.test(name) : name !== "BASH_ENV");

/** The variables under which Coppice's own git runs. */
export function gitEnvironment(config: Record<string, string>): NodeJS.ProcessEnv {
  const settings = Object.entries({ ...CONFIG, ...config });
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => isInherited(name))),
    ...Object.fromEntries(
      settings.flatMap(([key, value], i) => [
        [`GIT_CONFIG_KEY_${i}`, key],
        [`GIT_CONFIG_VALUE_${i}`, value],
      ]),
    ),
    GIT_CONFIG_COUNT: String(settings.length),
    GIT_TERMINAL_PROMPT: "0",
    GIT_OPTIONAL_LOCKS: "0",
    LC_ALL: "C",
  };
}
