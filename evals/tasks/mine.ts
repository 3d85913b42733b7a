import { existsSync, mkdirSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { realPath, replaceFile } from "../../host/files/fs.ts";
import { ABSENT, changesBetween, readMessage, resolveRef } from "../../host/git/commits.ts";
import { type Repository, withRepository } from "../../host/git/repository.ts";
import { usualCommands } from "../../project/ecosystems/index.ts";
import { projectFile, readProjectFile } from "../../project/settings/files.ts";
import { isConventionalTest, isDependencyFile, isSettings } from "../../project/source/file-kinds.ts";
import { Refusal } from "../../protocols/errors.ts";
import { parse } from "../../protocols/parse.ts";
import { projectSchema } from "../../protocols/plan/plan.ts";
import { clip, oneLine, short } from "../../protocols/text.ts";
import { readConfiguration } from "../configuration.ts";
import { type CommonOptions, readOptions } from "../options.ts";
import { checkTask } from "./check.ts";
import { completeTask } from "./load.ts";
import { type TaskInput, taskSchema } from "./schema.ts";

/** A larger commit is more than its message can ask for. */
const MAX_SOURCE_FILES = 20;

const reachSchema = z.object({
  /** The newest commit to look at. */
  from: z
    .string()
    .regex(/^\w\S*$/, "must name a commit")
    .default("HEAD"),
  /** How many commits to look at. */
  commits: z.number().int().min(1).default(200),
  /** How many tasks are enough. */
  limit: z.number().int().min(1).default(20),
});

export interface MineOptions
  extends z.input<typeof reachSchema>,
    Pick<CommonOptions, "cwd" | "sandbox" | "signal" | "onEvent"> {
  /** The folder for the task files. */
  out: string;
  /** The suite and the set-up. The defaults are the usual ones for the project's kind. */
  test?: string;
  init?: string;
}

export interface Mining {
  /** The task files, those from an earlier start included. */
  tasks: string[];
  /** Commits that change both code and tests, and still make no task. */
  rejected: { commit: string; problem: string }[];
  looked: number;
  isStopped: boolean;
}

const isProse = (path: string): boolean => /\.(md|rst|txt|adoc)$|^\.|^docs?\//i.test(path);

/** The task that a commit would make, if it changes both code and tests. */
async function draftTask(
  source: Repository,
  commit: string,
  parent: string,
  project: TaskInput["project"],
): Promise<TaskInput | undefined> {
  const changes = await changesBetween(source, parent, commit);
  const tests = changes.filter(({ path }) => isConventionalTest(path) || isSettings(path));
  const code = changes.filter(
    (change) => !tests.includes(change) && !isProse(change.path) && !isDependencyFile(change.path),
  );
  const hasCases = tests.some(({ path, after }) => after.mode !== ABSENT && isConventionalTest(path));
  if (!hasCases || code.length === 0 || code.length > MAX_SOURCE_FILES) return undefined;
  const message = await readMessage(source, commit);
  const goal = clip(message.replace(/^([\w-]+-by:|Change-Id:|\(cherry picked from).*$/gim, "").trim(), 20_000);
  if (!goal) return undefined;
  const subject = oneLine(goal.split("\n")[0] ?? "", 100);
  return {
    id: `commit-${short(commit)}`,
    group: /\b(fix|bug)/i.test(subject) ? "fix" : "feature",
    // A change that was picked or applied again is a variant of the first.
    family: subject.replace(/\s*\(#\d+\)$/, "").toLowerCase() || undefined,
    goal,
    project,
    repository: source.root,
    commit: parent,
    hidden: { command: project.test, paths: tests.map(({ path }) => path) },
    solution: { commit },
  };
}

/** Makes tasks of the commits whose tests fail before and pass after. It needs no model, and keeps tasks that exist. */
export async function mineTasks(given: MineOptions): Promise<Mining> {
  const options = readOptions(given);
  const { from, commits, limit } = parse(reachSchema, given, "An option");
  const out = realPath(resolve(options.cwd, given.out));
  return withRepository(options.cwd, async (source) => {
    const { root, git } = source;
    const configuration = await readConfiguration(root, undefined, options.sandbox);
    const usual = usualCommands(root);
    const commands = {
      init: given.init ?? usual.init,
      test: given.test ?? readProjectFile(projectFile(root)).test ?? usual.test,
    };
    if (!commands.test) throw new Refusal("Say how this project's tests are run, with --test COMMAND.");
    const project = parse(projectSchema, commands, "An option");
    if (!(await resolveRef(source, from))) throw new Refusal(`${root} has no commit ${from}.`);
    const history = await git.text(["rev-list", "--parents", "--no-merges", `-${commits}`, from, "--"]);
    const found: Omit<Mining, "isStopped"> = { tasks: [], rejected: [], looked: 0 };
    for (const [commit = "", parent] of history.split("\n").map((line) => line.split(" "))) {
      if (found.tasks.length >= limit || options.signal.aborted) break;
      found.looked++;
      const draft = parent && (await draftTask(source, commit, parent, project));
      if (!draft) continue;
      const path = join(out, `${draft.id}.yaml`);
      if (!existsSync(path)) {
        const problem = await problemWith(draft);
        if (problem) found.rejected.push({ commit, problem });
        if (problem || options.signal.aborted) continue;
        mkdirSync(out, { recursive: true });
        replaceFile(path, stringify({ ...draft, repository: relative(out, root) || "." }));
      }
      found.tasks.push(path);
    }
    return { ...found, isStopped: options.signal.aborted };

    async function problemWith(draft: TaskInput): Promise<string | undefined> {
      try {
        return (await checkTask(completeTask(parse(taskSchema, draft, draft.id)), configuration, options)).problem;
      } catch (error) {
        if (options.signal.aborted) return undefined;
        throw error;
      }
    }
  });
}
