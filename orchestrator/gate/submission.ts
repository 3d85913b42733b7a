import { createHash } from "node:crypto";
import type { Saved, Submission } from "../../protocols/evidence.ts";
import { clip, list } from "../../protocols/text.ts";
import { ABSENT, type FileChange, GITLINK } from "../../state/commits.ts";
import type { RunContext } from "../context.ts";
import { isConventionalTest, isLockfile } from "./conventions.ts";
import type { Guards } from "./guards.ts";

const MAX_PATCH_BYTES = 64_000_000;
const MAX_SUMMARY = 2000;
const MARKER = /^(<{7}|>{7})( |$)/m;
/** Tests and docs may show conflict markers, but not with the commit ids that Coppice's merges put there. */
const OWN_MARKER = /^(<{7}|>{7}) [0-9a-f]{40}/m;
const ERRATIC =
  /\b(Math\.random|random(Int|Bytes|UUID)?\s*[.(]|rand(::|\.|\()|Date\.now|new Date\(\)|hrtime|performance\.now|process\.pid|getpid|set(Timeout|Interval)|time\.(time|sleep|Now|Sleep)|datetime\.now|(Instant|SystemTime)::now|thread(ing\.|::)|go func|urandom)|\$RANDOM|\$\(date/;
const INLINE_TEST = /#\[(\w+::)?test\]|\bassert(_eq|_ne)?!|#\[should_panic/;

interface FilePatch {
  header: string;
  added: string;
  removed: string;
}

/** One entry for each `diff --git` section, in git's order. */
function splitPatch(patch: string): FilePatch[] {
  return patch
    .split(/^diff --git /m)
    .slice(1)
    .map((section) => {
      const lines = section.split("\n");
      const body = lines.slice(
        Math.max(
          0,
          lines.findIndex((line) => line.startsWith("@@")),
        ),
      );
      const side = (sign: string): string =>
        body
          .filter((line) => line.startsWith(sign))
          .map((line) => line.slice(1))
          .join("\n");
      return { header: lines[0] ?? "", added: side("+"), removed: side("-") };
    });
}

/** A header is `a/PATH b/PATH`, with both halves quoted if the path is odd. */
const pathOf = ({ header }: FilePatch): string => header.slice(0, (header.length - 1) / 2).replace(/^"?a\/|"$/g, "");

function problemsIn(
  context: RunContext,
  id: string | undefined,
  changes: readonly FileChange[],
  patches: readonly FilePatch[],
): string[] {
  const { secrets, state } = context;
  const frozen = new Set(
    state.features.flatMap(({ spec }) => (spec.tests && spec.id !== id ? Object.keys(spec.tests) : [])),
  );
  const hasMarker = (patch: FilePatch): boolean =>
    (isConventionalTest(pathOf(patch)) || pathOf(patch).endsWith(".md") ? OWN_MARKER : MARKER).test(patch.added);
  const addsSecret = ({ added }: FilePatch): boolean =>
    secrets.find(added).some((secret) => !patches.some(({ removed }) => removed.includes(secret)));
  const pathsWhere = (test: (change: FileChange) => boolean): string[] => changes.filter(test).map(({ path }) => path);
  const found: [string[], string][] = [
    [
      changes.slice(patches.length).map(({ path }) => path),
      `The change is over ${MAX_PATCH_BYTES / 1e6} MB, and could not be read as far as`,
    ],
    [patches.filter(hasMarker).map(pathOf), "Conflict markers are left in"],
    [
      patches.filter(addsSecret).map(pathOf),
      "Read secrets from the environment, and use plainly fake ones in tests. There is a secret in",
    ],
    [
      pathsWhere(({ path, before }) => frozen.has(path) && before.mode !== ABSENT),
      "These are another feature's acceptance tests, and cannot be changed",
    ],
    [
      pathsWhere(
        ({ path, before, after }) =>
          [before.mode, after.mode].includes(GITLINK) || /^\.(gitmodules|lfsconfig)$/.test(path),
      ),
      "Only a person can change submodules or where LFS files come from",
    ],
  ];
  return found.filter(([paths]) => paths.length > 0).map(([paths, problem]) => `${problem}: ${list(paths)}.`);
}

function flagsFor(
  guards: Guards,
  editedTests: readonly string[],
  changes: readonly FileChange[],
  patches: readonly FilePatch[],
): string[] {
  const found: [readonly string[], string][] = [
    [editedTests, "It edits existing tests"],
    [
      patches.filter((patch) => pathOf(patch).endsWith(".rs") && INLINE_TEST.test(patch.removed)).map(pathOf),
      "It edits tests inside source files",
    ],
    [
      changes
        .map(({ path }) => path)
        .filter((path) => path === "coppice.json" || (!guards.isTest(path) && guards.stepsOf(path).length > 0)),
      "It changes how tests are run",
    ],
  ];
  return found.filter(([paths]) => paths.length > 0).map(([paths, flag]) => `${flag}: ${list(paths)}`);
}

async function readPatches(
  { repository }: RunContext,
  { base, commit }: Saved,
  changes: readonly FileChange[],
): Promise<FilePatch[]> {
  const args = ["diff-tree", "-r", "-p", "-U0", "--text", "--no-renames", base, commit];
  return changes.length > 0 ? splitPatch(await repository.git.text(args, { maxBytes: MAX_PATCH_BYTES })) : [];
}

export async function findProblems(
  context: RunContext,
  saved: Saved,
  changes: readonly FileChange[],
): Promise<string[]> {
  return problemsIn(context, undefined, changes, await readPatches(context, saved, changes));
}

/** Reads a worker's change: what the gate needs to know about it, and what rules it out at once. */
export async function inspect(
  context: RunContext,
  id: string,
  saved: Saved,
  changes: readonly FileChange[],
  summary: string,
): Promise<{ submission: Submission; problems: string[] }> {
  const guards = await context.guards();
  const patches = await readPatches(context, saved, changes);
  const editedTests = changes
    .filter(({ path, before }) => before.mode !== ABSENT && guards.isTest(path))
    .map(({ path }) => path);
  const modes = changes.map(({ after }) => after.mode);
  return {
    problems: problemsIn(context, id, changes, patches),
    submission: {
      summary: clip(summary, MAX_SUMMARY),
      files: changes.map(({ path }) => path),
      editedTests,
      digest: createHash("sha256")
        .update(JSON.stringify([patches, modes]))
        .digest("hex")
        .slice(0, 16),
      erratic: patches.some((each) => !isLockfile(pathOf(each)) && ERRATIC.test(each.added)),
      flags: flagsFor(guards, editedTests, changes, patches),
    },
  };
}
