import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { Refusal } from "../protocols/errors.ts";
import { type Plan, parsePlan } from "../protocols/plan.ts";
import { resolveSettings, type Settings } from "../protocols/settings.ts";
import { bothEnds, count, paragraphs } from "../protocols/text.ts";
import { resolveRef } from "../state/commits.ts";
import { createJournal, Journal, replayJournal } from "../state/journal.ts";
import { planOf } from "../state/plan-files.ts";
import { openRepository, type Repository } from "../state/repository.ts";
import { listRunFolders, RunFolder } from "../state/run-folder.ts";
import { removeWorktrees, workFolder } from "../state/worktrees/registry.ts";
import type { Confinement } from "../workers/sandbox/policy.ts";
import { launcher } from "../workers/sandbox/programs.ts";
import { chooseConfinement, Sandboxes } from "../workers/sandbox/sandboxes.ts";
import { Secrets } from "../workers/secrets.ts";
import { connect } from "./connect.ts";
import { takeBaseline } from "./gate/baseline.ts";
import { Rig } from "./gate/rig.ts";
import { type RunOptions, readFlags, readSettingsFile, readSource } from "./request.ts";
import { surveyRepository } from "./survey.ts";
import { wire } from "./wiring.ts";

export interface Diagnosis {
  name: "git" | "settings" | "sandbox" | "credentials" | "set-up" | "suite";
  result: "ok" | "failed" | "skipped";
  detail: string;
}

/** Where the sandbox does not work, no outside agent is started. */
const NOTHING_RUNS: Confinement = { isolates: false, argv: () => ["false"] };

/** The usual set-up and suite of a project that has this file. */
const USUAL = [
  ["pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"],
  ["yarn.lock", "yarn install", "yarn test"],
  ["package-lock.json", "npm ci", "npm test"],
  ["package.json", "npm install", "npm test"],
  ["Cargo.toml", "cargo fetch", "cargo test"],
  ["go.mod", "go mod download", "go test ./..."],
  ["uv.lock", "uv sync", "uv run --offline pytest"],
] as const;

/** The commands to try: the given plan's, the latest run's, or the usual ones. */
async function findPlan(
  { root, commonDir }: Repository,
  options: RunOptions,
  cwd: string,
  test: string | undefined,
): Promise<Plan | undefined> {
  if (options.plan) return (await readSource({ plan: options.plan }, cwd, test)).plan;
  const [latest] = listRunFolders(commonDir);
  const earlier = latest && planOf(replayJournal(latest).state);
  if (earlier) return { ...earlier, test: test ?? earlier.test };
  const [, init, usual] = USUAL.find(([file]) => existsSync(join(root, file))) ?? [];
  const suite = test ?? usual;
  return suite
    ? parsePlan({ init, test: suite, features: [{ id: "suite", title: "The suite", check: suite }] }, "The plan")
    : undefined;
}

/** Takes the baseline just as a run would, in a run that is thrown away. */
async function tryProject(
  repository: Repository,
  settings: Settings,
  confinement: Confinement,
  plan: Plan,
  base: string,
  signal: AbortSignal,
): Promise<Diagnosis[]> {
  const survey = await surveyRepository(repository, base, settings);
  const folder = new RunFolder(mkdtempSync(join(tmpdir(), "coppice-doctor-")));
  const worktrees = join(workFolder(repository), basename(folder.path));
  createJournal(folder, { id: folder.id, goal: "", source: "", branch: "", base, unborn: false, worktrees }, [
    { type: "amended", plan },
  ]);
  const journal = new Journal(folder);
  const sandboxes = new Sandboxes(repository, settings, survey.secrets, confinement);
  try {
    const { context } = wire({
      repository,
      folder,
      journal,
      settings,
      survey,
      sandboxes,
      connection: {},
      onEvent: () => {},
    });
    const result = await Rig.use(context, { id: 0, abort: signal, recall: signal, defer: () => {} }, (rig) =>
      takeBaseline(rig, base),
    );
    const setUp: Diagnosis = { name: "set-up", result: "ok", detail: plan.init || "none is needed" };
    if ("kind" in result) {
      const failed = { result: "failed", detail: paragraphs(result.summary, result.output) } as const;
      return result.kind === "setup" ? [{ name: "set-up", ...failed }] : [setUp, { name: "suite", ...failed }];
    }
    const { tests, log } = result.steps.at(-1) ?? {};
    const counted = tests
      ? `${count(tests.passed, "test")} passed and ${tests.failed} failed (${tests.runners.join(", ")})`
      : "it passes, by exit status alone";
    // A run would go ahead, but when nothing passes the cause is mostly a missing service or file.
    const isBroken = log && tests?.passed === 0 && tests.failed > 0;
    const detail = paragraphs(
      `${plan.test}: ${counted}`,
      isBroken && bothEnds(readFileSync(folder.file(log), "utf8"), 3000),
    );
    return [setUp, { name: "suite", result: isBroken ? "failed" : "ok", detail }];
  } finally {
    journal.close();
    await sandboxes.close();
    await removeWorktrees(repository, worktrees);
    rmSync(folder.path, { recursive: true });
  }
}

/** Tries everything that a run needs, at no cost. */
export async function doctor(options: RunOptions = {}): Promise<Diagnosis[]> {
  const { signal = new AbortController().signal, connection = {} } = options;
  const flags = readFlags(options);
  const cwd = resolve(options.cwd ?? ".");
  const found: Diagnosis[] = [];
  async function attempt<T>(
    name: Diagnosis["name"],
    detail: string | undefined,
    work: () => Promise<T>,
  ): Promise<T | undefined> {
    try {
      const value = await work();
      if (detail) found.push({ name, result: "ok", detail });
      return value;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      found.push({ name, result: "failed", detail: error.message });
      return undefined;
    }
  }

  const repository = await attempt("git", "a recent git, in a repository", () => openRepository(cwd));
  try {
    const file = repository && (await attempt("settings", "valid", async () => readSettingsFile(repository.root)));
    const settings = resolveSettings(file ?? {}, flags);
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
      const [plan, base] = [
        await findPlan(repository, options, cwd, settings.test),
        await resolveRef(repository, "HEAD"),
      ];
      const skipped: Diagnosis = {
        name: "suite",
        result: "skipped",
        detail: base ? "Name it with --test or --plan." : "There is no commit yet.",
      };
      found.push(
        ...(plan && base ? await tryProject(repository, settings, confinement, plan, base, signal) : [skipped]),
      );
    });
    return found;
  } finally {
    await repository?.git.close();
  }
}
