import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { loadExeca } from "../../host/processes/execa.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import { type ReportFormat, report } from "../../web/report.ts";
import { say } from "../view/print.ts";

export async function review({ open, ...options }: RunChoice & { port?: number; open: boolean }): Promise<void> {
  const page = await (await import("../../web/server.ts")).serveReview(options);
  say(`The review page is at ${page.url}\nAnyone with this address can act on the run. Ctrl-C closes it.`);
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  // A command's arguments are visible to other users, so the browser is given a private file that redirects.
  if (open && process.stdout.isTTY) {
    const execa = await loadExeca();
    // If no browser opens, the address above still serves.
    execa(opener, [page.redirectFile()], { stdio: "ignore", detached: true, reject: false }).unref();
  }
  await Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
  await page.close();
}

type ReportFlags = RunChoice & { format?: ReportFormat; output?: string };

export async function writeReport({ format, output, run }: ReportFlags): Promise<void> {
  const ending = output?.match(/\.(json|html)$/i)?.[1]?.toLowerCase() as ReportFormat | undefined;
  const text = await report({ run, format: format ?? ending });
  if (!output) return void process.stdout.write(text);
  try {
    writeFileSync(output, text);
  } catch (error) {
    throw new Refusal(`Cannot write the report: ${messageOf(error)}. Choose another --output.`);
  }
}
