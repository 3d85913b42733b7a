import type { EventEmitter } from "node:events";
import { type Case, joinNames } from "../../../test-results/report.ts";
import { type Probe, rerunArgv } from "../probe.ts";
import { atExit, begin, describe, keepsGoing, leaveEnvironment, safely, type Write } from "../reporting.ts";

interface Runnable {
  file?: string;
  parent?: Runnable;
  titlePath(): string[];
}

interface Suite extends EventEmitter {
  suites: Suite[];
  _bail: boolean;
  bail(isOn: boolean): void;
}

interface Runner extends EventEmitter {
  suite: Suite;
  _abort?: boolean;
  /** Only in parallel mode. */
  _state?: string;
}

// Mocha is known by its events because its command may start a second process, and programs call it as a library.
let write: Write | undefined;
let loading: string | undefined;

function open(): Write {
  const write = begin("mocha", rerunArgv(/^(-r|--require|--import|--config|-u|--ui|-t|--timeout|--file)$/));
  write({ isCut: true });
  leaveEnvironment();
  // A file that does not load ends the process.
  atExit(() => loading && write({ test: { file: loading, name: "", status: "failed", cause: "missing" } }));
  return write;
}

function beforeFile(suite: Suite, _globals: unknown, file: unknown): boolean {
  if (typeof file !== "string") return false;
  write ??= open();
  loading = file;
  suite.once("post-require", () => {
    loading = undefined;
  });
  return false;
}

function neverBail(suite: Suite): void {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

function onStart(runner: Runner): boolean {
  if (!("runSuite" in runner && "checkGlobals" in runner)) return false;
  const put = write ?? open();
  if (keepsGoing()) neverBail(runner.suite);
  let isCut = false;
  const report = (status: Case["status"]) => (test: Runnable, thrown?: unknown) =>
    safely(() => {
      const error = status === "failed" ? describe(thrown) : undefined;
      put({ test: { file: test.file ?? test.parent?.file, name: joinNames(...test.titlePath()), status, error } });
      isCut ||= status === "failed" && runner.suite._bail;
    });
  runner.on("pass", report("passed")).on("fail", report("failed")).on("pending", report("skipped"));
  runner.on("end", () => put({ isCut: isCut || runner._abort || /^BAIL/.test(runner._state ?? "") }));
  return true;
}

export const mocha: Probe = { events: { "pre-require": beforeFile, start: onStart } };
