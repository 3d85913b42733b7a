#!/usr/bin/env node
import { Pause, Refusal } from "../protocols/errors.ts";
import { printable } from "../protocols/text.ts";
import { EXIT } from "./exit-status.ts";
import { commander, program } from "./program.ts";

// A closed pipe or terminal must not end the night.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof commander.CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.refused;
  else {
    // What gets this far has started nothing that could go on, so a failing git or disk is a refusal too.
    const isPlain =
      error instanceof Refusal || error instanceof Pause || (error instanceof Error && "syscall" in error);
    const text = isPlain ? `coppice: ${error.message}` : String(error instanceof Error ? error.stack : error);
    console.error(printable(text));
    process.exitCode = isPlain ? EXIT.refused : EXIT.paused;
  }
}
