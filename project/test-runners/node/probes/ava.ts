import type { EventEmitter } from "node:events";
import { fileURLToPath } from "node:url";
import { addFlags, hasArgument, type Probe, rerunArgv } from "../probe.ts";
import { begin, describe, keepsGoing, leaveEnvironment, safely, type Write } from "../reporting.ts";

interface Message {
  type?: string;
  title?: string;
  skip?: boolean;
  todo?: boolean;
  knownFailing?: boolean;
  err?: { assertion?: string; formattedDetails?: { formatted: string }[] };
}

function errorOf({ err }: Message): string {
  if (err?.assertion) return "AssertionError";
  return err?.formattedDetails?.[0]?.formatted ?? describe(err);
}

// Its TAP names no files, and titles in it change with the set of files. Its workers' messages have both.
function watch(write: Write, worker: EventEmitter, url: string): void {
  const file = url.startsWith("file:") ? fileURLToPath(url) : url;
  let pending = 0;
  function read(message: Message): void {
    const { type = "", title: name = "", skip, todo, knownFailing } = message;
    if (type === "selected-test" && (skip || todo)) write({ test: { file, name, status: "skipped" } });
    else if (type === "selected-test") pending++;
    else if (type === "test-passed") write({ test: { file, name, status: knownFailing ? "skipped" : "passed" } });
    else if (/^(test-failed|hook-failed|uncaught-exception|unhandled-rejection|internal-error)$/.test(type))
      write({ test: { file, name, status: "failed", error: errorOf(message) } });
    if (type === "test-passed" || type === "test-failed") pending--;
    if (type === "hook-failed") pending = 0;
  }
  worker.on("message", (message) => safely(() => message.ava && read(message.ava)));
  worker.on("exit", () => pending > 0 && write({ isCut: true }));
}

function start(): void {
  if (hasArgument(/^(--help|--version|debug|reset-cache)$/)) return;
  const write = begin("ava", rerunArgv(/^--config$/));
  const [threads, processes] = [require("node:worker_threads"), require("node:child_process")];
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, args, target): object {
      const worker: EventEmitter = Reflect.construct(Worker, args, target);
      safely(() => watch(write, worker, args[1].workerData.options.file));
      return worker;
    },
  });
  const { fork } = processes;
  processes.fork = (...args: unknown[]): EventEmitter => {
    const child = fork(...args);
    const { send } = child;
    child.send = (...sent: { ava?: { options?: { file: string } } }[]): unknown => {
      const file = sent[0]?.ava?.options?.file;
      if (file) watch(write, child, file);
      return send.apply(child, sent);
    };
    return child;
  };
  require("node:module").syncBuiltinESMExports();
  if (keepsGoing()) addFlags(["--no-fail-fast"], /^--fail-fast$/);
  leaveEnvironment();
}

export const ava: Probe = { entry: /\/(\.?bin\/ava|ava\/(entrypoints\/)?cli\.m?js)$/, start };
