#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError, InvalidArgumentError } from "commander";
import type { Receipt } from "../orchestrator/orders.ts";
import type { ResumeOptions, RunOptions } from "../orchestrator/request.ts";

// Each command imports what it needs when it runs, so that `--help` and `status` start quickly.

const REFUSED = 2;
const PAUSED = 3;

type Flags = RunOptions & ResumeOptions & { json?: boolean };

function number(text: string): number {
  const value = Number(text.replace(/^\$/, ""));
  if (!text.trim() || !Number.isFinite(value)) throw new InvalidArgumentError("It must be a number.");
  return value;
}

const withRunFlags = (command: Command): Command =>
  command
    .option("--workers <n>", "coding agents at work at once (default 4)", number)
    .option("--model <id>", "the model for every role")
    .option("--budget <usd>", "the most that the whole run may spend (default 100)", number)
    .option("--until <hh:mm>", "pause at this time of day")
    .option("--hours <n>", "pause after running this long (default 12)", number)
    .option("--attempts <n>", "tries for each feature (default 3)", number)
    .option("--suites <n>", "test suites that may run at once (default 2)", number)
    .option("--test <command>", "the project's test command, in place of the plan's")
    .option("--no-sandbox", "let agents' commands run with your own rights")
    .option("--json", "print events as JSON lines");

const withSource = (command: Command): Command =>
  withRunFlags(
    command
      .argument("[goal]", "what to build, in quotes")
      .option("--spec <file>", "read a long goal from a file")
      .option("--plan <file>", "use this feature list, and no initializer")
      .option("--branch <name>", "the result branch (default coppice/<run>)"),
  );

const withRunChoice = (command: Command): Command => command.option("--run <id>", "which run (default: the latest)");

async function start(name: "run" | "plan" | "resume", { json, sandbox, ...flags }: Flags): Promise<void> {
  const [{ watch }, library] = await Promise.all([import("./watch.ts"), import("../orchestrator/run.ts")]);
  await watch(json, (hooks) => library[name]({ ...flags, ...hooks, sandbox: sandbox ? undefined : false }));
}

const report = ({ isLive }: Receipt): void =>
  console.log(isLive ? "Sent to the live run." : "Noted. To carry it out: coppice resume");

const program = new Command("coppice")
  .description("Builds a goal overnight with parallel coding agents, onto a branch where every feature was tested.")
  .version(JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")).version)
  .showHelpAfterError("Add --help to see what is accepted.")
  .addHelpText(
    "after",
    "\nExit status of a run: 0 all features pass, 1 some do not, 2 refused before any spend, 3 paused.",
  )
  .exitOverride();

withSource(program.command("run"))
  .description("plan and build; the same command again goes on where it stopped")
  .action((goal: string | undefined, flags: Flags) => start("run", { ...flags, goal }));

withSource(program.command("plan"))
  .description("make the plan and stop, so that you can read and edit it")
  .action((goal: string | undefined, flags: Flags) => start("plan", { ...flags, goal }));

withRunFlags(withRunChoice(program.command("resume")))
  .description("go on with a run")
  .action((flags: Flags) => start("resume", flags));

withRunChoice(program.command("status"))
  .description("show a run's features, evidence and spend")
  .option("--json", "print it as JSON")
  .action(async ({ json, run }: Flags) => {
    const status = await (await import("../state/read-status.ts")).status({ run });
    process.stdout.write(json ? `${JSON.stringify(status)}\n` : (await import("./view/summary.ts")).summary(status));
  });

withRunChoice(program.command("approve"))
  .description("allow a held feature's change to your tests")
  .argument("<feature>")
  .action(async (feature: string, choice: Flags) =>
    report(await (await import("../orchestrator/orders.ts")).approve(feature, choice)),
  );

withRunChoice(program.command("retry"))
  .description("give a failed or held feature back to its worker")
  .argument("<feature>")
  .argument("[advice]")
  .action(async (feature: string, advice: string | undefined, choice: Flags) =>
    report(await (await import("../orchestrator/orders.ts")).retry(feature, advice, choice)),
  );

program
  .command("doctor")
  .description("check git, the sandbox, credentials, set-up and the suite, at no cost")
  .option("--plan <file>", "try this plan's commands")
  .option("--test <command>", "the project's test command")
  .option("--no-sandbox", "try them without a sandbox")
  .action(async (flags: Flags) => {
    const [{ doctor }, { printable }] = await Promise.all([
      import("../orchestrator/doctor.ts"),
      import("../protocols/text.ts"),
    ]);
    const found = await doctor(flags);
    const marks = { ok: "✔", failed: "✖", skipped: "-" };
    for (const { name, result, detail } of found) console.log(printable(`${marks[result]} ${name}: ${detail}`));
    process.exitCode = found.some(({ result }) => result === "failed") ? REFUSED : 0;
  });

program
  .command("clean")
  .description("remove idle worktrees, caches and landed features' branches; never unsaved work")
  .option("--run <id>", "only this run")
  .action(async (choice: Flags) => {
    const { removed, kept } = await (await import("../orchestrator/clean.ts")).clean(choice);
    const lines = [...removed.map((what) => `Removed ${what}.`), ...kept.map((what) => `Kept ${what}`)];
    console.log((await import("../protocols/text.ts")).printable(lines.join("\n") || "There is nothing to clean."));
  });

program
  .command("demo")
  .description("build a small example from recorded model replies; needs no API key")
  .option("--json", "print events as JSON lines")
  .action(async ({ json }: Flags) => (await import("./demo.ts")).demo(json));

// A closed pipe or terminal must not end the night.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : REFUSED;
  else {
    const { printable } = await import("../protocols/text.ts");
    const isRefusal = error instanceof Error && error.name === "Refusal";
    console.error(
      printable(isRefusal ? `coppice: ${error.message}` : String(error instanceof Error ? error.stack : error)),
    );
    process.exitCode = isRefusal ? REFUSED : PAUSED;
  }
}
