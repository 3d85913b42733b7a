import { stripVTControlCharacters } from "node:util";
import type { Case, Report } from "../report.ts";

const BINARY = /^ +(?:Running .*\/([\w-]+)-[0-9a-f]{16}\b.*|Doc-tests (\S+))$/;
const VERDICTS: Partial<Record<string, Case["status"]>> = { ok: "passed", FAILED: "failed", ignored: "skipped" };

function nameOf(binary: string, text: string): Pick<Case, "group" | "name"> {
  const name = text.replace(/ - (?:should panic|compile(?: fail)?)$/, "");
  // A doc-test is named by its line, which moves with every edit.
  if (/\(line \d+\)$/.test(name)) return { group: binary, name: name.replace(/(?: -)? \(line \d+\)$/, "") };
  const path = name.split("::");
  return { group: [binary, ...path.slice(0, -1)].join("::"), name: path.at(-1) ?? "" };
}

function readBinary(binary: string, lines: string[]): Report {
  const statuses = new Map<string, Case["status"] | undefined>();
  const causes = new Map<string, Case["cause"]>();
  let [running, shown, isListing, isCut] = ["", "", false, false];
  for (const line of lines) {
    if (/^running \d+ tests?$/.test(line)) [isCut, isListing] = [true, false];
    else if (line.startsWith("test result: ")) [isCut, isListing] = [false, false];
    else if (line === "failures:" || line === "successes:") isListing = true;
    else if (isListing) {
      shown = /^---- (.+) stdout ----$/.exec(line)?.[1] ?? shown;
      if (/^error\[E\d+\]: |^Couldn't compile the test|kind: NotFound/.test(line)) causes.set(shown, "missing");
      else if (/^assertion |^note: test did not panic/.test(line)) causes.set(shown, "assertion");
    } else {
      // With --nocapture the verdict comes on a later line than the name. What tests print may precede either.
      const [, name, rest = line] = /test (\S.{0,999}?) \.\.\.(?: |$)(.*)/.exec(line) ?? [];
      if (name) running = name;
      const verdict = VERDICTS[/^ignored\b|(?:ok|FAILED)$/.exec(rest)?.[0] ?? ""];
      if (running) statuses.set(running, verdict);
      if (verdict) running = "";
    }
  }
  const tests = [...statuses].flatMap(([text, status = isCut ? "failed" : undefined]): Case[] => {
    const cause = causes.get(text) ?? causes.get(text.replace(/ - [a-z ]+$/, "")) ?? "error";
    return status ? [{ ...nameOf(binary, text), status, ...(status === "failed" && { cause }) }] : [];
  });
  const isFailed = lines.some((line) => /^error: (doc)?test failed, to rerun|^test result: FAILED/.test(line));
  if (isFailed && !tests.some(({ status }) => status === "failed"))
    tests.push({ group: binary, name: "", status: "failed", cause: "error" });
  return { tests, isCut };
}

/** What `cargo test` prints, since stable Rust has no other format. */
export function readCargo(output: string): Report {
  const text = stripVTControlCharacters(output);
  const binaries: [name: string, lines: string[]][] = [];
  for (const line of text.split("\n")) {
    const [, name, documented] = BINARY.exec(line) ?? [];
    if (name || documented) binaries.push([name ?? `${documented} (doc)`, []]);
    else binaries.at(-1)?.[1].push(line);
  }
  if (binaries.length === 0) return unbuiltCrates(text);
  const reports = binaries.map(([name, lines]) => readBinary(name, lines));
  // Without --no-fail-fast, cargo stops at the first binary that fails, and then gives no count of them.
  const hasStopped = /^error: test failed, to rerun/m.test(text) && !/^error: \d+ targets? failed/m.test(text);
  return { tests: reports.flatMap(({ tests }) => tests), isCut: hasStopped || reports.some(({ isCut }) => isCut) };
}

/** For a run in which no test started. */
export function unbuiltCrates(text: string): Report {
  const crates = new Set([...text.matchAll(/could not compile `([^`]+)`/g)].map(([, name]) => name));
  return { tests: [...crates].map((group) => ({ group, name: "", status: "failed", cause: "missing" })), isCut: true };
}
