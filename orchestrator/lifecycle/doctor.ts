import { resolve } from "node:path";
import { resolveRef } from "../../host/git/commits.ts";
import { openRepository, type Repository } from "../../host/git/repository.ts";
import type { Confinement } from "../../host/sandbox/policy.ts";
import { Secrets } from "../../host/secrets.ts";
import { usualCommands } from "../../project/ecosystems/index.ts";
import { chooseConfinement } from "../../project/environment/confinement.ts";
import { launcher } from "../../project/environment/outside-programs.ts";
import { untrustedRefusal } from "../../project/settings/consent.ts";
import { projectFile } from "../../project/settings/files.ts";
import { loadSettings } from "../../project/settings/load.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Progress } from "../../protocols/journal/events.ts";
import { parse } from "../../protocols/parse.ts";
import { type Feature, projectSchema } from "../../protocols/plan/plan.ts";
import { resolveSettings } from "../../protocols/settings/settings.ts";
import { count, list } from "../../protocols/text.ts";
import { replayJournal } from "../../state/journal.ts";
import { listRunFolders } from "../../state/runs/folder.ts";
import { planOf } from "../../state/runs/plan-files.ts";
import { connect } from "../agents/models.ts";
import { takeBaseline } from "../gate/steps/baseline.ts";
import { explainBaseline } from "../gate/steps/explain-baseline.ts";
import type { GateWorkspace } from "../gate/workspace.ts";
import { usersCommands } from "../workspaces/users-commands.ts";
import { type BuildRequest, type RunOptions, readFlags, readRequest } from "./request.ts";
import { type TemporaryOptions, withTemporaryWorkspace } from "./temporary-workspace.ts";

export interface Diagnosis {
  name:
    | "git"
    | "settings"
    | "sandbox"
    | "credentials"
    | "commands"
    | "set-up"
    | "build"
    | "lint"
    | "typecheck"
    | "suite";
  result: "ok" | "failed" | "skipped";
  detail: string;
}

export type DoctorEvent = Progress | ({ type: "diagnosis" } & Diagnosis);
export type DoctorOptions = Omit<RunOptions, "onEvent"> & { onEvent?: (event: DoctorEvent) => void };

/** Where the sandbox does not work, no outside agent is started. */
const NOTHING_RUNS: Confinement = { isolates: false, argv: () => ["false"] };

const GUESSED: Diagnosis = {
  name: "commands",
  result: "ok",
  detail: "guessed from the project's files. Name others with --test or --plan",
};

/** The commands to try: the given plan's, the latest run's, or the usual ones. */
async function findPlan(
  { root, commonDir }: Repository,
  options: RunOptions,
  cwd: string,
  test: string | undefined,
  onGuess: () => void,
): Promise<Pick<BuildRequest, "key" | "plan">> {
  if (options.plan) return readRequest({ ...options, goal: undefined, spec: undefined }, cwd, test);
  const [latest] = listRunFolders(commonDir);
  const state = latest && replayJournal(latest).state;
  const earlier = state && planOf(state);
  if (earlier) return { key: state.header.source, plan: { ...earlier, test: test ?? earlier.test, features: [] } };
  const usual = usualCommands(root);
  const suite = test ?? usual.test;
  if (suite && !test) onGuess();
  return {
    key: "",
    plan: suite ? { ...parse(projectSchema, { ...usual, test: suite }, "The plan"), features: [] } : undefined,
  };
}

/** Takes the baseline just as a run would. */
async function tryProject(workspace: GateWorkspace, base: string, features: readonly Feature[]): Promise<Diagnosis[]> {
  const plan = workspace.project;
  const result = await takeBaseline(workspace, base, features);
  const setUp: Diagnosis = { name: "set-up", result: "ok", detail: plan.init || "none is needed" };
  if ("kind" in result) {
    const name = (["build", "lint", "typecheck"] as const).find((step) => step === result.kind) ?? "suite";
    const failed = {
      result: "failed",
      detail: await explainBaseline(workspace.repository, workspace.settings, result),
    } as const;
    return result.kind === "setup" ? [{ name: "set-up", ...failed }] : [setUp, { name, ...failed }];
  }
  const { tests } = result.steps.at(-1) ?? {};
  const counted = tests
    ? `${count(tests.passed, "test")} passed and ${tests.failed} failed (${tests.runners.join(", ")})`
    : "it passes, by exit status alone";
  const excused = result.failing ? `. Excused: ${list(result.failing, 30)}` : "";
  const others = result.steps.flatMap(({ step, command }): Diagnosis[] =>
    step === "build" || step === "lint" || step === "typecheck" ? [{ name: step, result: "ok", detail: command }] : [],
  );
  return [setUp, ...others, { name: "suite", result: "ok", detail: `${plan.test}: ${counted}${excused}` }];
}

/** Tries everything that a run needs, at no cost. */
export async function doctor({ onEvent, ...options }: DoctorOptions = {}): Promise<Diagnosis[]> {
  const { signal = new AbortController().signal, connection = {} } = options;
  const flags = readFlags(options);
  const cwd = resolve(options.cwd ?? ".");
  const found: Diagnosis[] = [];
  const tell = (event: DoctorEvent): void => void (async () => onEvent?.(event))().catch(() => {});
  function note(...diagnoses: Diagnosis[]): void {
    found.push(...diagnoses);
    for (const diagnosis of diagnoses) tell({ type: "diagnosis", ...diagnosis });
  }
  async function attempt<T>(
    name: Diagnosis["name"],
    detail: string | undefined,
    work: () => Promise<T>,
  ): Promise<T | undefined> {
    try {
      const value = await work();
      if (detail) note({ name, result: "ok", detail });
      return value;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      note({ name, result: "failed", detail: error.message });
      return undefined;
    }
  }

  const repository = await attempt("git", "a recent git, in a repository", () => openRepository(cwd));
  try {
    const file = projectFile(repository?.root ?? cwd);
    const loaded = await attempt("settings", undefined, () =>
      loadSettings(file, flags, { ...options, ignoreUntrusted: true }),
    );
    const settings = loaded?.settings ?? resolveSettings(flags);
    if (loaded?.untrusted.length && !options.ignoreUntrusted)
      note({ name: "settings", result: "failed", detail: untrustedRefusal(file, loaded.untrusted).message });
    else if (loaded) note({ name: "settings", result: "ok", detail: loaded.notices[0] ?? "valid" });
    const confinement = await attempt("sandbox", settings.sandbox ? "works" : "turned off", () =>
      chooseConfinement(settings),
    );
    const launch = launcher(repository?.root ?? cwd, settings, confinement ?? NOTHING_RUNS);
    const models = {
      settings,
      connection,
      launch,
      secrets: new Secrets(process.env),
      record: () => {},
      admit: () => {},
    };
    await attempt("credentials", "each provider is reachable, and did not turn them down", () =>
      connect(models, signal),
    );
    if (!repository || !confinement) return found;
    await attempt("suite", undefined, async () => {
      const { key, plan } = await findPlan(repository, options, cwd, settings.test, () => note(GUESSED));
      const base = await resolveRef(repository, "HEAD");
      const skipped: Diagnosis = {
        name: "suite",
        result: "skipped",
        detail: base ? "Name it with --test or --plan." : "There is no commit yet.",
      };
      if (!plan || !base) return note(skipped);
      const temporary: TemporaryOptions = {
        repository,
        settings,
        confinement,
        base,
        signal,
        project: plan,
        usersCommands: await usersCommands(key, plan, flags, settings),
        onProgress: tell,
      };
      note(...(await withTemporaryWorkspace(temporary, (workspace) => tryProject(workspace, base, plan.features))));
    });
    return found;
  } finally {
    await repository?.git.close();
  }
}
