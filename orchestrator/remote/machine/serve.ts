import { mkdirSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import { loadOptional } from "../../../host/optional-packages.ts";
import { stateFolder } from "../../../host/worktrees/registry.ts";
import { chooseConfinement } from "../../../project/environment/confinement.ts";
import { projectFile } from "../../../project/settings/files.ts";
import { loadSettings } from "../../../project/settings/load.ts";
import { Refusal } from "../../../protocols/errors.ts";
import { parse } from "../../../protocols/parse.ts";
import { machineName, QUEUE_PACKAGES, readQueueAddress } from "../../../protocols/remote.ts";
import type { SettingsInput } from "../../../protocols/settings/settings.ts";
import { count } from "../../../protocols/text.ts";
import { RunFolder } from "../../../state/runs/folder.ts";
import { becomeOwner, liveOwner } from "../../../state/runs/owner.ts";
import { type RunOptions, readFlags } from "../../lifecycle/request.ts";
import { Clones } from "./clones.ts";

export interface WorkerOptions extends Omit<RunOptions, "goal" | "spec" | "plan" | "branch" | "onEvent"> {
  queue: string;
  /** The default is the host's name. */
  name?: string;
  /** Aborting hands the jobs in hand back, with their work saved. */
  signal: AbortSignal;
  onNotice?(text: string): void;
}

const slots = z.number().int().min(0).max(128).optional();
const offerSchema = z.object({ name: machineName, workers: slots, suites: slots });

/** Offers this machine to the runs on a queue. `workers` or `suites` may be 0. Its settings are those of `cwd`. */
export async function serveQueue({
  name = hostname(),
  workers,
  suites,
  onNotice = () => {},
  ...options
}: WorkerOptions): Promise<void> {
  parse(offerSchema, { name, workers, suites }, "An option");
  const cwd = resolve(options.cwd ?? ".");
  const { settings, layers, notices } = await loadSettings(projectFile(cwd), readFlags(options), options);
  const own: SettingsInput = Object.assign({}, ...layers);
  for (const text of notices) onNotice(text);
  const address = readQueueAddress(options.queue, settings);
  const confinement = await chooseConfinement(settings);
  const wanted = suites ?? own.suites ?? 1;
  const offer = { attempts: workers ?? settings.workers, suites: confinement.isolates ? wanted : Math.min(1, wanted) };
  if (offer.attempts + offer.suites === 0)
    throw new Refusal("With --workers 0 and --suites 0 there is nothing to offer. Raise one of them.");

  const folder = new RunFolder(join(stateFolder(), "machines", name));
  mkdirSync(folder.path, { recursive: true });
  const owner = await liveOwner(folder);
  if (owner) throw new Refusal(`This machine serves as ${name} already, in ${owner}. Give this one another --name.`);
  const { Machine } = await loadOptional(import("./machine.ts"), QUEUE_PACKAGES);
  const server = await (await import("../queue-server.ts")).QueueServer.open(address);
  const release = await becomeOwner(folder);
  const clones = new Clones(folder.file("clones"), { from: cwd, names: settings.copy ?? [] }, onNotice);
  try {
    rmSync(folder.file("runs"), { recursive: true, force: true });
    const host = {
      name,
      confinement,
      folder: folder.path,
      settings: { ...own, workers: offer.attempts || 1, suites: offer.suites || 1 },
      connection: options.connection ?? {},
    };
    onNotice(
      `${name} offers ${count(offer.attempts, "worker")} and ${count(offer.suites, "suite")} on ${address.shown}.`,
    );
    await new Machine(host, server, clones, onNotice).run(offer, options.signal);
  } finally {
    server.close();
    await clones.close();
    release();
  }
}
