import type { Project } from "../../protocols/plan.ts";
import { listTree, readBlob } from "../../state/commits.ts";
import type { Repository } from "../../state/repository.ts";
import {
  isConventionalTest,
  isDependencyFile,
  isLintConfig,
  isRunnerConfig,
  isTypecheckConfig,
  matcher,
} from "./conventions.ts";
import { type Reach, reachOf, type Tree } from "./reach.ts";

export const JUDGING_STEPS = ["lint", "typecheck", "suite"] as const;
export type JudgingStep = (typeof JUDGING_STEPS)[number];

export const commandOf = (project: Project, step: JudgingStep): string | undefined =>
  step === "suite" ? project.test : project[step];

/** Which files judge the work, and which decide what set-up installs. Read from the commit that the run began on. */
export interface Guards {
  /** Every path in that commit. */
  paths: ReadonlySet<string>;
  isTest(path: string): boolean;
  /** The steps whose verdict depends on the whole of this file. */
  stepsOf(path: string): JudgingStep[];
  /** The scripts of this `package.json` that a step runs. */
  scriptsOf(path: string, step: JudgingStep): ReadonlySet<string>;
  affectsSetUp(path: string): boolean;
  /** Whether the build command runs this file. */
  drivesBuild(path: string): boolean;
}

export async function readGuards(repository: Repository, origin: string, project: Project): Promise<Guards> {
  const paths = new Set((await listTree(repository, origin)).map(({ path }) => path));
  const texts = new Map<string, string>();
  const tree: Tree = {
    paths,
    async read(path: string): Promise<string> {
      if (!texts.has(path)) texts.set(path, (await readBlob(repository, `${origin}:${path}`, 1_000_000)) ?? "");
      return texts.get(path) ?? "";
    },
  };
  const reaches = {} as Record<JudgingStep, Reach>;
  for (const step of JUDGING_STEPS) reaches[step] = await reachOf(commandOf(project, step) ?? "", tree);
  const setUp = await reachOf(project.init, tree);
  const build = await reachOf(project.build ?? "", tree);
  const isNamedTest = matcher(project.testFiles ?? []);
  const isTest = (path: string): boolean => isConventionalTest(path) || isNamedTest(path);
  const isConfig = {
    lint: isLintConfig,
    typecheck: isTypecheckConfig,
    suite: (path: string) => isTest(path) || isRunnerConfig(path),
  };
  return {
    paths,
    isTest,
    stepsOf: (path) =>
      JUDGING_STEPS.filter(
        (step) => commandOf(project, step) && (isConfig[step](path) || reaches[step].files.has(path)),
      ),
    scriptsOf: (path, step) => reaches[step].scripts.get(path) ?? new Set(),
    affectsSetUp: (path) => isDependencyFile(path) || setUp.files.has(path),
    drivesBuild: (path) => build.files.has(path),
  };
}
