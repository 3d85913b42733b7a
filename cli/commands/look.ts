import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { memory, searchMemory } from "../../orchestrator/report/memory.ts";
import { RunReader } from "../../orchestrator/report/reader.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import type { Entry } from "../../protocols/journal/events.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { type ReportFormat, report } from "../../web/report.ts";
import { createNarrator, stamped } from "../view/lines.ts";
import { say } from "../view/say.ts";
import { nameRunsInPlay } from "./status.ts";

const FOLLOW_MS = 200;

export async function review({ open, ...options }: RunChoice & { port?: number; open: boolean }): Promise<void> {
  const page = await (await import("../../web/server.ts")).serveReview(options);
  say(`The review page is at ${page.url}\nAnyone with this address can act on the run. Ctrl-C closes it.`);
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  // A command's arguments are visible to other users, so the browser is given a private file that redirects.
  if (open && process.stdout.isTTY)
    spawn(opener, [page.redirectFile()], { stdio: "ignore", detached: true })
      .on("error", () => {})
      .unref();
  await Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
  await page.close();
}

export async function writeReport({
  format,
  output,
  run,
}: RunChoice & { format?: ReportFormat; output?: string }): Promise<void> {
  const ending = output?.match(/\.(json|html)$/i)?.[1]?.toLowerCase() as ReportFormat | undefined;
  const text = await report({ run, format: format ?? ending });
  if (!output) return void process.stdout.write(text);
  try {
    writeFileSync(output, text);
  } catch (error) {
    throw new Refusal(`Cannot write the report: ${messageOf(error)}. Choose another --output.`);
  }
}

export async function showLogs(
  agent: string | undefined,
  { follow, run }: RunChoice & { follow?: boolean },
): Promise<void> {
  const narrate = createNarrator();
  const onEntry = (entry: Entry): void => {
    const line =
      agent === undefined &&
      (entry.type === "end" ? `The run is ${entry.outcome.state}. ${entry.outcome.reason ?? ""}` : narrate(entry));
    if (line) say(stamped(entry, line));
  };
  const reader = await RunReader.open({ run }, onEntry);
  try {
    if (run === undefined) await nameRunsInPlay(reader.folder.id);
    for (let from = 0; ; await sleep(FOLLOW_MS)) {
      const { isLive } = await reader.refresh();
      const { said, end } = agent === undefined ? { said: [], end: 0 } : reader.transcript(agent, from);
      for (const { by, text } of said) say(`── ${by}\n${text}`);
      from = end;
      if (!follow || !isLive || !process.stdout.writable) return;
    }
  } finally {
    await reader.close();
  }
}

export async function showMemory(words: string): Promise<void> {
  const { path, text } = memory();
  if (!words) return say(`${text || "There are no lessons yet."}\n\nEdit them in ${path}`);
  say((await searchMemory(words)).map((found) => `[${found.source}] ${found.text}`).join("\n") || "Nothing was found.");
}
