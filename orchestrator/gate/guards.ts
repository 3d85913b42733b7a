import { basename, dirname } from "node:path";
import { listTree, readBlob } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import {
  isCode,
  isConventionalTest,
  isDependencyFile,
  isInSource,
  isLintSettings,
  isSettings,
  isTestCase,
  type Matcher,
  matcher,
  soundsLikeTest,
} from "../../project/source/file-kinds.ts";
import { parseManifest } from "../../project/source/manifests.ts";
import type { Project } from "../../protocols/plan/plan.ts";

const INSTALL_SCRIPTS = "preinstall install postinstall prepare";

/** Which files judge the work, and which decide what set-up installs. Read from the commit that the run began on. */
export interface Guards {
  /** Every path in that commit. */
  paths: ReadonlySet<string>;
  /** Test cases, and their helpers, fixtures and snapshots. */
  isTest: Matcher;
  /** Settings and scripts that decide how tests are built and run. */
  isHarness: Matcher;
  /** The names of the package scripts that the suite runs, with their hooks. */
  scripts: ReadonlySet<string>;
  affectsSetUp: Matcher;
  /** The plan's build, lint or typecheck command names it, or it holds their settings. */
  drivesOtherSteps: Matcher;
}

export const wordsOf = (command: string): string[] =>
  command.split(/[\s;&|()<>=,"'`]+/).flatMap((word) => word.replace(/^\.\/|::.*/g, "") || []);

/** The words of a command, and of the root package's scripts that it names. */
function namedBy(command: string, scripts: Record<string, unknown>): Set<string> {
  const words = new Set(wordsOf(command));
  for (const word of words) {
    const isMeant = (name: string): boolean =>
      name === word || (word.endsWith("*") && name.startsWith(word.replace(/\*+$/, "")));
    for (const name of Object.keys(scripts).filter(isMeant)) {
      const texts = [name, scripts[name], scripts[`pre${name}`], scripts[`post${name}`]];
      for (const next of wordsOf(texts.join(" "))) words.add(next);
    }
  }
  return words;
}

export async function readGuards(repository: Repository, origin: string, project: Project): Promise<Guards> {
  const paths = new Set((await listTree(repository, origin)).map(({ path }) => path));
  const manifest = paths.has("package.json") ? await readBlob(repository, `${origin}:package.json`) : undefined;
  const scripts = Object(parseManifest(manifest).scripts);
  const suite = namedBy(project.test, scripts);
  const setUp = namedBy(project.init && `${project.init} ${INSTALL_SCRIPTS}`, scripts);
  const others = new Set(wordsOf([project.build, project.lint, project.typecheck].join(" ")));

  const isDeclared = matcher(project.testFiles ?? []);
  const testFolders = new Set([...paths].filter(isTestCase).map(dirname));
  const isTest: Matcher = (path) => {
    const [, beside] = path.match(/^(.*)\/fixtures\//) ?? [];
    // A package of tests has a manifest and settings like any other.
    const isOwnPackage = (isSettings(path) || isDependencyFile(path)) && !/fixtures|testdata/.test(path);
    return isDeclared(path) || (!isOwnPackage && (isConventionalTest(path) || testFolders.has(beside ?? "")));
  };
  const isInNamedFolder = matcher(
    wordsOf(project.test).filter((word) => soundsLikeTest(word) || /^[^*]+\/\*/.test(word)),
  );
  // Code that the suite's command names may be the program under test.
  const isRunner: Matcher = (path) => soundsLikeTest(path) || /(^|\/)(scripts?\/|tools?\/|ci\/|run(ner)?\.)/.test(path);
  const isScript: Matcher = (path) =>
    suite.has(path)
      ? !isCode(path) || isRunner(path)
      : isInNamedFolder(path) || (/\.(ba)?sh$/.test(path) && soundsLikeTest(path));
  const usesMake = (words: ReadonlySet<string>, path: string): boolean => words.has("make") && /makefile$/i.test(path);
  return {
    paths,
    isTest,
    isHarness: (path) =>
      !isTest(path) &&
      (isSettings(path) ||
        (paths.has(path) && !isInSource(path) && !isDependencyFile(path) && !isLintSettings(path) && isScript(path))),
    scripts: new Set(["test", ...suite].flatMap((name) => [name, `pre${name}`, `post${name}`])),
    affectsSetUp: (path) => isDependencyFile(path) || setUp.has(path) || usesMake(setUp, basename(path)),
    drivesOtherSteps: (path) => isLintSettings(path) || (others.has(path) && !isInSource(path)),
  };
}

/** Adds the files that a runner has named. Those of doc-tests are source files, so the name must fit too. */
export function withNamedTests(guards: Guards, named: ReadonlySet<string>): Guards {
  const isNamed: Matcher = (path) =>
    named.has(path) && (guards.isHarness(path) || /(?<![a-z])(test|spec)s?(?![a-z])/i.test(path));
  return {
    ...guards,
    isTest: (path) => guards.isTest(path) || isNamed(path),
    isHarness: (path) => guards.isHarness(path) && !isNamed(path),
  };
}
