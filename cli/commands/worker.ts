import { serveQueue, type WorkerOptions } from "../../orchestrator/remote/machine/serve.ts";
import { say } from "../view/say.ts";
import { untilSignalled } from "../watch.ts";

export const serve = ({ sandbox, ...flags }: Omit<WorkerOptions, "signal">): Promise<void> =>
  untilSignalled((signal) =>
    serveQueue({
      ...flags,
      signal,
      sandbox: sandbox ? undefined : false,
      onNotice: (text) => say(`${new Date().toTimeString().slice(0, 8)} ${text}`),
    }),
  );
