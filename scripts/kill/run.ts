import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessMissing } from "../../host/files/fs.ts";
import { readLines } from "../../host/files/jsonl.ts";
import { listRunFolders } from "../../state/runs/folder.ts";
import { scratchFolder } from "../../tests/support/environment.ts";
import { startModel } from "../../tests/support/model.ts";
import { cli, makeRepository, startCli } from "../../tests/support/project.ts";
import { askedAgain, problemsOf } from "./checks.ts";
import { answer, PLAN } from "./story.ts";

const START_UP_CHANCE = 0.12;
const EVENT_CHANCE = 0.035;
const PLANNING_CHANCE = 0.2;
/** Short jobs have few events, so their start is given a larger chance, with a delay (ms) that falls inside them. */
const AT_START = { plan: [0.3, 200], land: [0.45, 3], stack: [0.1, 15], review: [0.1, 80], lead: [0.35, 80] };
const PHASE_OF_JOB = {
  plan: "planning",
  baseline: "gate",
  branch: "landing",
  attempt: "attempt",
  prove: "gate",
  review: "review",
  stack: "gate",
  trial: "gate",
  land: "landing",
  audit: "gate",
  lead: "lead",
};

function randomNumbers(seed) {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed}:${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

/** A process and all that descend from it. Without Linux's /proc, only the process. */
function treeOf(root) {
  const parents = (unlessMissing(() => readdirSync("/proc")) ?? []).filter(Number).flatMap((pid) => {
    try {
      return [[Number(pid), Number(readFileSync(`/proc/${pid}/stat`, "utf8").match(/.*\) \S (\d+)/s)[1])]];
    } catch {
      return []; // It has just ended.
    }
  });
  const tree = [root];
  for (const member of tree) tree.push(...parents.flatMap(([pid, parent]) => (parent === member ? [pid] : [])));
  return tree;
}

function kill(child, isWholeTree) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill("SIGSTOP");
  for (const pid of isWholeTree ? treeOf(child.pid) : [child.pid]) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {} // It has just ended.
  }
}

const journalOf = (root) =>
  listRunFolders(join(root, ".git")).flatMap(({ journal }) =>
    [...readLines(journal)].map(({ text }) => JSON.parse(text)),
  );

/** What was under way when the journal ended. `from` is its length before this start. */
function phasesAtEnd(journal, from, isEmpty) {
  const own = journal.slice(from);
  if (!own.some(({ type }) => type === "start")) return ["start-up"];
  const open = own.filter(({ type, seq }) => type === "start" && !own.some(({ job }) => job === seq));
  const phases = open.map(({ job: { kind, feature } }) => {
    const sentBack = journal.findLast((entry) => entry.type === "send_back" && entry.feature === feature);
    if (kind === "attempt" && sentBack?.failure.kind === "conflict") return "conflict";
    return kind === "plan" && isEmpty ? "scaffold" : PHASE_OF_JOB[kind];
  });
  return open.length > 0 ? [...new Set(phases)] : ["between jobs"];
}

/**
 * Takes one run to its end, killing it up to `maxKills` times. The seed picks the kind of run, and for each
 * kill an event, a delay and who is killed. The order of events still varies with the machine.
 */
export async function killRun(seed, maxKills) {
  const isEmpty = seed % 3 === 1;
  const repository = makeRepository(isEmpty ? { files: null } : {});
  const plan = join(scratchFolder(), "plan.json");
  writeFileSync(plan, JSON.stringify(PLAN));
  const args = ["run", ...(seed % 3 === 0 ? ["--plan", plan] : ["Plant trees"]), "--branch", "result", "--json"];
  const kills = [];
  const requests = [];
  const model = await startModel({
    keep: false,
    async intercept(asked) {
      requests.push({ role: asked.role, feature: asked.feature, body: asked.body, start: kills.length });
      await sleep(20);
      return answer(asked, isEmpty);
    },
  });
  try {
    let startUpMs = 500;
    for (;;) {
      const random = randomNumbers(`${seed}:${kills.length}`);
      const [from, began, isWholeTree] = [journalOf(repository.root).length, performance.now(), random() < 0.5];
      const { child, done } = startCli(repository.root, args, { model });
      let timer: NodeJS.Timeout | undefined;
      const perhaps = (chance, minMs, maxMs) => {
        if (timer || kills.length >= maxKills || random() >= chance) return;
        const ms = minMs + random() * (maxMs - minMs);
        timer = setTimeout(() => kill(child, isWholeTree), ms);
        if (ms < 2) kill(child, isWholeTree);
      };
      // Before that, Node is only loading.
      perhaps(START_UP_CHANCE, startUpMs * 0.7, startUpMs);
      createInterface({ input: child.stdout }).on("line", (line) => {
        const kind = line.match(/"type":"start","job":\{"kind":"(\w+)"/)?.[1];
        if (line.includes('"type":"opened"')) startUpMs = performance.now() - began;
        const [chance, ms] = AT_START[kind] ?? [
          line.includes('"role":"initializer"') ? PLANNING_CHANCE : EVENT_CHANCE,
          60,
        ];
        perhaps(chance, 0, ms);
      });
      const { code, stdout, stderr } = await done;
      clearTimeout(timer);
      const journal = journalOf(repository.root);
      if (code === "SIGKILL") {
        kills.push({ isWholeTree, phases: phasesAtEnd(journal, from, isEmpty) });
        continue;
      }
      const outcome = { root: repository.root, kills, paidAgain: askedAgain(requests).length };
      if (code !== 0) return { ...outcome, problems: [`exit status ${code}: ${stderr}${stdout.slice(-2000)}`] };
      const status = JSON.parse((await cli(repository.root, ["status", "--json"])).stdout);
      const problems = problemsOf({ ...repository, isEmpty, journal, requests, status });
      return { ...outcome, problems: [...model.invalid, ...problems] };
    }
  } finally {
    model.close();
  }
}
