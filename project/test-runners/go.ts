import { dirname } from "node:path";
import { jsonLines } from "../test-results/formats/records.ts";
import { type Case, type Report, withoutParents } from "../test-results/report.ts";
import type { TestRunner } from "./test-runner.ts";

// Turns the events back into what `go test` prints, which without -v is only the output of tests that fail.
const AS_TEXT = `function field(name) {
  return match($0, "\\"" name "\\":\\"([^\\"\\\\\\\\]|\\\\\\\\.)*\\"") ? substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5) : ""
}
!/^[{]/ { print; next }
{ text = field("Output"); test = field("Test"); key = field("Package") " " test; action = field("Action")
  gsub(/\\\\\\\\/, "\\001", text); gsub(/\\\\n/, "\\n", text); gsub(/\\\\t/, "\\t", text); gsub(/\\\\"/, "\\"", text)
  gsub(/\\\\u003c/, "<", text); gsub(/\\\\u003e/, ">", text); gsub(/\\\\u0026/, "\\\\&", text); gsub(/\\001/, "\\\\", text) }
verbose || (test == "" && text != "PASS\\n") { printf "%s", text; fflush(); next }
test != "" && text !~ /^=== / { held[key] = held[key] text }
action == "fail" { printf "%s", held[key]; fflush() }
action ~ /^(pass|fail|skip)$/ { delete held[key] }
END { for (key in held) printf "%s", held[key] }`;

// -count=1 keeps Go's cache from replaying a run. The user's own flags come later, and so win.
const GO = `first=(); [ "$1" = -C ] && first=("\${@:1:2}")
if [[ \${@:\${#first[@]}+1:1} == test && ! " $* " =~ \\ --?(c|n|h|help|list)[\\ =] ]]; then
  shift $((\${#first[@]} + 1)); [ "$1" = -C ] && first=("\${@:1:2}") && shift 2
  keeps_going && without '^--?(test.)?failfast' "$@" && set -- -failfast=false "\${args[@]}"
  show=(awk); type -P mawk >/dev/null && show=(mawk -W interactive) # Or it holds lines back.
  show+=(-v verbose=$([[ " $* $GOFLAGS " =~ \\ --?(v|v=true|bench.*)\\  ]] && echo 1) '${AS_TEXT}')
  [[ " $* $GOFLAGS " == *" -json "* ]] && show=(cat)
  report 'go test'
  "$real" "\${first[@]}" test -json -count=1 "$@" | tee -a "$out" | "\${show[@]}"
  finish $PIPESTATUS '"Action":"fail"|^FAIL'
fi`;

interface Event {
  Action: string;
  Package?: string;
  Test?: string;
  Output?: string;
  FailedBuild?: string;
}

const STATUSES: Partial<Record<string, Case["status"]>> = { pass: "passed", fail: "failed", skip: "skipped" };

function readPackage(group: string, events: Event[]): Report {
  // A test that started and never ended took the process with it.
  const statuses = new Map<string, Case["status"] | undefined>();
  const panicked = new Set<string>();
  let [verdict, isUnbuilt]: [Case["status"] | undefined, boolean] = [undefined, false];
  for (const { Action, Test, Output = "", FailedBuild } of events) {
    isUnbuilt ||= Boolean(FailedBuild) || (!Test && /\[(build|setup) failed\]/.test(Output));
    if (/^(panic|fatal error): /.test(Output)) panicked.add(Test ?? "");
    if (!Test) verdict = STATUSES[Action] ?? verdict;
    else if ((Action === "run" || STATUSES[Action]) && statuses.get(Test) !== "failed")
      statuses.set(Test, STATUSES[Action]);
  }
  const hasEnded = (status: Case["status"] | undefined): boolean => status !== undefined || verdict === "passed";
  const isCut = verdict !== "passed" && (!verdict || panicked.size > 0 || ![...statuses.values()].every(hasEnded));
  const all = [...statuses].map(([name, status = verdict === "passed" ? "passed" : "failed"]): Case => {
    const isCrash = !statuses.get(name) || panicked.has(name) || panicked.has(name.split("/")[0] ?? "");
    const cause = status !== "failed" ? undefined : isCrash ? "error" : "assertion";
    return { group, name: name.replaceAll("/", " > "), status, cause };
  });
  const tests = withoutParents(all);
  if (verdict === "failed" && !tests.some(({ status }) => status === "failed"))
    tests.push({ group, name: "", status: "failed", cause: isUnbuilt ? "missing" : "error" });
  return { tests, isCut };
}

/** The events of `go test -json`. */
function readGo(text: string): Report {
  const packages = new Map<string, Event[]>();
  for (const event of jsonLines<Event>(text)) {
    if (!event.Package) continue;
    if (!packages.has(event.Package)) packages.set(event.Package, []);
    packages.get(event.Package)?.push(event);
  }
  // Before Go 1.24, a package that does not build has a plain line and no events.
  for (const [Output, name = ""] of text.matchAll(/^FAIL\t(\S+) \[(?:build|setup) failed\]$/gm))
    packages.set(name, [{ Action: "fail", Output }]);
  const reports = [...packages].map(([name, events]) => readPackage(name, events));
  return { tests: reports.flatMap(({ tests }) => tests), isCut: reports.some(({ isCut }) => isCut) };
}

export const go: TestRunner[] = [
  {
    name: "go test",
    shims: { go: GO },
    read: readGo,
    // Go builds a package's files together.
    forFiles: (files) => ["go", "test", ...new Set(files.map((file) => `./${dirname(file)}`))],
    unnamedFiles: /_test\.go$/,
  },
];
