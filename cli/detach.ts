import { fork } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, fstatSync, mkdirSync, openSync, readSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAwake } from "../host/clock.ts";
import { messageOf, Refusal } from "../protocols/errors.ts";
import type { RunEvent } from "../protocols/journal/events.ts";
import type { RunStatus } from "../protocols/report/status.ts";
import { commonDirOf } from "../state/runs/read-status.ts";
import { EXIT } from "./exit-status.ts";
import { untilSignalled } from "./signals.ts";
import { printJson, say } from "./view/print.ts";
import type { Start } from "./view/show-run.ts";

// `--detach` runs the same command again in a session of its own, and stays until that can no longer be refused.

/** Tells the second process what it is, and where its output goes until the run has a folder. */
const VARIABLE = "COPPICE_DETACHED_OUTPUT";
const RELAY_MS = 100;
/** A server turns down a key or a model at once. A reply can take minutes. */
const TURN_DOWN_MS = 5000;

type UnderWay = { run: string; pid: number; output: string };
type Word = UnderWay | { refusal: string };

function openOutput(path: string): number {
  try {
    mkdirSync(dirname(path), { recursive: true });
    return openSync(path, "a+");
  } catch (error) {
    throw new Refusal(`${messageOf(error)}\nMend that, then run the same command again.`);
  }
}

/** Returns the way to print the whole lines that the file has gained. */
function relayOf(file: number): () => void {
  let offset = 0;
  return () => {
    const gained = Buffer.alloc(Math.max(0, fstatSync(file).size - offset));
    const end = gained.subarray(0, readSync(file, gained, 0, gained.length, offset)).lastIndexOf("\n") + 1;
    process.stdout.write(gained.subarray(0, end));
    offset += end;
  };
}

function announce({ run, pid, output }: UnderWay, json: boolean | undefined): void {
  if (json) printJson({ type: "detached", run, pid, output });
  else
    say(
      `\nThe run goes on in process ${pid}. Its output is in ${output}\nWatch it with: coppice watch --run ${run}\nPause it with: coppice stop --run ${run}`,
    );
}

/** The first process. Until it lets go, Ctrl-C pauses the run. */
export async function detach(json: boolean | undefined): Promise<void> {
  const path = join(commonDirOf(), "coppice", `output-${crypto.randomUUID()}.log`);
  const file = openOutput(path);
  const child = fork(process.argv[1] ?? "", process.argv.slice(2), {
    detached: true,
    stdio: ["ignore", file, file, "ipc"],
    env: { ...process.env, [VARIABLE]: path },
  });
  const relay = relayOf(file);
  const timer = setInterval(relay, RELAY_MS);
  try {
    const ending = await untilSignalled((signal) => {
      signal.addEventListener("abort", () => child.kill("SIGINT"));
      const word = new Promise<Word>((resolve) =>
        child.on("message", (said: Word) => {
          if ("refusal" in said || !signal.aborted) resolve(said);
        }),
      );
      return Promise.race([word, once(child, "close").then(([code]): number => code ?? EXIT.paused)]);
    });
    relay();
    if (typeof ending === "number") process.exitCode = ending;
    else if ("refusal" in ending) throw new Refusal(ending.refusal);
    else {
      announce(ending, json);
      if (child.connected) child.disconnect();
      child.unref();
    }
  } finally {
    clearInterval(timer);
    closeSync(file);
    rmSync(path, { force: true });
  }
}

function moveOutput(from: string, folder: string): string {
  let to = join(folder, "output.log");
  for (let n = 2; existsSync(to); n++) to = join(folder, `output-${n}.log`);
  renameSync(from, to);
  return to;
}

/** In the second process, `start` with word sent to the first. Nothing in any other process. */
export function asDetached(start: Start): Start | undefined {
  const path = process.env[VARIABLE];
  delete process.env[VARIABLE];
  if (!path || !process.send) return undefined;
  let hasSent = false;
  function send(word: Word): void {
    if (!hasSent && process.connected) process.send?.(word, () => {});
    hasSent = true;
  }
  let underWay: UnderWay | undefined;
  let isQueued = false;
  function note(event: RunEvent, status: () => RunStatus): void {
    if (event.type === "opened") isQueued = event.limits.queued === true;
    underWay ??= { run: status().run, pid: process.pid, output: moveOutput(path as string, status().folder) };
    const letGo = send.bind(undefined, underWay);
    const isAsking =
      event.type === "turn_start" || (isQueued && event.type === "start" && event.job.kind === "attempt");
    if (event.type === "spent") letGo();
    else if (isAsking && !hasSent) afterAwake(TURN_DOWN_MS, letGo);
  }
  return async ({ signal, onEvent }) => {
    try {
      return await start({
        signal,
        onEvent(event, status): void {
          onEvent?.(event, status);
          note(event, status);
        },
      });
    } catch (error) {
      if (!(error instanceof Refusal) || hasSent || !process.connected) throw error;
      // The first process prints it, so this one ends without a word.
      hasSent = true;
      await new Promise((resolve) => process.send?.({ refusal: error.message }, resolve));
      process.exit(EXIT.refused);
    } finally {
      hasSent = true;
    }
  };
}
