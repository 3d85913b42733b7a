import { EventEmitter } from "node:events";
import type { Probe } from "../probe.ts";
import { leaveEnvironment, safely } from "../reporting.ts";
import { ava } from "./ava.ts";
import { jest } from "./jest.ts";
import { mocha } from "./mocha.ts";
import { nodeTest } from "./node-test.ts";
import { playwright } from "./playwright.ts";
import { tap } from "./tap.ts";
import { tape } from "./tape.ts";
import { vitest } from "./vitest.ts";
import { yarn } from "./yarn.ts";

// Every Node process of a test command loads this first, as one bundle.

const PROBES: Probe[] = [ava, jest, mocha, nodeTest, playwright, tap, tape, vitest, yarn];

/** Until a probe attaches. It then listens to its own emitter, and the tests run on an untouched Node. */
function watchEvents(): void {
  const handlers = new Map(PROBES.flatMap(({ events = {} }) => Object.entries(events)));
  const { emit } = EventEmitter.prototype;
  function watching(this: EventEmitter, ...args: [string, ...unknown[]]): boolean {
    const handler = handlers.get(args[0]);
    if (handler)
      safely(() => {
        if (!Reflect.apply(handler, undefined, [this, ...args.slice(1)])) return;
        handlers.clear();
        if (EventEmitter.prototype.emit === watching) EventEmitter.prototype.emit = emit;
      });
    return Reflect.apply(emit, this, args);
  }
  EventEmitter.prototype.emit = watching;
}

safely(() => {
  if (process.env.COPPICE_REPORTING || process.versions.bun || process.versions.deno) return;
  // A file under `node --test` may start runners before its first test, or have no test at all.
  if (process.env.NODE_TEST_CONTEXT) leaveEnvironment();
  const probe = PROBES.find(({ entry }) => entry?.test(process.argv[1] ?? ""));
  if (probe) probe.start?.();
  else watchEvents();
});
