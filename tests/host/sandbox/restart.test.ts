import { expect, test } from "vitest";
import { CommandRunner } from "../../../host/sandbox/command-runner.ts";
import { Secrets } from "../../../host/secrets.ts";
import { scratchFolder } from "../../support/environment.ts";
import { plainShell } from "../../support/sandboxes.ts";

test("a sandbox that fails to start is started again, and the command runs once", async () => {
  const starts = [["false"], ["bash", "--norc"]];
  const runner = new CommandRunner({
    cwd: scratchFolder(),
    start: async () => plainShell(starts.shift(), process.env),
    services: [],
    secrets: new Secrets({}, []),
    onCommand() {},
  });
  const signal = new AbortController().signal;
  const result = await runner.exec("echo ran >> log; cat log", { timeoutMs: 60_000, signal });
  await runner.close();
  expect([result.exitCode, result.output.trim()]).toEqual([0, "ran"]);
});
