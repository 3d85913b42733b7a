import { homedir } from "node:os";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { isWithin } from "../../state/files.ts";
import { BASH, type Confinement, type Policy } from "./policy.ts";

const DEVICES = ["/dev/stdout", "/dev/stderr", "/dev/null", "/dev/tty", "/dev/dtracehelper", "/dev/autofs_nowait"];

function argv({ writable, readable, hidden, replaced, hasNetwork }: Policy): string[] {
  const wrapped = wrapCommandWithSandboxMacOS({
    command: BASH.join(" "),
    needsNetworkRestriction: !hasNetwork,
    allowLocalBinding: true,
    readConfig: {
      denyOnly: [homedir(), ...hidden],
      // Seatbelt cannot show one file in place of another, and git will not start without its config.
      allowWithinDeny: [...readable, ...writable, ...replaced.keys()],
    },
    writeConfig: {
      allowOnly: [...writable, ...DEVICES],
      denyWithinAllow: readable.filter((path) => writable.some((folder) => isWithin(path, folder))),
    },
  });
  return [...BASH, "-c", wrapped];
}

export const seatbelt: Confinement = { isolates: false, argv };
