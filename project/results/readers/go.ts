import { type Case, type Report, withoutParents } from "../report.ts";
import { jsonLines } from "./records.ts";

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
export function readGo(text: string): Report {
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
