import { createRequire } from "node:module";
import type { Command } from "commander";
import { VERSION } from "../host/version.ts";
import orders from "../orchestrator/orders/definitions.ts";
import type { Order } from "../orchestrator/orders/types.ts";

// To import a CommonJS package, Node first starts a parser to find its exports, which every command would wait for.
export const commander: typeof import("commander") = createRequire(import.meta.url)("commander");
const { InvalidArgumentError, Option } = commander;

/**
 * Makes actions of a module's functions, each of which gets the flags and the arguments by name.
 * The module is imported only then, so that `--help` and `status` start quickly.
 */
function from<Module>(load: () => Promise<Module>): (name: keyof Module) => (this: Command) => Promise<void> {
  return (name) =>
    async function () {
      const args = this.registeredArguments.map((each, i) => [each.name(), this.processedArgs[i]]);
      await Object(await load())[name]({ ...this.opts(), ...Object.fromEntries(args) });
    };
}
const build = from(() => import("./commands/build.ts"));
const review = from(() => import("./commands/review.ts"));
const status = from(() => import("./commands/status.ts"));
const measure = from(() => import("./commands/eval.ts"));
const upkeep = from(() => import("./commands/upkeep.ts"));

function number(text: string): number {
  const value = Number(text.replace(/^\$/, ""));
  if (!text.trim() || !Number.isFinite(value)) throw new InvalidArgumentError("It must be a number.");
  return value;
}

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const program = new commander.Command("coppice")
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

function addOrders(kind?: Order["kind"]): Command[] {
  return [...orders.values()]
    .filter((order) => order.kind === kind)
    .map((order) => {
      const added = onRun(order.usage, order.summary);
      for (const [flag, description] of Object.entries(order.flags ?? {})) added.option(flag, description);
      return added.action(async () =>
        (await import("./commands/orders.ts")).give(order, added.processedArgs, added.opts()),
      );
    });
}

const UNTRUSTED = "go on without the repository's settings that need `coppice trust`";

const withSafeguards = (target: Command): Command =>
  target
    .option("--ignore-untrusted", UNTRUSTED)
    .option("--no-sandbox", "let agents' commands run with your own rights")
    // Commander's default of true would override the settings files.
    .setOptionValue("sandbox", undefined);

function withSettings(target: Command): Command {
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
    .option("--trace-content", "put prompts, replies and tool results in the spans");
  return withSafeguards(target);
}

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
  build("run"),
);
withSource(command("plan [goal]", "make the plan and stop, for you to read and edit")).action(build("plan"));
// A terminal shows a resumed run as it shows a new one.
for (const resume of addOrders("build")) withDetach(withJson(resume)).action(build("resume"));
withSettings(command("chat", "talk with the lead: shape a plan, start it, ask about a run"))
  .option("--continue", "go on with the latest conversation")
  .action(from(() => import("./commands/chat.ts"))("converse"));
withSafeguards(
  command("worker", "offer this machine to the runs on a queue")
    .addOption(new Option("--queue <url>", "redis:// or rediss://").env("COPPICE_QUEUE_URL").makeOptionMandatory())
    .option("--workers <n>", "coding agents at once, or 0 (default 4)", number)
    .option("--suites <n>", "test suites at once, or 0 (default 1)", number)
    .option("--name <name>", "default: the host's name"),
).action(from(() => import("./commands/worker.ts"))("serve"));
command("demo", "build an example from a recording, with no API key")
  .option("--json", "print events as JSON lines")
  .action(from(() => import("./commands/demo.ts"))("demo"));

program.commandsGroup("Look:");
onRun("status", "show features, evidence and spend").option("--json", "print it as JSON").action(status("showStatus"));
onRun("watch", "follow the live run; Ctrl-C leaves it going")
  .option("--json", "print events as JSON lines")
  .action(build("follow"));
onRun("review", "open the review page")
  .option("--port <n>", "the loopback port (default: any free one)", number)
  .option("--no-open", "only print the address")
  .action(review("review"));
onRun("report", "write the account of a run")
  .addOption(new Option("--format <format>", "default: by the file's ending, or md").choices(["md", "json", "html"]))
  .option("-o, --output <file>", "default: standard output")
  .action(review("writeReport"));
onRun("logs [agent]", "show what happened, or one agent's transcript")
  .option("-f, --follow", "keep showing more while the run is live")
  .option("--turns", "list each request's tokens, cost and times")
  .option("--turn <n>", "show exactly what the model saw at this turn", number)
  .option("--json", "print --turns or --turn as JSON")
  .action(from(() => import("./commands/logs.ts"))("showLogs"));
command("memory [words...]", "show the lessons kept across runs, or search them and past transcripts").action(
  from(() => import("./commands/memory.ts"))("showMemory"),
);
command("runs", "list this repository's runs").option("--json", "print it as JSON").action(status("showRuns"));

program.commandsGroup("Steer:");
addOrders();

program.commandsGroup("Ship:");
addOrders("ship");
onRun("pr", "push the result and open pull requests through gh")
  .option("--stack", "one for each feature, each based on the one before")
  .option("--remote <name>", "default: origin")
  .option("--base <branch>", "default: the branch that the run began on")
  .option("--draft", "open them as drafts")
  .action(from(() => import("./commands/orders.ts"))("pullRequests"));

program.commandsGroup("Measure:");
const evals = command("eval", "measure and compare configurations on tasks")
  .helpCommand(false)
  .addHelpText(
    "after",
    "\nExit status: 0 done, 1 a regression or an unsound task, 2 refused before any spend, 3 paused.",
  );
const evalCommand = (usage: string, description: string, isDefault = false): Command =>
  evals.command(usage, { isDefault }).description(description).option("--json", "print the result as JSON");
const sandboxed = (target: Command): Command => target.option("--no-sandbox", "let commands run with your own rights");
const reporting = (target: Command): Command =>
  target
    .option("--labels <file>", "labels of trials; may be repeated", repeated)
    .option("--report <file>", "also write an HTML page with a plot");
const running = (target: Command): Command =>
  sandboxed(reporting(target))
    .option("--trials <n>", "for each task (default 3)", number)
    .option("--budget <usd>", "the most to spend, over all starts (default 20)", number)
    .option("--parallel <n>", "trials at work at once (default 2)", number)
    .option("--grader-model <id>", "grades rubrics (default: the first configuration's reviewer)")
    .option("--results <folder>", "where evals are kept (default: in the git folder)");
const config = new Option("--config <file>", "the settings to measure (default: coppice.json)");
const split = new Option("--split <side>", "only these tasks").choices(["dev", "held-out"]);

running(evalCommand("run <tasks>", "run each task several times; `run` may be left out", true))
  .addOption(config)
  .addOption(split)
  .action(measure("run"));
running(evalCommand("compare <a> <b>", "compare two settings files, or folders of results"))
  .option("--tasks <folder>", "the tasks to run")
  .option("--varying <what>", "what is meant to differ, such as playbook; may be repeated", repeated)
  .addOption(split)
  .action(measure("compare"));
sandboxed(evalCommand("mine <out>", "make tasks from this repository's commits, in this folder"))
  .option("--test <command>", "the project's test command")
  .option("--init <command>", "what installs its dependencies")
  .option("--from <commit>", "the newest commit to look at (default HEAD)")
  .option("--commits <n>", "how many to look at (default 200)", number)
  .option("--limit <n>", "how many tasks are enough (default 20)", number)
  .action(measure("mine"));
sandboxed(evalCommand("check <tasks>", "see at no cost that hidden tests fail before and pass after"))
  .addOption(config)
  .action(measure("check"));
reporting(evalCommand("report <results>", "show stored results")).action(measure("report"));
running(evalCommand("improve <tasks>", "propose a change to the playbook or a prompt, and measure it"))
  .addOption(config)
  .action(measure("propose"));
evals.command("approve <proposal>").description("write a proposed change into your files").action(measure("approve"));

program.commandsGroup("Upkeep:");
command("doctor", "check git, sandbox, credentials, set-up and suite")
  .option("--plan <file>", "try this plan's commands")
  .option("--test <command>", "the project's test command")
  .option("--allow-failing", "see whether the tests that fail could be excused")
  .option("--ignore-untrusted", UNTRUSTED)
  .option("--no-sandbox", "try them without a sandbox")
  .action(upkeep("diagnose"));
command("trust [files...]", "allow what the repository's coppice.json asks for, until it changes")
  .option("--show", "only show what needs trust")
  .option("--revoke", "take the trust back")
  .action(upkeep("giveTrust"));
command("clean", "remove idle worktrees, caches and landed branches")
  .option("--run <id>", "only this run")
  .action(upkeep("cleanUp"));
program.helpCommand(false);
