import { basename, dirname, resolve } from "node:path";
import { digestOf } from "../../host/digest.ts";
import { realPath } from "../../host/files/fs.ts";
import { MAX_PLAN_BYTES, readUserJson, readUserText } from "../../host/files/user-text.ts";
import { goOnWithout, untrustedIn } from "../../project/settings/consent.ts";
import { readUserFile } from "../../project/settings/files.ts";
import type { FileOptions } from "../../project/settings/load.ts";
import { refuseForeignLinks } from "../../project/settings/origin.ts";
import { planPrivileges } from "../../project/settings/privileges.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { RunEvent } from "../../protocols/journal/events.ts";
import { parse } from "../../protocols/parse.ts";
import { isPlan, type Plan, type PlanInput, parsePlan } from "../../protocols/plan/plan.ts";
import type { Task, TaskFile } from "../../protocols/plan/tasks.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import { type SettingsInput, settingsInputSchema, withoutUndefined } from "../../protocols/settings/settings.ts";
import { bothEnds, paragraphs } from "../../protocols/text.ts";
import type { RunChoice } from "../../state/runs/read-status.ts";
import type { Connection } from "../../workers/models/anthropic.ts";

const MAX_GOAL_BYTES = 300_000;
const MAX_CONTEXT = 60_000;

interface CommonOptions extends SettingsInput, FileOptions {
  /** Any folder in the repository. The default is the current one. */
  cwd?: string;
  /** In place of `ANTHROPIC_API_KEY` and `ANTHROPIC_BASE_URL`. */
  connection?: Connection;
  /** The address of Redis or Valkey, to send attempts and gate runs to other machines. It is never stored. */
  queue?: string;
  /** Aborting pauses the run, with all work saved. */
  signal?: AbortSignal;
  /** Gets every event, and a way to see the whole run as it then stands. What it throws is ignored. */
  onEvent?: (event: RunEvent, status: () => RunStatus) => void;
}

/** Give one of `goal`, `spec` and `plan`. */
export interface RunOptions extends CommonOptions {
  goal?: string;
  /** A file that holds a long goal. */
  spec?: string;
  /** A plan, or the path of its file, which needs no initializer. Or the path of another tool's task file. */
  plan?: string | PlanInput;
  /** The result branch. The default is `coppice/<run>`. */
  branch?: string;
}

export interface ResumeOptions extends CommonOptions, RunChoice {}

/** What the user asked to have built. */
export interface BuildRequest {
  /** The same for the same command, so that running it again finds the run. */
  key: string;
  goal: string;
  /** The spec or task file that it came from. */
  file?: string;
  plan?: Plan;
  digest?: string;
  tasks?: Task[];
  notices?: string[];
}

export function readFlags(options: RunOptions & ResumeOptions): SettingsInput {
  const { cwd, connection, queue, signal, onEvent, ignoreUntrusted, settingsFiles, ...rest } = options;
  const { goal, spec, plan, branch, run, ...flags } = rest;
  return parse(settingsInputSchema, withoutUndefined(flags), "An option");
}

function fromTasks({ context, tasks, notices }: TaskFile, name: string): BuildRequest {
  const goal = paragraphs(`Build the tasks of ${name}`, bothEnds(context, MAX_CONTEXT));
  return { key: `tasks:${digestOf(JSON.stringify([goal, tasks]))}`, goal, tasks, notices };
}

async function readFile(path: string): Promise<{ tasks: TaskFile } | { plan: unknown }> {
  const data = /\.json$/i.test(path) ? readUserJson(path, MAX_PLAN_BYTES) : undefined;
  // The other readers are slow to load.
  return isPlan(data) ? { plan: data } : (await import("../../project/task-files/index.ts")).readPlanFile(path);
}

/** The plan in a file, without the models and agents that it may not choose. */
async function admitPlan(
  path: string,
  plan: Plan,
  { ignoreUntrusted, settingsFiles = true }: FileOptions,
): Promise<{ plan: Plan; notices: string[] }> {
  const choosing = plan.features.filter(({ model, agent }) => model || agent);
  const own = settingsFiles && choosing.length > 0 ? readUserFile(dirname(path)) : {};
  const untrusted = await untrustedIn(path, planPrivileges(path, choosing, own));
  const notices = goOnWithout(path, untrusted, ignoreUntrusted);
  const features = plan.features.map((feature) => {
    const barred = untrusted.filter(({ name, value }) => Object(feature)[name] === value);
    return { ...feature, ...Object.fromEntries(barred.map(({ name }) => [name, undefined])) };
  });
  return { plan: { ...plan, features: features.map(withoutUndefined) }, notices };
}

async function readPlan(
  plan: string | PlanInput,
  cwd: string,
  test: string | undefined,
  options: FileOptions,
): Promise<BuildRequest> {
  const path = typeof plan === "string" ? resolve(cwd, plan) : undefined;
  // Task Master's files are named with a tag after them.
  if (path) await refuseForeignLinks([path, path.replace(/#[^#/]+$/, "")]);
  const read = path ? await readFile(path) : { plan };
  if ("tasks" in read) return { ...fromTasks(read.tasks, basename(path ?? "")), file: path && realPath(path) };
  const written = parsePlan(test ? { ...Object(read.plan), test } : read.plan, path ?? "The plan");
  const { plan: parsed, notices } = path ? await admitPlan(path, written, options) : { plan: written, notices: [] };
  const digest = digestOf(JSON.stringify(parsed));
  return {
    key: `plan:${path ? realPath(path) : digest}`,
    goal: `Build ${path ? basename(path) : "the plan"}`,
    plan: parsed,
    digest,
    notices,
  };
}

export async function readRequest(
  { goal, spec, plan, ...options }: RunOptions,
  cwd: string,
  test: string | undefined,
): Promise<BuildRequest> {
  if ([goal, spec, plan].filter((given) => given !== undefined).length !== 1) {
    throw new Refusal(
      'Give exactly one of a goal in quotes, --spec FILE and --plan FILE. For example: coppice run "Add CSV export"',
    );
  }
  if (plan !== undefined) return readPlan(plan, cwd, test, options);
  if (spec !== undefined) await refuseForeignLinks([resolve(cwd, spec)]);
  const text = (spec === undefined ? (goal ?? "") : readUserText(resolve(cwd, spec), MAX_GOAL_BYTES)).trim();
  if (!text) throw new Refusal(`${spec ?? "The goal"} is empty. Say what you want built.`);
  if (Buffer.byteLength(text) > MAX_GOAL_BYTES)
    throw new Refusal(`The goal is over ${MAX_GOAL_BYTES / 1000} kB. Commit the details as files, and point to them.`);
  return { key: `goal:${digestOf(text)}`, goal: text, file: spec && realPath(resolve(cwd, spec)) };
}
