import type { EventEmitter } from "node:events";
import { resolve } from "node:path";
import { type Case, joinNames } from "../../../test-results/report.ts";
import { nodeWith, type Probe } from "../probe.ts";
import { begin, describe, leaveEnvironment, safely, type Write } from "../reporting.ts";

interface Event {
  name: string;
  nesting: number;
  file?: string;
  message?: string;
  skip?: unknown;
  todo?: unknown;
  details?: { type?: string; error?: { cause?: unknown; failureType?: string } };
}

// An event's `file` is where `test` was called, which may be a helper. So under `node --test` each child
// reports its own tests, and the parent only the files that failed as a whole.
const isChild = process.env.NODE_TEST_CONTEXT !== undefined;
const options = process.execArgv.join(" ");
const isParent = !isChild && process.execArgv.includes("--test") && !/isolation[= ]none/.test(options);

const standsForFile = ({ nesting, name, file }: Event): boolean => nesting === 0 && resolve(name) === file;

function listen(stream: EventEmitter, type: string, action: (event: Event) => void): void {
  stream.on(type, (event) => safely(() => action(event)));
}

function reportFiles(stream: EventEmitter, write: Write): void {
  const errors = new Map<string, string>();
  listen(stream, "test:stderr", ({ file = "", message }) => {
    errors.set(resolve(file), `${errors.get(resolve(file)) ?? ""}${message}\n`.slice(-4000));
  });
  listen(stream, "test:fail", (event) => {
    if (!standsForFile(event)) return;
    const printed = errors.get(event.file ?? "") ?? "";
    const error = printed.slice(Math.max(0, printed.search(/^\w*Error\b/m)));
    write({ test: { file: event.file, name: "", status: "failed", error } });
  });
}

function reportTests(stream: EventEmitter, write: Write): void {
  const entry = process.argv[1];
  // The tests that have started and not ended, from the outermost.
  const open: { name: string; file?: string; hasChildren?: boolean; hasFailure?: boolean }[] = [];
  listen(stream, "test:start", ({ name, nesting, file }) => {
    open.length = nesting;
    open.push({ name, file });
  });
  const end = (outcome: Case["status"]) => (event: Event) => {
    if (standsForFile(event)) return;
    const { name, nesting, skip, todo, details } = event;
    const [own, parents] = [open[nesting], open.slice(0, nesting)];
    const status = (skip ?? todo ?? false) !== false ? "skipped" : outcome;
    for (const parent of parents)
      Object.assign(parent, { hasChildren: true }, status === "failed" && { hasFailure: true });
    const isSuite = own?.hasChildren || details?.type === "suite";
    const isOwnFailure = status === "failed" && !(own?.hasFailure && details?.error?.failureType === "subtestsFailed");
    if (isSuite && !isOwnFailure) return;
    const file = isChild ? entry : (open[0]?.file ?? entry)?.replace(/^file:\/\//, "");
    const error = details?.error && describe(details.error.cause ?? details.error);
    const test = { file, name: joinNames(...parents.map((parent) => parent.name), name), status, error };
    write(file === entry ? { test } : { test, isShared: true });
  };
  listen(stream, "test:pass", end("passed"));
  listen(stream, "test:fail", end("failed"));
}

function attach(stream: EventEmitter): boolean {
  if (stream.constructor.name !== "TestsStream") return false;
  let hasFailed = false;
  const argv = nodeWith().filter((word) => word !== "--test");
  const write = begin("node:test", argv, () => hasFailed);
  if (!isParent) leaveEnvironment();
  if (!isParent) reportTests(stream, write);
  if (!isChild) reportFiles(stream, write);
  write({ isCut: true });
  listen(stream, "test:fail", ({ todo }) => {
    hasFailed ||= todo === undefined;
  });
  // The totals are the last thing that a run gives.
  listen(stream, "test:diagnostic", ({ nesting, message }) => {
    if (nesting === 0 && message?.startsWith("duration_ms ")) write({ isCut: false });
  });
  return true;
}

export const nodeTest: Probe = { events: { "test:enqueue": attach, "test:start": attach, "test:plan": attach } };
