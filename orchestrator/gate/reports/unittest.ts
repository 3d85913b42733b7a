import type { TestReport } from "../../../protocols/report.ts";
import { isMissingImport } from "./load-errors.ts";
import { type Emit, newTally, type Parser, record, toReport } from "./shared.ts";

const FIXTURE = /\.(?:setUp|tearDown)(?:Class|Module)$/;
const UNLOADED = "unittest.loader._FailedTest";

/** Python 3.11 began to repeat the method inside the brackets of `method (module.Class)`. */
function testId(method: string, owner: string): string {
  if (owner.startsWith(UNLOADED)) return method;
  return owner.endsWith(`.${method}`) ? owner : `${owner}.${method}`;
}

/** Python's unittest, with or without -v. */
export function unittest(emit: Emit): Parser {
  let tally = newTally();
  // A set, because every failed subtest is listed under the name of its test.
  let failures = new Set<string>();
  let running: string | undefined;
  let ran: number | undefined;
  let afterRule = false;
  let inDetails = false;
  let started = false;

  function unfinished(): TestReport | undefined {
    return started ? toReport("unittest", { ...tally, failedNames: [...failures] }) : undefined;
  }

  function finish(total: number, verdict: string): void {
    const sum = (pattern: RegExp): number => [...verdict.matchAll(pattern)].reduce((n, hit) => n + Number(hit[1]), 0);
    const skipped = sum(/(?:skipped|expected failures)=(\d+)/g);
    const failed = failures.size || sum(/(?:\(failures|errors|unexpected successes)=(\d+)/g);
    // Class and module fixtures fail or skip without being counted among the tests that ran.
    const notFailed = total - failed + [...failures].filter((name) => FIXTURE.test(name)).length;
    const passed = Math.max(0, notFailed - skipped, Math.min(notFailed, tally.passedNames.length));
    emit(toReport("unittest", { ...tally, failedNames: [...failures] }, { passed, failed, skipped }));
    [tally, failures, running, ran] = [newTally(), new Set(), undefined, undefined];
    inDetails = started = false;
  }

  function readProgress(line: string): void {
    const [, method, owner] = /^(\w+) \(([\w.]+)\)(?: \.\.\.|$)/.exec(line) ?? [];
    if (method && owner) running = testId(method, owner);
    if (!running) return;
    // A docstring, or what the test prints, pushes the verdict to a later line.
    const verdict = /(?:^| \.\.\. )(?:(ok|FAIL|ERROR|(?:un)?expected \w+)$|skipped ['"])/.exec(line);
    if (!verdict) return;
    if (verdict[1] === "ok") record(tally, "passed", running);
    else if (!verdict[1] || verdict[1] === "expected failure") tally.skipped++;
    else failures.add(running);
    [running, started] = [undefined, true];
  }

  function push(line: string): boolean {
    const failure = afterRule && /^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.]+)\)/.exec(line);
    const total = /^Ran (\d+) tests? in [\d.]+s$/.exec(line);
    if (failure) {
      failures.add(testId(failure[1] ?? "", failure[2] ?? ""));
      tally.loadError ||= line.includes(UNLOADED);
      inDetails = started = true;
    } else if (total) ran = Number(total[1]);
    else if (ran !== undefined && /^(?:OK|FAILED|NO TESTS RAN)(?: \(|$)/.test(line)) finish(ran, line);
    else if (inDetails) tally.loadError ||= /^\w+Error: /.test(line) && isMissingImport(line);
    else readProgress(line);
    afterRule = /^={70}$/.test(line);
    return inDetails;
  }

  return { push, unfinished };
}
