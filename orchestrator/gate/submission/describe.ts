import { digestOf } from "../../../host/digest.ts";
import { ABSENT, type FileChange, GITLINK } from "../../../host/git/commits.ts";
import { isConventionalTest, isLockfile } from "../../../project/source/file-kinds.ts";
import { mayHoldInlineTests } from "../../../project/source/inline-tests.ts";
import type { Submission } from "../../../protocols/journal/evidence.ts";
import type { Feature } from "../../../protocols/plan/plan.ts";
import { clip, list } from "../../../protocols/text.ts";
import type { Guards } from "../guards.ts";
import { type FilePatch, MAX_PATCH_BYTES } from "./patches.ts";

const MAX_SUMMARY = 2000;
const MARKER = /^(<{7}|>{7})( |$)/m;
/** Tests and docs may show conflict markers, but not with the commit ids that Coppice's merges put there. */
const OWN_MARKER = /^(<{7}|>{7}) [0-9a-f]{40}/m;
const ERRATIC =
  /[rR]andom|\b(rand(::|\.|\()|uuid|Date\.now|new Date(\(\)|(?![(\w]))|hrtime|performance\.now|process\.pid|getpid|set(Timeout|Interval)|time\.(time|sleep|Now|Sleep)|datetime\.now|(Instant|SystemTime)::now|thread(ing\.|::)|go func)|\$RANDOM|\$\(date/;
/** A false alarm costs one more run of the suite, so this errs on that side. */
const INTRUSIVE = new RegExp(
  [
    /(?<!\b(this|self|exports|module))(\.\w+|[\w)]\[[^\]\n]{0,200}\])\s*(\|\||\?\?)?=(?![=>])/,
    /\b(Object\.(assign|define|setPrototypeOf)|Reflect\.|require\.cache|sys\.(modules|path)|setattr|delete |eval\b|global)/,
    /\b(mock|spyOn|stub|patch|monkeypatch|register\w*|TestMain|func init|trap)\b/i,
    /\b(_?exit|atexit|process\.(on|once|kill|abort|reallyExit)|only)\b/i,
    /\b((write|append|copy)_?(File|text|bytes)|(unlink|rename|rm|cp|symlink|truncate)(Sync)?\b|shutil|open\(.{0,200}["'][wa])/i,
    /\b(child_process|subprocess|os\.system|os\/exec|sed -i)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
const INLINE_TEST = /#\[(\w+::)?test\]|\bassert(_eq|_ne)?!|#\[should_panic/;

const pathOf = ({ path }: { path: string }): string => path;

/** A commit's difference from its base. */
export interface Diff {
  changes: readonly FileChange[];
  patches: readonly FilePatch[];
}

/** What rules a change out at once. `others` are the plan's other features. */
export function problemsIn({ changes, patches }: Diff, others: readonly Feature[]): string[] {
  const frozen = new Set(others.flatMap(({ tests = {} }) => Object.keys(tests)));
  const hasMarker = (patch: FilePatch): boolean =>
    (isConventionalTest(patch.path) || patch.path.endsWith(".md") ? OWN_MARKER : MARKER).test(patch.added);
  const pathsWhere = (test: (change: FileChange) => boolean): string[] => changes.filter(test).map(pathOf);
  const found: [string[], string][] = [
    [
      changes.slice(patches.length).map(pathOf),
      `The change is over ${MAX_PATCH_BYTES / 1e6} MB, and could not be read as far as`,
    ],
    [patches.filter(hasMarker).map(pathOf), "Conflict markers are left in"],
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
  leftOut: readonly string[],
): string[] {
  const paths = changes.map(pathOf);
  const found: [readonly string[], string][] = [
    [editedTests, "It edits existing tests"],
    [paths.filter((path) => path === "coppice.json" || guards.isHarness(path)), "It changes how tests are run"],
    [paths.filter(guards.drivesOtherSteps), "It changes how the project is built or linted"],
    [leftOut, "Git ignores these new files, so they are not in the commit"],
  ];
  return found.filter(([paths]) => paths.length > 0).map(([paths, flag]) => `${flag}: ${list(paths)}`);
}

/** What the gate needs to know about a worker's change. */
export function describeSubmission(
  guards: Guards,
  { changes, patches }: Diff,
  summary: string,
  leftOut: readonly string[],
): Submission {
  const editedTests = changes
    .filter(({ path, before }, i) =>
      guards.isTest(path)
        ? before.mode !== ABSENT
        : mayHoldInlineTests(path) && INLINE_TEST.test(patches[i]?.removed ?? ""),
    )
    .map(pathOf);
  return {
    summary: clip(summary, MAX_SUMMARY),
    files: changes.map(pathOf),
    editedTests,
    digest: digestOf(JSON.stringify(changes)).slice(0, 16),
    erratic: patches.some((each) => !isLockfile(each.path) && ERRATIC.test(each.added)),
    intrusive: patches.some(({ path, added }) => guards.isTest(path) && INTRUSIVE.test(added)),
    flags: flagsFor(guards, editedTests, changes, leftOut),
  };
}
