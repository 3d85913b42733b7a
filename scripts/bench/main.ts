// npm run bench -- [workload...] [--seed N] [--through command|library]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { run, status } from "../../dist/index.js";
import { startModel } from "../../tests/support/model.ts";
import { CLI, cli, makeRepository, writeFiles } from "../../tests/support/project.ts";
import { inScratch, timeCommand } from "./measure.ts";
import { WORKLOADS } from "./workloads.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: "string", default: "1" },
    through: { type: "string", multiple: true, default: ["command", "library"] },
  },
});

async function measure(name, through) {
  const { files, plan, script, settings, floor } = WORKLOADS[name](Number(values.seed));
  const { root } = makeRepository({ files });
  const model = await startModel(script);
  writeFiles(root, { "coppice.json": JSON.stringify(settings), "plan.json": JSON.stringify(plan) });
  const began = performance.now();
  if (through === "command") await cli(root, ["run", "--plan", "plan.json"], { model });
  else await run({ cwd: root, plan, connection: model.connection });
  const seconds = (performance.now() - began) / 1000;
  model.close();

  const { features, folder, reason } = await status({ cwd: root });
  if (!features.every(({ passes }) => passes)) throw new Error(`${name} did not finish. ${reason ?? ""}`);
  const suites =
    readFileSync(join(folder, "journal.jsonl"), "utf8").split('"by":"gate","command":"sh suite.sh"').length - 1;
  const figures = { seconds, floor, ratio: seconds / floor };
  const shown = Object.entries(figures).map(([key, value]) => `${key} ${value.toFixed(key === "ratio" ? 2 : 1)}`);
  console.log([name.padEnd(10), through, ...shown, `suites ${suites}`].join("  "));
  return root;
}

await inScratch(async () => {
  let root = "";
  for (const name of positionals.length > 0 ? positionals : Object.keys(WORKLOADS)) {
    for (const through of values.through) root = await measure(name, through);
  }
  const bare = timeCommand(root, ["-e", "0"]);
  for (const command of ["--help", "status"]) {
    const ms = timeCommand(root, [CLI, command]);
    console.log(`${command.padEnd(10)}  ${ms.toFixed(0)} ms, ${(ms / bare).toFixed(1)} times a bare node`);
  }
});
