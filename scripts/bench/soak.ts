// npm run soak -- [features]. Linux only: it reads /proc.
import { statSync } from "node:fs";
import { estimateTokens } from "../../protocols/transcript.ts";
import { startModel } from "../../tests/support/model.ts";
import { CLI, cli, makeRepository, put, startCli, writeFiles } from "../../tests/support/project.ts";
import { cpuSeconds, inScratch, residentMb, timeCommand } from "./measure.ts";

const SIZE = Number(process.argv[2] ?? 2000);
const STEP = 100;

/** The suite and the checks take constant time, so that any growth is the orchestrator's. */
async function manyFeatures() {
  const ids = Array.from({ length: SIZE }, (_, i) => `f${i}`);
  const pathOf = (i) => `src/m${i % 40}/f${i}.txt`;
  const features = ids.map((id, i) => ({
    id,
    title: `Add ${id}`,
    check: `grep -q ${id} ${pathOf(i)}`,
    dependsOn: i % 3 === 2 ? [ids[i - 2]] : [],
  }));
  const workers = Object.fromEntries(ids.map((id, i) => [id, [["seq 200", put(pathOf(i), id)]]]));
  const { root } = makeRepository();
  writeFiles(root, { "plan.json": JSON.stringify({ test: "sh suite.sh", features }) });

  let started = 0;
  let last = { cpu: 0, at: performance.now() };
  const intercept = ({ role, body }) => {
    if (role !== "worker" || body.messages.length > 1 || ++started % STEP !== 0) return;
    const now = { cpu: cpuSeconds(child.pid), at: performance.now() };
    const row = [
      `${(now.cpu - last.cpu).toFixed(1)} s of orchestrator CPU`,
      `${((now.at - last.at) / 1000).toFixed(1)} s`,
      `${residentMb(child.pid).toFixed(0)} MB`,
    ];
    console.log(
      `features ${started - STEP + 1}-${started}: ${row.join(", ")}, first prompt ${estimateTokens(body)} tokens`,
    );
    last = now;
  };
  const model = await startModel({ workers, intercept, keep: false });
  const { child, done } = startCli(root, ["run", "--plan", "plan.json", "--workers", "8", "--budget", "10000"], {
    model,
  });
  const { code, stdout } = await done;
  model.close();
  if (code !== 0) throw new Error(stdout.slice(-2000));

  const bare = timeCommand(root, ["-e", "0"]);
  for (const args of [["status"], ["status", "--json"]]) {
    const ms = timeCommand(root, [CLI, ...args]);
    console.log(`${args.join(" ")}: ${ms.toFixed(0)} ms, ${(ms / bare).toFixed(1)} times a bare node`);
  }
  const began = performance.now();
  await cli(root, ["resume"]);
  console.log(`opening the finished run again: ${((performance.now() - began) / 1000).toFixed(1)} s`);
}

async function hugeOutput() {
  const { root } = makeRepository();
  writeFiles(root, {
    "plan.json": JSON.stringify({ test: "sh suite.sh", features: [{ id: "a", title: "Add a", check: "test -f a" }] }),
  });
  const model = await startModel({
    workers: { a: [["true", "yes 'a line of a log' | head -c 1000000000", "touch a"]] },
  });
  const { child, done } = startCli(root, ["run", "--plan", "plan.json"], { model });
  const peaks = [0, 0];
  const sampler = setInterval(() => {
    const phase = Number(model.requests.length > 1);
    peaks[phase] = Math.max(peaks[phase], residentMb(child.pid));
  }, 20);
  await done;
  clearInterval(sampler);
  model.close();
  const saved = model.results("worker")[1].match(/ are in (\S+)\]/)[1];
  console.log(
    `1 GB of output: ${peaks.map((mb) => mb.toFixed(0)).join(" MB before, ")} MB at most, ${(statSync(saved).size / 1e6).toFixed(1)} MB on disk`,
  );
}

await inScratch(async () => {
  await hugeOutput();
  await manyFeatures();
});
