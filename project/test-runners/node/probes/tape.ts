import type { EventEmitter } from "node:events";
import { joinNames } from "../../../test-results/report.ts";
import { nodeWith, type Probe } from "../probe.ts";
import { begin, describe, leaveEnvironment, safely } from "../reporting.ts";

interface Test extends EventEmitter {
  name: string;
  _skip?: boolean;
  _todo?: boolean;
}

interface Assertion {
  ok?: boolean;
  todo?: unknown;
  skip?: unknown;
  operator?: string;
  error?: unknown;
}

/** Tape keeps a list of tests that announces each new one. */
function attach(list: EventEmitter, first: Test): boolean {
  if (!("tests" in list && "createStream" in list)) return false;
  const write = begin("tape", nodeWith());
  let unfinished = 0;
  function watch(test: Test, parent?: string): void {
    const name = joinNames(parent, test.name);
    let [error, hasChildren]: [string | undefined, boolean] = [undefined, false];
    unfinished++;
    test.on("test", (child: Test) => {
      hasChildren = true;
      watch(child, name);
    });
    test.on("result", ({ ok, todo, skip, operator, error: thrown }: Assertion) => {
      if (ok === false && !todo && !skip) error ??= operator === "error" ? describe(thrown) : "AssertionError";
    });
    test.once("end", () => {
      unfinished--;
      const status = error ? "failed" : test._skip || test._todo ? "skipped" : "passed";
      if (error || !hasChildren) write({ test: { name, status, error } });
    });
  }
  watch(first);
  // Listeners are looked up after this returns, so the first test is announced to this one too.
  list.on("_push", (test: Test) => safely(() => test !== first && watch(test)));
  write({ isCut: true });
  list.on("done", () => write({ isCut: unfinished > 0 }));
  leaveEnvironment();
  return true;
}

export const tape: Probe = { events: { _push: attach } };
