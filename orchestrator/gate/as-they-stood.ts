import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import {
  ABSENT,
  changesBetween,
  commitTree,
  type FileChange,
  readBlob,
  type TreeEntry,
  treeWith,
  writeBlob,
} from "../../state/commits.ts";
import type { Repository } from "../../state/repository.ts";
import type { Permit } from "../../state/run-state.ts";
import { isDependencyFile, isRunnerConfig, isTestCase, matcher } from "./conventions.ts";
import { type Guards, JUDGING_STEPS, type JudgingStep } from "./guards.ts";
import { parseManifest } from "./reach.ts";

const MANIFEST_KEYS: Record<JudgingStep, string[]> = {
  suite: ["jest", "mocha", "ava", "tap", "vitest", "config"],
  lint: ["eslintConfig", "eslintIgnore"],
  typecheck: [],
};
const SECTIONS: Record<JudgingStep, RegExp> = {
  suite: /^\[+\s*(tool[.:])?(pytest|tox)\b/,
  lint: /^\[+\s*(tool\.)?(ruff|flake8|pylint)\b/,
  typecheck: /^\[+\s*(tool\.)?(mypy|pyright)\b/,
};

export interface Stood {
  /** The candidate with the user's tests, runner settings and scripts in place of its own. */
  commit: string;
  steps: JudgingStep[];
  /** The files that had to be put back. */
  files: string[];
  /** New test files, which sit this run out: they may lean on what was put back, or hide a failure. */
  setAside: string[];
  /** Files of test cases that are gone, and not just moved. */
  removed: string[];
}

interface PutBack {
  entry: TreeEntry;
  steps: JudgingStep[];
}

/** Manifests mix dependencies with runner settings, so only the settings go back. */
function restoreManifest(path: string, old: string, text: string, step: JudgingStep, guards: Guards): string {
  if (basename(path) !== "package.json") {
    const sections = (source: string, wanted: boolean): string =>
      source
        .split(/^(?=[ \t]*\[+[\w.:" -]+\]+\s*$)/m)
        .filter((part) => SECTIONS[step].test(part.trimStart()) === wanted)
        .map((part) => `${part.trimEnd()}\n`)
        .join("");
    return sections(old, true) === sections(text, true) ? text : sections(text, false) + sections(old, true);
  }
  const [before, now] = [parseManifest(old), parseManifest(text)];
  const pick = (from: unknown, keys: Iterable<string>): object =>
    Object.fromEntries([...keys].map((key) => [key, Object(from)[key]]));
  const settingsOf = (manifest: typeof now): [object, object] => [
    pick(manifest, MANIFEST_KEYS[step]),
    pick(manifest.scripts, guards.scriptsOf(path, step)),
  ];
  if (isDeepStrictEqual(settingsOf(before), settingsOf(now))) return text;
  const [keys, scripts] = settingsOf(before);
  // The suite may check formatting.
  const indent = text.match(/^[ \t]+/m)?.[0];
  return (
    JSON.stringify({ ...now, ...keys, scripts: { ...now.scripts, ...scripts } }, null, indent) +
    text.slice(text.trimEnd().length)
  );
}

async function putBack(
  repository: Repository,
  guards: Guards,
  { path, before, after }: FileChange,
): Promise<PutBack | undefined> {
  const steps = guards.stepsOf(path);
  const isManifest = /^(package\.json|pyproject\.toml|setup\.cfg)$/.test(basename(path));
  if (!isManifest || guards.isTest(path)) {
    const isOnlyDependencies = isDependencyFile(path) && !isRunnerConfig(path) && !guards.isTest(path);
    return steps.length > 0 && !isOnlyDependencies ? { entry: before, steps } : undefined;
  }
  const [old = "", now = ""] = await Promise.all([before, after].map(({ blob }) => readBlob(repository, blob)));
  let text = now;
  const changed = JUDGING_STEPS.filter((step) => {
    const previous = text;
    text = restoreManifest(path, old, text, step, guards);
    return text !== previous;
  });
  return changed.length > 0 ? { entry: await writeBlob(repository, path, text), steps: changed } : undefined;
}

/** How the guarded files of `commit` differ from `origin`, or from the last version that a permit allowed. */
async function unpermittedChanges(
  repository: Repository,
  origin: string,
  commit: string,
  permits: readonly Permit[],
): Promise<FileChange[]> {
  const changes = new Map((await changesBetween(repository, origin, commit)).map((change) => [change.path, change]));
  for (const permit of permits) {
    const paths = new Set([...permit.edited.filter(matcher(permit.globs)), ...permit.approved]);
    if (paths.size === 0) continue;
    for (const path of paths) changes.delete(path);
    for (const since of await changesBetween(repository, permit.commit, commit))
      if (paths.has(since.path)) changes.set(since.path, since);
  }
  return [...changes.values()];
}

/**
 * Compares with the start of the run, not with the last commit: otherwise one feature could weaken a test
 * while it still passes, and the next could break what it tested.
 * Undefined when there is nothing to put back, unless new tests are `intrusive`.
 */
export async function asTheyStood(
  repository: Repository,
  guards: Guards,
  origin: string,
  commit: string,
  permits: readonly Permit[],
  intrusive: boolean,
): Promise<Stood | undefined> {
  const changes = await unpermittedChanges(repository, origin, commit, permits);
  const isNewTest = ({ path }: FileChange): boolean =>
    !guards.paths.has(path) && guards.isTest(path) && !isRunnerConfig(path);
  const restored: (PutBack & FileChange)[] = [];
  for (const change of changes.filter((each) => !isNewTest(each))) {
    const result = await putBack(repository, guards, change);
    if (result) restored.push({ ...change, ...result });
  }
  const added = changes.filter((change) => isNewTest(change) && change.after.mode !== ABSENT);
  // A Rust module cannot be taken out from under the `mod` line that names it.
  const setAside = added.filter(({ path }) => !/(^|\/)src\/.*\.rs$/.test(path));
  const isSuspect = intrusive && setAside.length > 0;
  if (restored.length === 0 && !isSuspect) return undefined;
  const isMoved = ({ path, before }: FileChange): boolean =>
    added.some(
      ({ after }) => isTestCase(after.path) && (after.blob === before.blob || basename(after.path) === basename(path)),
    );
  const tree = await treeWith(repository, commit, [
    ...setAside.map(({ after }) => ({ ...after, mode: ABSENT })),
    ...restored.map(({ entry }) => entry),
  ]);
  return {
    commit: await commitTree(repository, tree, commit, "The tests as they stood"),
    steps: JUDGING_STEPS.filter(
      (step) => (isSuspect && step === "suite") || restored.some(({ steps }) => steps.includes(step)),
    ),
    files: restored.map(({ path }) => path),
    setAside: setAside.map(({ path }) => path),
    removed: restored
      .filter((change) => change.after.mode === ABSENT && isTestCase(change.path) && !isMoved(change))
      .map(({ path }) => path),
  };
}
