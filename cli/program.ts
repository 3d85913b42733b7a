import { Command, Option } from "commander";
import { VERSION } from "../host/version.ts";
import orders from "../orchestrator/orders/definitions.ts";
import type { OrderDefinition } from "../orchestrator/orders/types.ts";
import { addEvalCommand } from "./evals/command.ts";
import { number, repeated } from "./values.ts";

// Each command imports what it needs when it runs, so that `--help` and `status` start quickly.
const building = (): Promise<typeof import("./commands/build.ts")> => import("./commands/build.ts");
const looking = (): Promise<typeof import("./commands/look.ts")> => import("./commands/look.ts");
const steering = (): Promise<typeof import("./commands/orders.ts")> => import("./commands/orders.ts");
const statuses = (): Promise<typeof import("./commands/status.ts")> => import("./commands/status.ts");

export const program = new Command("coppice")
  .description("Builds a goal overnight with parallel coding agents, onto a branch where every feature was tested.")
  .version(VERSION)
  .showHelpAfterError("Add --help to see what is accepted.")
  .addHelpText("after", "\nExit status of a run: 0 all pass, 1 some do not, 2 refused before any spend, 3 paused.")
  .configureHelp({
    subcommandTerm: (command) => `${command.name()} ${command.usage().replace("[options]", "").trim()}`,
  })
  .exitOverride();

const command = (usage: string, description: string): Command => program.command(usage).description(description);
const onRun = (usage: string, description: string): Command =>
  command(usage, description).option("--run <id>", "which run (default: the live one, or else the latest)");

function addOrders(kind?: OrderDefinition["kind"]): Command[] {
  return [...orders.values()]
    .filter((order) => order.kind === kind)
    .map((order) => {
      const added = onRun(order.usage, order.summary);
      for (const [flag, description] of Object.entries(order.flags ?? {})) added.option(flag, description);
      return added.action(async () => (await steering()).give(order, added.processedArgs, added.opts()));
    });
}

const UNTRUSTED = "go on without the repository's settings that need `coppice trust`";

const withSettings = (target: Command): Command =>
  target
    .option("--workers <n>", "coding agents at work at once (default 4, or all on a queue)", number)
    .option("--model <id>", "the model for every role")
    .option("--agent <agent>", "an ACP agent in place of the models: claude, codex, gemini or a command")
    .option("--agent-env <name>", "pass this variable to the agent (may be repeated)", repeated)
    .option("--agent-login <path>", "where an agent that is given by command keeps its log-in", repeated)
    .option("--best-of <n>", "race this many attempts at each hard feature", number)
    .option("--budget <usd>", "the most that the whole run may spend (default 100)", number)
    .option("--until <hh:mm>", "pause at this time of day")
    .option("--hours <n>", "pause after running this long (default 12)", number)
    .option("--attempts <n>", "tries for each feature (default 3)", number)
    .option("--suites <n>", "test suites that may run at once (default 2, or all on a queue)", number)
    .option("--test <command>", "the project's test command, in place of the plan's")
    .option("--allow-failing", "excuse the tests that fail before any work, by name")
    .option("--notify-url <url>", "post here when the run ends, pauses or has a question")
    .option("--notify-command <command>", "run this then, with the news in $COPPICE_TEXT")
    .option("--queue <url>", "with --remote: send work to the machines on this server (default $COPPICE_QUEUE_URL)")
    .option("--remote <name>", "the git remote through which commits reach other machines")
    .option("--trace-url <url>", "export spans to this OTLP/HTTP endpoint")
    .option("--trace-content", "put prompts, replies and tool results in the spans")
    .option("--ignore-untrusted", UNTRUSTED)
    .option("--no-sandbox", "let agents' commands run with your own rights");

const withJson = (target: Command): Command => withSettings(target).option("--json", "print events as JSON lines");

const withSource = (target: Command): Command =>
  withJson(
    target
      .option("--spec <file>", "read a long goal from a file")
      .option("--plan <file>", "a feature list, or another tool's task file")
      .option("--branch <name>", "the result branch (default coppice/<run>)"),
  );

const withDetach = (target: Command): Command => target.option("--detach", "go on in the background, once under way");

program.commandsGroup("Build:");
withDetach(withSource(command("run [goal]", "plan and build; run it again to go on after a stop"))).action(
  async (goal, flags) => (await building()).start("run", { ...flags, goal }),
);
withSource(command("plan [goal]", "make the plan and stop, for you to read and edit")).action(async (goal, flags) =>
  (await building()).start("plan", { ...flags, goal }),
);
// A terminal shows a resumed run as it shows a new one.
for (const resume of addOrders("build"))
  withDetach(withJson(resume)).action(async (flags) => (await building()).start("resume", flags));
withSettings(command("chat", "talk with the lead: shape a plan, start it, ask about a run"))
  .option("--continue", "go on with the latest conversation")
  .action(async (flags) => (await import("./commands/chat.ts")).converse(flags));
command("worker", "offer this machine to the runs on a queue")
  .addOption(new Option("--queue <url>", "redis:// or rediss://").env("COPPICE_QUEUE_URL").makeOptionMandatory())
  .option("--workers <n>", "coding agents at once, or 0 (default 4)", number)
  .option("--suites <n>", "test suites at once, or 0 (default 1)", number)
  .option("--name <name>", "default: the host's name")
  .option("--ignore-untrusted", UNTRUSTED)
  .option("--no-sandbox", "let agents' commands run with your own rights")
  .action(async (flags) => (await import("./commands/worker.ts")).serve(flags));
command("demo", "build an example from a recording, with no API key")
  .option("--json", "print events as JSON lines")
  .action(async ({ json }) => (await import("./commands/demo.ts")).demo(json));

program.commandsGroup("Look:");
onRun("status", "show features, evidence and spend")
  .option("--json", "print it as JSON")
  .action(async (flags) => (await statuses()).showStatus(flags));
onRun("watch", "follow the live run; Ctrl-C leaves it going")
  .option("--json", "print events as JSON lines")
  .action(async (flags) => (await building()).follow(flags));
onRun("review", "open the review page")
  .option("--port <n>", "the loopback port (default: any free one)", number)
  .option("--no-open", "only print the address")
  .action(async (flags) => (await looking()).review(flags));
onRun("report", "write the account of a run")
  .addOption(new Option("--format <format>", "default: by the file's ending, or md").choices(["md", "json", "html"]))
  .option("-o, --output <file>", "default: standard output")
  .action(async (flags) => (await looking()).writeReport(flags));
onRun("logs [agent]", "show what happened, or one agent's transcript")
  .option("-f, --follow", "keep showing more while the run is live")
  .option("--turns", "list each request's tokens, cost and times")
  .option("--turn <n>", "show exactly what the model saw at this turn", number)
  .option("--json", "print --turns or --turn as JSON")
  .action(async (agent, flags) =>
    flags.turns || flags.json || flags.turn !== undefined
      ? (await import("./commands/traces.ts")).showTrace(agent, flags)
      : (await looking()).showLogs(agent, flags),
  );
command("memory [words...]", "show the lessons kept across runs, or search them and past transcripts").action(
  async (words) => (await looking()).showMemory(words.join(" ")),
);
command("runs", "list this repository's runs")
  .option("--json", "print it as JSON")
  .action(async (flags) => (await statuses()).showRuns(flags));

program.commandsGroup("Steer:");
addOrders();

program.commandsGroup("Ship:");
addOrders("ship");
onRun("pr", "push the result and open pull requests through gh")
  .option("--stack", "one for each feature, each based on the one before")
  .option("--remote <name>", "default: origin")
  .option("--base <branch>", "default: the branch that the run began on")
  .option("--draft", "open them as drafts")
  .action(async (flags) => (await steering()).pullRequests(flags));

addEvalCommand(program);

program.commandsGroup("Upkeep:");
command("doctor", "check git, sandbox, credentials, set-up and suite")
  .option("--plan <file>", "try this plan's commands")
  .option("--test <command>", "the project's test command")
  .option("--allow-failing", "see whether the tests that fail could be excused")
  .option("--ignore-untrusted", UNTRUSTED)
  .option("--no-sandbox", "try them without a sandbox")
  .action(async (flags) => (await building()).diagnose(flags));
command("trust [files...]", "allow what the repository's coppice.json asks for, until it changes")
  .option("--show", "only show what needs trust")
  .option("--revoke", "take the trust back")
  .action(async (files, flags) => (await import("./commands/trust.ts")).giveTrust(files, flags));
command("clean", "remove idle worktrees, caches and landed branches")
  .option("--run <id>", "only this run")
  .action(async (flags) => (await building()).cleanUp(flags));
program.helpCommand(false);
