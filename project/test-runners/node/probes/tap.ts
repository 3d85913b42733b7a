import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { addFlags, hasArgument, type Probe } from "../probe.ts";
import { atExit, COLLECTOR, keepsGoing, leaveEnvironment, newReport } from "../reporting.ts";

function start(): void {
  if (hasArgument(/^(--help|-h|--version|-v|build|config|list|plugin|repl|replay|report|version)$/)) return;
  const [report, raw] = [newReport("node-tap"), `${COLLECTOR}/tap-${process.pid}`];
  // Tests run in processes of their own, so the arguments can stay.
  addFlags([`--output-file=${raw}`, ...(keepsGoing() ? ["--no-bail"] : [])]);
  leaveEnvironment();
  atExit(() => {
    const text = readFileSync(raw, "utf8");
    appendFileSync(report, text);
    rmSync(raw);
    if (keepsGoing() && /^not ok /m.test(text) && /^1\.\./m.test(text)) process.exitCode = 0;
  });
}

export const tap: Probe = { entry: /\/(\.?bin\/tap|tap\/(bin\/run\.js|dist\/esm\/run\.mjs))$/, start };
