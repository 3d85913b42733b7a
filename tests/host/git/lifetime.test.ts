import { spawn, spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "vitest";
import { readIfPresent } from "../../../host/files/fs.ts";
import { scratchFolder } from "../../support/environment.ts";
import { until } from "../../support/held.ts";
import { CLI } from "../../support/project.ts";

test("git does not outlive the process that started it", async () => {
  const file = join(scratchFolder(), "pid");
  const script = `const { Git } = await import(${JSON.stringify(join(CLI, "../../host/git/git.js"))});
    await new Git("/").script(${JSON.stringify(`sh -c 'echo $$ > ${file}; exec sleep 600'`)});`;
  const parent = spawn(process.execPath, ["--input-type=module", "-e", script]);
  const pid = await until(() => readIfPresent(file)?.trim());
  parent.kill("SIGKILL");
  await until(() => !spawnSync("ps", ["-o", "args=", "-p", pid], { encoding: "utf8" }).stdout.includes("sleep 600"));
});
