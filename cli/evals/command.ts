import { type Command, Option } from "commander";
import { number, repeated } from "../values.ts";

const actions = (): Promise<typeof import("./actions.ts")> => import("./actions.ts");

/** Adds `coppice eval`. */
export function addEvalCommand(program: Command): void {
  const evals = program
    .command("eval")
    .helpGroup("Measure:")
    .description("measure and compare configurations on tasks")
    .helpCommand(false)
    .addHelpText(
      "after",
      "\nExit status: 0 done, 1 a regression or an unsound task, 2 refused before any spend, 3 paused.",
    );
  const command = (usage: string, description: string, isDefault = false): Command =>
    evals.command(usage, { isDefault }).description(description).option("--json", "print the result as JSON");
  const sandboxed = (target: Command): Command =>
    target.option("--no-sandbox", "let commands run with your own rights");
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

  running(command("run <tasks>", "run each task several times; `run` may be left out", true))
    .addOption(config)
    .addOption(split)
    .action(async (tasks, flags) => (await actions()).run({ ...flags, tasks }));
  running(command("compare <a> <b>", "compare two settings files, or folders of results"))
    .option("--tasks <folder>", "the tasks to run")
    .option("--varying <what>", "what is meant to differ, such as playbook; may be repeated", repeated)
    .addOption(split)
    .action(async (a, b, flags) => (await actions()).compare({ ...flags, a, b }));
  sandboxed(command("mine <out>", "make tasks from this repository's commits, in this folder"))
    .option("--test <command>", "the project's test command")
    .option("--init <command>", "what installs its dependencies")
    .option("--from <commit>", "the newest commit to look at (default HEAD)")
    .option("--commits <n>", "how many to look at (default 200)", number)
    .option("--limit <n>", "how many tasks are enough (default 20)", number)
    .action(async (out, flags) => (await actions()).mine({ ...flags, out }));
  sandboxed(command("check <tasks>", "see at no cost that hidden tests fail before and pass after"))
    .addOption(config)
    .action(async (tasks, flags) => (await actions()).check({ ...flags, tasks }));
  reporting(command("report <results>", "show stored results")).action(async (folder, flags) =>
    (await actions()).report(folder, flags),
  );
  running(command("improve <tasks>", "propose a change to the playbook or a prompt, and measure it"))
    .addOption(config)
    .action(async (tasks, flags) => (await actions()).propose({ ...flags, tasks }));
  evals
    .command("approve <proposal>")
    .description("write a proposed change into your files")
    .action(async (folder) => (await actions()).approve(folder));
}
