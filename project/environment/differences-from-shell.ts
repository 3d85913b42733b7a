import { delimiter, sep } from "node:path";
import { isReachable, isRoot } from "../../host/sandbox/bubblewrap.ts";
import { stateFolder } from "../../host/worktrees/registry.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { list } from "../../protocols/text.ts";
import { offLimits } from "./paths/hidden.ts";
import { findToolchains, managerHomes, searchPath } from "./paths/toolchains.ts";
import { unsetVariables, userVariables } from "./variables.ts";

const MAX_NAMES = 40;
/** What Coppice sets itself, and what is about a session and not about a project. */
const NOISE =
  /^(_|PATH|HOME|TMPDIR|(OLD)?PWD|SHLVL|HOSTNAME|MAIL|PS\d|LS_?COLORS|LESS\w*|PAGER|EDITOR|VISUAL|HIST\w+|TERM_\w+|TMUX\w*|(SSH|XDG|DBUS|SUDO|ANTHROPIC|COPPICE|BASH_FUNC|npm)_.*)$/;

/** How commands' surroundings differ from the user's shell, each with what mends it. It never holds a variable's value. */
export function differencesFromShell(settings: Settings, root: string, isSetUp = false): string[] {
  const { sandbox, allowHosts = [], forwardPorts = [] } = settings;
  const isolates = sandbox && process.platform === "linux";
  const passed = { ...userVariables(settings, isSetUp), ...managerHomes() };
  const forSetUp = userVariables(settings, true);
  // Those that set-up gets are seldom the cause, so they are the first to be cut.
  const withheld = Object.keys(process.env)
    .filter((name) => !(name in passed) && !NOISE.test(name))
    .sort((a, b) => Number(a in forSetUp) - Number(b in forSetUp) || a.localeCompare(b));
  const kept = searchPath(offLimits(root, settings));
  const leftOut = [...new Set(process.env.PATH?.split(delimiter))].filter(
    (folder) => folder && (!kept.includes(folder) || (isolates && !isReachable(folder))),
  );
  const { scripts } = findToolchains(offLimits(root, settings));
  const allowed = [...allowHosts, ...forwardPorts.map((port) => `port ${port}`)];
  return [
    ...unsetVariables(settings),
    withheld.length > 0 &&
      `These variables of yours are not passed: ${list(withheld, MAX_NAMES)}. Name those that are needed under "${isSetUp ? "setupEnv" : "env"}" in coppice.json.`,
    sandbox &&
      !isSetUp &&
      `Only set-up has the network${allowed.length > 0 ? `, apart from ${list(allowed)}` : ""}. Allow a host with "allowHosts"${isolates ? ', or a port of this machine with "forwardPorts"' : ""}.`,
    sandbox &&
      isSetUp &&
      `Set-up reaches only the usual registries and those of your own package settings, through HTTP_PROXY. Name others under "setupHosts", such as "npm.example.com" or "localhost:4873".`,
    sandbox &&
      scripts.size > 0 &&
      `Your own scripts on PATH (${list([...scripts.keys()])}) are shown only if commands that you wrote name them, and files beside them never. Show a script or its folder with "readPaths".`,
    `HOME is a private folder, with only your git identity and your package managers' settings. ${sandbox ? 'Show other folders with "readPaths", or let' : "Let"} the plan's "init" make what is missing.`,
    leftOut.length > 0 &&
      `These folders are left out of PATH: ${list(leftOut)}. Let the plan's "init" install their tools, and name those by their path in the worktree.`,
    isolates &&
      isRoot &&
      `Commands run as nobody, not as root, and cannot read what only root can. Show such a file with "readPaths".`,
    "Commands have no terminal and no input. Give a program that asks or watches its flag for running once.",
    !isolates &&
      stateFolder().includes(`${sep}.`) &&
      `Worktrees lie in ${stateFolder()}, and some programs refuse a path with a dot folder. Set XDG_STATE_HOME to a folder without one.`,
  ].filter((sentence) => typeof sentence === "string");
}
