import { EventEmitter } from "node:events";
import { isMainThread } from "node:worker_threads";
import type { Probe } from "./launch.ts";
import { nodeTest } from "./node-test.ts";
import { safely } from "./session.ts";

// Every Node process of a test command loads this first, as one bundle.

const PROBES: Probe[] = [nodeTest];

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
  if (!isMainThread || process.env.COPPICE_REPORTING || process.versions.bun || process.versions.deno) return;
  const probe = PROBES.find(({ entry }) => entry?.test(process.argv[1] ?? ""));
  if (probe) probe.start?.();
  else watchEvents();
});
