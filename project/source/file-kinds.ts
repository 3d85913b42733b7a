import { basename } from "node:path";
import picomatch from "picomatch";
import type { Ecosystem } from "../ecosystems/ecosystem.ts";
import { ECOSYSTEMS } from "../ecosystems/index.ts";
import { RUNNERS } from "../test-runners/index.ts";

// What a file is for, going by its name.

export type Matcher = (path: string) => boolean;

export function matcher(globs: readonly string[]): Matcher {
  const plain = globs.map((glob) => glob.replace(/^\.\//, "").replace(/\/$/, "")).filter(Boolean);
  // A folder stands for all that is in it.
  const matches = picomatch(
    plain.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true },
  );
  return (path) => plain.includes(path) || matches(path);
}

/** Compiled on first use, since most commands need none of these. */
function listedAs(kind: "tests" | "testSupport" | "settings" | "lintSettings" | "manifests"): Matcher {
  const sources: Partial<Ecosystem>[] = [...ECOSYSTEMS, ...RUNNERS];
  let matches: Matcher | undefined;
  return (path) => {
    matches ??= picomatch(
      sources.flatMap((source) => source[kind] ?? []).map((glob) => `**/${glob}`),
      { dot: true },
    );
    return matches(path);
  };
}

export const isTestSupport = listedAs("testSupport");
export const isSettings = listedAs("settings");
export const isLintSettings = listedAs("lintSettings");
const isListedTest = listedAs("tests");
const isManifest = listedAs("manifests");

const LOCKFILES = new Map(ECOSYSTEMS.flatMap(({ lockfiles = {} }) => Object.entries(lockfiles)));

export const lockfileOf = (path: string): ReturnType<typeof LOCKFILES.get> => LOCKFILES.get(basename(path));

export const isLockfile = (path: string): boolean => LOCKFILES.has(basename(path));

export const isDependencyFile = (path: string): boolean => isLockfile(path) || isManifest(path);

export const isInSource = (path: string): boolean => /(^|\/)(src|lib|app|pkg|cmd|internal|source)\//.test(path);

export const isCode = (path: string): boolean =>
  /\.([cm]?[jt]sx?|vue|svelte|py|rb|go|rs|c|cc|cpp|cxx|h|hpp|java|kt|scala|cs|swift|php|p[lm]|lua|exs?)$/.test(path);

/** A file whose name says that it holds test cases. */
export function isTestCase(path: string): boolean {
  const isNamedSo = /([._-](test|spec)s?\.\w+|^test[_-].+\.\w+|^tests?\.\w+)$/.test(basename(path));
  // Among source files, ab-test.js and api-spec.ts are most likely code.
  const isLookalike = isInSource(path) && /-(test|spec)s?\.\w+$/.test(path);
  return isListedTest(path) || (isNamedSo && !isLookalike && (isCode(path) || /\.(ba)?sh$/.test(path)));
}

export const isSnapshot = (path: string): boolean => /snapshots(__)?\/|\.(snap|snapshot|golden|ambr)$/.test(path);

/** Test cases, and the helpers, fixtures and snapshots that go with them. */
export const isConventionalTest = (path: string): boolean =>
  isTestCase(path) ||
  isTestSupport(path) ||
  /^x?t\/|(^|\/)(tests?([_-]?(data|utils?|helpers?|support|fixtures))?|e2e|__(tests|mocks|fixtures)__)\//.test(path) ||
  (isSnapshot(path) && !(isCode(path) && isInSource(path))) ||
  // Specifications in prose are no tests.
  (/(^|\/)(specs?\/(?!.*\.(md|rst|adoc)$)|fixtures\/)/.test(path) &&
    !isInSource(path.replace(/(specs?|fixtures)\/.*/, "")));

/** The name up to its first dot: `area` for `test/area.test.js`. */
export const stemOf = (path: string): string => basename(path).replace(/(?<=.)\..*/, "");

/** Runners name a snapshot after its test's file, and keep it nearby. Go's golden files are only nearby. */
export function isSnapshotOf(test: string, path: string): boolean {
  const folder = test.slice(0, -basename(test).length);
  if (!isSnapshot(path)) return false;
  if (test.endsWith("_test.go")) return path.startsWith(`${folder}testdata/`);
  const isNearby = path.startsWith(folder) || path.includes(`/${test}`);
  return isNearby && path.split(/\/|__/).some((part) => stemOf(part) === stemOf(test));
}

/** A weaker sign than the conventions, for a script or a file that a test command names. */
export const soundsLikeTest = (path: string): boolean =>
  /(^|[^a-z])((run|smoke|unit)?tests?|specs?|checks?|verify)([^a-z]|$)/i.test(
    path.replace(/(?<=[a-z])(?=[A-Z])/g, "-"),
  ) &&
  !isInSource(path) &&
  !path.startsWith("bin/");

/** The text of a test file like this one that builds and then fails. */
export const failingTestLike = (path: string): string | undefined =>
  ECOSYSTEMS.flatMap(({ failingTest = {} }) => Object.entries(failingTest)).find(([ending]) =>
    picomatch.isMatch(basename(path), `*.${ending}`),
  )?.[1];
