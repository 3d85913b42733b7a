import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { quote } from "../../protocols/text.ts";
import { isWithinAny } from "../files/fs.ts";
import { BASH, type Confinement, type Policy } from "./policy.ts";

const DEVICES = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/dev/null", "/dev/dtracehelper", "/dev/autofs_nowait"];

function argv({ temporary, writable, readable, hidden, replaced, hasNetwork, usesTls, links = [] }: Policy): string[] {
  const wrapped = wrapCommandWithSandboxMacOS({
    // sandbox-runtime points TMPDIR at a folder that all its sandboxes share.
    command: `TMPDIR=${quote(temporary)} exec ${BASH.join(" ")}`,
    needsNetworkRestriction: !hasNetwork,
    // Lets programs that use the system's trust store, such as Go, verify certificates.
    enableWeakerNetworkIsolation: hasNetwork || usesTls,
    allowLocalBinding: true,
    allowUnixSockets: [...writable],
    readConfig: {
      denyOnly: [...hidden, ...(replaced?.keys() ?? [])],
      allowWithinDeny: [...readable, ...links, ...writable],
    },
    writeConfig: {
      allowOnly: [...writable, ...DEVICES],
      denyWithinAllow: readable.filter((path) => isWithinAny(path, writable)),
    },
  });
  return [...BASH, "-c", wrapped];
}

export const seatbelt: Confinement = { isolates: false, argv };
