import type { Probe } from "../probe.ts";
import { COLLECTOR } from "../reporting.ts";

/** Yarn puts a `node` of its own before the shims, so a script that replaces NODE_OPTIONS would lose the probe. */
function start(): void {
  const { prototype } = require("node:child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options: { envPairs?: string[] }): unknown {
    options.envPairs &&= options.envPairs.map((pair) => pair.replace(/^PATH=/, () => `PATH=${COLLECTOR}/bin:`));
    return spawn.call(this, options);
  };
}

export const yarn: Probe = { entry: /\/yarn((pkg|-[\w.-]+)?(\.c?js)?|\/([\d.]+\/)?lib\/cli\.js)$/, start };
