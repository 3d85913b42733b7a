import { serveQueue, type WorkerOptions } from "../../orchestrator/remote/machine/serve.ts";
import { untilSignalled } from "../signals.ts";
import { stamped } from "../view/narrator.ts";
import { say } from "../view/print.ts";

const onNotice = (text: string): void => say(stamped({ at: Date.now() }, text));

export const serve = (flags: Omit<WorkerOptions, "signal">): Promise<void> =>
  untilSignalled((signal) => serveQueue({ ...flags, signal, onNotice }));
