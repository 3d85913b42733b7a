import { rmSync } from "node:fs";
import { parseArgs } from "node:util";
import { isolate } from "../../tests/support/environment.ts";
import { killRun } from "./run.ts";

// Kills the built command at seeded moments, runs it again after each, and checks what the runs leave.
// Usage: npm run kill -- [--kills 200] [--seed 1]

const KILLS_PER_RUN = 40;

const { values } = parseArgs({
  options: { kills: { type: "string", default: "200" }, seed: { type: "string", default: "1" } },
});
const [wanted, firstSeed] = [Number(values.kills), Number(values.seed)];
if (![wanted, firstSeed].every((value) => Number.isInteger(value) && value > 0)) {
  console.error("--kills and --seed take whole numbers from 1.");
  process.exit(2);
}

const scratch = isolate();
const runs = [];
const kills = [];
for (let seed = firstSeed; kills.length < wanted; seed++) {
  const run = await killRun(seed, Math.min(KILLS_PER_RUN, wanted - kills.length));
  runs.push(run);
  kills.push(...run.kills);
  const verdict = run.problems.length > 0 ? `FAILED in ${run.root}\n  ${run.problems.join("\n  ")}` : "ok";
  console.log(`seed ${seed}: ${run.kills.length} kills, ${run.paidAgain} turns asked for again, ${verdict}`);
  if (run.problems.length > 0 && run.kills.length === 0) break;
}

const wholeTree = kills.filter(({ isWholeTree }) => isWholeTree).length;
console.log(`\n${kills.length} kills in ${runs.length} runs, ${wholeTree} of them of the whole process tree.`);
console.log("Under way at the kill (jobs overlap, so one kill can count in several):");
const phases = kills.flatMap(({ phases }) => phases).sort();
for (const phase of new Set(phases))
  console.log(`  ${phase.padEnd(14)}${phases.filter((each) => each === phase).length}`);
const problems = runs.flatMap((run) => run.problems).length;
console.log(`${problems} problems.`);
if (problems === 0) rmSync(scratch, { recursive: true, force: true });
process.exitCode = problems === 0 ? 0 : 1;
