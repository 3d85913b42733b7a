import { existsSync, openSync, writeFileSync, writeSync } from "node:fs";
import type { ProbeRecord } from "../../test-results/report.ts";

/** The bundle lies in the collector's own folder. */
export const COLLECTOR = __dirname;

export const keepsGoing = (): boolean => existsSync(`${COLLECTOR}/keep-going`);

/** A probe that meets something unforeseen loses results, which the gate notices. It must not end the process. */
export function safely(action: () => void): void {
  try {
    action();
  } catch {}
}

export function describe(error: unknown): string {
  const { name, message, code, showDiff } = Object(error);
  // An error that came from another process may have lost its type.
  if (code === "ERR_ASSERTION" || showDiff) return "AssertionError";
  return (message === undefined ? String(error) : `${name ?? "Error"}: ${message}`).slice(0, 2000);
}

/** So that tests see an ordinary environment, and the runners that they start are not counted. */
export function leaveEnvironment(): void {
  const { env } = process;
  for (const name of ["PATH", "PYTHONPATH", "NODE_OPTIONS", "npm_config_script_shell", "pnpm_config_script_shell"]) {
    const value = env[name];
    if (!value?.includes(COLLECTOR)) continue;
    const parts = value.split(` --require "${COLLECTOR}/probe.cjs"`).join("").split(":");
    env[name] = parts.filter((part) => !part.startsWith(COLLECTOR)).join(":");
    if (!env[name]) delete env[name];
  }
  delete env.COPPICE_SHIM;
  env.COPPICE_REPORTING = "1";
}

/** Runs after every listener for `exit`, since runners set their status in those, or even end the process there. */
export function atExit(action: () => void): void {
  const { emit, reallyExit } = process as typeof process & { reallyExit: (code: unknown) => never };
  let isDone = false;
  function once(): void {
    if (!isDone) safely(action);
    isDone = true;
  }
  Object.assign(process, {
    emit(this: unknown, ...args: unknown[]): unknown {
      const result = Reflect.apply(emit, this, args);
      if (args[0] === "exit") once();
      return result;
    },
    reallyExit(code: unknown): never {
      const before = process.exitCode;
      once();
      return reallyExit.call(process, process.exitCode === before ? code : process.exitCode);
    },
  });
}

/** Creates this process's report. */
export function newReport(runner: string): string {
  const path = `${COLLECTOR}/out/${runner}.${process.pid}-${process.hrtime().join("-")}`;
  writeFileSync(path, `${process.cwd()}\n`);
  return path;
}

export type Write = (record: ProbeRecord) => void;

/** Starts a report that is written as results come. `hasFailed` tells of failures that other processes wrote. */
export function begin(runner: string, argv: string[], hasFailed = (): boolean => false): Write {
  const file = openSync(newReport(runner), "a");
  // Tests replace such functions with mocks.
  const [put, stringify, isKeptGoing] = [writeSync, JSON.stringify, keepsGoing()];
  let [isFailed, isCut] = [false, false];
  atExit(() => {
    if (isKeptGoing && (isFailed || hasFailed()) && !isCut) process.exitCode = 0;
  });
  const write: Write = (record) => {
    isFailed ||= record.test?.status === "failed";
    isCut = record.isCut ?? isCut;
    safely(() => put(file, `${stringify(record)}\n`));
  };
  write({ argv });
  return write;
}
