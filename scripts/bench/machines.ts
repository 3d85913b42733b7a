// npm run bench:machines -- [machines...]. It needs redis-server.

import { startModel } from "../../tests/support/model.ts";
import { build, FILES, feature, planOf } from "../../tests/support/project.ts";
import { makeFleet } from "../../tests/support/servers/fleet.ts";
import { inScratch } from "./measure.ts";

const FEATURES = 24;
const SUITE_SECONDS = 3;
const LATENCY_MS = 500;

/** Each machine has one worker and one gate slot. A worker looks, builds, and runs the suite before it says that it is done. */
async function measure(machines) {
  const ids = Array.from({ length: FEATURES }, (_, i) => `f${i}`);
  const fleet = await makeFleet({ files: { ...FILES, "suite.sh": `sleep ${SUITE_SECONDS}\n${FILES["suite.sh"]}` } });
  const workers = Object.fromEntries(ids.map((id) => [id, [["ls src", build(id), "sh suite.sh"]]]));
  const model = await startModel({ workers, latencyMs: LATENCY_MS, keep: false });
  try {
    for (let i = 0; i < machines; i++)
      await fleet.startMachine(`m${i}`, model, { args: ["--workers", "1", "--suites", "1"] });
    const began = performance.now();
    const { code, stdout } = await fleet.startRun(planOf(ids.map((id) => feature(id))), model).done;
    if (code !== 0) throw new Error(stdout);
    return (performance.now() - began) / 1000;
  } finally {
    fleet.close();
    model.close();
  }
}

await inScratch(async () => {
  let first = 0;
  for (const machines of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1, 4]) {
    const seconds = await measure(machines);
    first ||= seconds;
    console.log(`machines ${machines}  seconds ${seconds.toFixed(1)}  speed-up ${(first / seconds).toFixed(2)}`);
  }
});
