import { loadExeca } from "../../host/processes/execa.ts";
import { usablePath } from "../../host/processes/search-path.ts";
import { bubblewrap } from "../../host/sandbox/bubblewrap.ts";
import { BASH, type Confinement, type Policy } from "../../host/sandbox/policy.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { oneLine } from "../../protocols/text.ts";
import { findToolchains } from "./paths/toolchains.ts";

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

/** The platform's sandbox, once it has been seen to work. */
export async function chooseConfinement({ sandbox }: Settings): Promise<Confinement> {
  if (!sandbox) return UNCONFINED;
  if (process.platform !== "linux" && process.platform !== "darwin")
    throw new Refusal(`Coppice has no sandbox for ${process.platform}. Use Linux, WSL 2 or macOS. ${WITHOUT}`);
  const confinement =
    process.platform === "linux" ? bubblewrap : (await import("../../host/sandbox/seatbelt.ts")).seatbelt;
  const { readable, links } = findToolchains([]);
  const policy = { cwd: "/", temporary: "/tmp", writable: [], readable, links, hidden: [], hasNetwork: false };
  const [file = "", ...args] = confinement.argv(policy);
  const execa = await loadExeca();
  const input = confinement.isolates ? "socat -V" : "";
  await execa(file, args, { env: { PATH: usablePath() }, extendEnv: false, input }).catch((error) => {
    const cause = error.code === "ENOENT" ? `${file} is not installed` : oneLine(error.stderr || error.message);
    const fix = /namespace|uid map|not permitted|Permission denied/i.test(cause)
      ? "It needs unprivileged user namespaces: see docs/security.md."
      : "Install it with: sudo apt-get install bubblewrap socat (Fedora: sudo dnf install bubblewrap socat).";
    throw new Refusal(`The sandbox does not work here: ${cause}.\n${fix}\n${WITHOUT}`);
  });
  return confinement;
}

/** The command line of a sandbox's shell, whose end is the end of all that it has started. */
export const shellCommand = (confinement: Confinement, policy: Policy): string[] => [
  ...(confinement.isolates ? [] : IN_SESSION),
  ...THROUGH_PIPE,
  ...confinement.argv(policy),
];
