import { basename } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { readJUnit } from "../test-results/formats/junit.ts";
import type { Case, Report } from "../test-results/report.ts";
import type { TestRunner } from "./test-runner.ts";

// Quiet runs print dots in place of names.
const CARGO = `first=(); while [[ $1 == [+-]* && $1 != --version ]]; do first+=("$1"); shift; done
if [[ ($1 == test || $1 == t) && ! " $* " =~ \\ (--no-run|--list|--help|-h|--message-format.*)\\  ]]; then
  without '^(-q|--quiet|--format=terse)$' "\${first[@]}" test $(keeps_going && [[ $* != *--no-fail-fast* ]] && echo --no-fail-fast) "\${@:2}"
  report 'cargo test'
  CARGO_TERM_QUIET=false copying "$out" "$real" "\${args[@]}"
  finish $? '^error: [0-9]+ targets? failed'
elif [[ $1 == nextest && ($2 == run || $2 == r) ]]; then
  keeps_going && without '^--((no-)?fail-fast|nff|ff|max-fail=.*)$' "\${@:3}" && set -- nextest run --no-fail-fast "\${args[@]}"
  report nextest
  printf '[profile.default.junit]\\npath = "%s"\\n' "$xml" >"$xml.toml"
  copying "$xml.log" "$real" "\${first[@]}" nextest run --tool-config-file "coppice:$xml.toml" "\${@:3}"; status=$?
  [ -e "$xml" ] || mv "$xml.log" "$xml"
  finish $status '<(failure|error)'
fi
set -- "\${first[@]}" "$@"`;

const targets = (files: string[]): string[] => files.flatMap((file) => ["--test", basename(file, ".rs")]);
const INTEGRATION_TEST = /(^|\/)tests\/[^/]+\.rs$/;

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
function readCargo(output: string): Report {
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
function unbuiltCrates(text: string): Report {
  const crates = new Set([...text.matchAll(/could not compile `([^`]+)`/g)].map(([, name]) => name));
  return { tests: [...crates].map((group) => ({ group, name: "", status: "failed", cause: "missing" })), isCut: true };
}

export const rust: TestRunner[] = [
  {
    name: "cargo test",
    shims: { cargo: CARGO },
    read: readCargo,
    forFiles: (files) => ["cargo", "test", "--workspace", ...targets(files)],
    unnamedFiles: INTEGRATION_TEST,
  },
  {
    name: "nextest",
    read: (text) => (text.startsWith("<?xml") ? readJUnit(text) : unbuiltCrates(text)),
    forFiles: (files) => ["cargo", "nextest", "run", "--workspace", ...targets(files)],
    unnamedFiles: INTEGRATION_TEST,
    isIsolated: true,
  },
];
