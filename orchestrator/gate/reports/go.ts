import type { TestReport } from "../../../protocols/report.ts";
import { type Emit, newTally, type Parser, qualify, record, type Status, type Tally, toReport } from "./shared.ts";

interface Run {
  announced: Set<string>;
  results: [name: string, status: Status][];
}

const PACKAGE = /^(ok {2}|FAIL|\? {3})\t(\S+)(.*)$/;

function tallyRun(run: Run | undefined, pkg: string): Tally {
  const tally = newTally();
  // For each parent, whether a subtest already accounts for its failure.
  const parents = new Map<string, boolean>();
  for (const [name, status] of run?.results ?? []) {
    for (let end = name.indexOf("/"); end > 0; end = name.indexOf("/", end + 1)) {
      const parent = name.slice(0, end);
      parents.set(parent, parents.get(parent) || status === "failed");
    }
  }
  for (const [name, status] of run?.results ?? []) {
    if (!parents.has(name) || (status === "failed" && !parents.get(name))) record(tally, status, qualify(pkg, name));
  }
  return tally;
}

/** With -json the usual lines are wrapped in events, and those of different packages are interleaved. */
function unwrap(line: string): [stream: string, text: string] {
  if (!line.startsWith('{"Time":')) return ["", line];
  try {
    const event: { Package?: unknown; Output?: unknown } = JSON.parse(line);
    return [String(event.Package), typeof event.Output === "string" ? event.Output.trimEnd() : ""];
  } catch {
    return ["", ""];
  }
}

/** `go test`, plain or with -v or -json. */
export function go(emit: Emit): Parser {
  const runs = new Map<string, Run>();
  let verbose = false;
  let silentPackages = 0;

  function runOf(stream: string): Run {
    const run = runs.get(stream) ?? { announced: new Set(), results: [] };
    runs.set(stream, run);
    return run;
  }

  function push(raw: string): boolean {
    const [stream, line] = unwrap(raw);
    // Not anchored: a test may have printed text without a line break.
    const [, word, name] = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/.exec(line) ?? [];
    const [, verdict, pkg, rest = ""] = PACKAGE.exec(line) ?? [];
    if (line.startsWith("=== RUN   ")) {
      verbose = true;
      runOf(stream).announced.add(line.slice(10));
    } else if (name) {
      const { announced, results } = runOf(stream);
      // Without -v only failures are shown. With it, a result that was never announced is a test's own text.
      if (announced.has(name) || (announced.size === 0 && word === "FAIL")) {
        results.push([name, word === "PASS" ? "passed" : word === "FAIL" ? "failed" : "skipped"]);
      }
    } else if (pkg) {
      const tally = tallyRun(runs.get(stream), pkg);
      if (verdict === "FAIL" && tally.failedNames.length === 0) record(tally, "failed", pkg);
      tally.loadError = /\[(?:build|setup) failed\]/.test(rest);
      if (verdict === "ok  " && !rest.includes("[no tests to run]") && !runs.has(stream)) silentPackages++;
      runs.delete(stream);
      emit(toReport("go test", tally));
    }
    return false;
  }

  function unfinished(): TestReport | undefined {
    const open = [...runs].filter(([, run]) => run.announced.size + run.results.length > 0);
    if (open.length === 0 && silentPackages === 0) return undefined;
    const tallies = open.map(([stream, run]) => tallyRun(run, stream));
    const failedNames = tallies.flatMap((tally) => tally.failedNames);
    // Without -v a passing package stands for one test. With it, a silent package ran none.
    const passed = tallies.reduce((sum, tally) => sum + tally.passedNames.length, verbose ? 0 : silentPackages);
    return toReport("go test", { ...newTally(), failedNames }, { passed });
  }

  return { push, unfinished };
}
