#!/usr/bin/env node
import { CommanderError } from "commander";
import { printable } from "../protocols/text.ts";
import { EXIT } from "./exit.ts";
import { program } from "./program.ts";

// A closed pipe or terminal must not end the night.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  const isRefusal = error instanceof Error && error.name === "Refusal";
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.refused;
  else {
    console.error(
      printable(isRefusal ? `coppice: ${error.message}` : String(error instanceof Error ? error.stack : error)),
    );
    process.exitCode = isRefusal ? EXIT.refused : EXIT.paused;
  }
}
