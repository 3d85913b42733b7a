import type { TestReport } from "../../../protocols/report.ts";
import { count, type Emit, newTally, type Parser, qualify, record, type Tally, toReport } from "./shared.ts";

const BINARY = /^ +Running (?:unittests )?(.+?) \(.*[\\/](\w+)-[0-9a-f]+(?:\.exe)?\)$/;

/** `cargo test`, which reports once per test binary. */
export function cargo(emit: Emit): Parser {
  let tally: Tally | undefined;
  let binary = "";
  let running: string | undefined;
  // The list under the last `failures:` heading, which is the one place that names them in every mode.
  let listed: string[] | undefined;
  const unbuilt = new Set<string>();

  const nameOf = (text: string): string =>
    qualify(binary, text.replace(/ - (?:should panic|compile(?: fail)?)$/, "").replace(/(?: -)? \(line \d+\)$/, ""));
  const unfinished = (): TestReport | undefined => tally && toReport("cargo test", tally);

  function finish(report: TestReport | undefined): void {
    if (report) emit(report);
    tally = running = listed = undefined;
  }

  function readRun(line: string, current: Tally): void {
    if (/^test result: \w+\. \d+ passed; /.test(line)) {
      const totals = { passed: count(line, "passed"), failed: count(line, "failed"), skipped: count(line, "ignored") };
      finish(toReport("cargo test", { ...current, failedNames: listed ?? current.failedNames }, totals));
    } else if (line === "failures:") listed = [];
    else if (listed) {
      if (/^ {4}\S/.test(line)) listed.push(nameOf(line.slice(4)));
      else current.loadError ||= /^error\[E\d+\]: |^Couldn't compile the test/.test(line);
    } else if (/error: (?:doc)?test failed, to rerun/.test(line)) {
      // The binary died before its summary.
      record(current, "failed", running ?? (binary || "cargo test"));
      finish(unfinished());
    } else {
      // With --nocapture the verdict comes on a later line than the name.
      const [, name, verdict = line] = /^test (.+?) \.\.\.(?: |$)(.*)/.exec(line) ?? [];
      if (name) running = nameOf(name);
      if (!running || !/^(?:ok|FAILED|ignored(?:, .*)?)$/.test(verdict)) return;
      record(current, verdict === "ok" ? "passed" : verdict === "FAILED" ? "failed" : "skipped", running);
      running = undefined;
    }
  }

  function push(line: string): boolean {
    const next = BINARY.exec(line) ?? /^ +Doc-tests ()(\S+)$/.exec(line);
    const crate = /^error: could not compile `([^`]+)`/.exec(line)?.[1];
    if (listed && tally) readRun(line, tally);
    else if (next) {
      finish(unfinished());
      binary = `${next[2]} ${next[1]}`.trimEnd();
    } else if (/^running \d+ tests?$/.test(line)) {
      finish(unfinished());
      tally = newTally();
    } else if (crate && !unbuilt.has(crate)) {
      unbuilt.add(crate);
      emit(toReport("cargo test", { ...newTally(), failedNames: [crate], loadError: true }));
    } else if (tally) readRun(line, tally);
    return listed !== undefined;
  }

  return { push, unfinished };
}
