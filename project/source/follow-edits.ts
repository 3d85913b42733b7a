import { diffArrays } from "diff";
import { stemOf } from "./file-kinds.ts";
import { type Token, tokensOf, wordsIn } from "./tokens.ts";

// A test may follow the code that it tests to another place or name. These functions give an old file
// some edits of a new one and no others, so that what it expects is still the user's.

/** Past this many edits a file was rewritten, not adjusted. */
const MAX_EDITS = 4000;
/** After a keyword; before the body of a method; or assigned at the start of a line, as an export, or after a type. */
const DECLARATION =
  /\b(?:function\*?|def|func(?: \([^)\n]*\))?|fn|class|struct|enum|trait|interface|type|record|const|let|var|sub|mod|define) +([\w$]+)|(?<![\w$.])([\w$]+) ?\([^()]{0,500}\)[^;(){}=]{0,100}\{|(?:^[ \t]*|exports\.|prototype\.|\w )([\w$]+)(?:: [\w.[\]]+)? ?=(?![=>])/gm;

/** Gives `old` each edit that `decide` makes something of. It returns the tokens that stand in place of `from`. */
function takeEdits(old: Token[], now: Token[], decide: (from: Token[], to: Token[]) => Token[]): string {
  const parts = diffArrays(old, now, { comparator: (a, b) => a.text === b.text, maxEditLength: MAX_EDITS });
  const tokens = (parts ?? []).flatMap(({ value, added, removed }, i, all) => {
    if (removed) return decide(value, all[i + 1]?.added ? (all[i + 1]?.value ?? []) : []);
    if (added) return all[i - 1]?.removed ? [] : decide([], value);
    return value;
  });
  return (parts ? tokens : old).map(({ text }) => text).join("");
}

/** Pairs the tokens of one kind in an edit, in order, and takes the new one of each pair that fits. */
function swap(from: Token[], to: Token[], kind: Token["kind"], fits: (a: string, b: string) => boolean): Token[] {
  const others = to.filter((token) => token.kind === kind);
  return from.map((token) => {
    const other = token.kind === kind ? others.shift() : undefined;
    return other && fits(token.text, other.text) ? other : token;
  });
}

/** Takes what is only inserted. */
export const followInsertions = (old: string, now: string): string =>
  takeEdits(tokensOf(old), tokensOf(now), (from, to) => (from.length > 0 ? from : to));

/** Takes the imports, paths and qualifiers that speak of `changed` files. */
export function followMoves(old: string, now: string, changed: readonly string[]): string {
  const names = new Set(changed.flatMap((path) => [stemOf(path), ...path.split("/").slice(0, -1)]).flatMap(wordsIn));
  const isOfChange = ({ kind, text }: Token): boolean =>
    kind === "import" &&
    (/["']\.|^from \.|^use (super|crate)/.test(text) || wordsIn(text).some((word) => names.has(word)));
  const isPath = (text: string): boolean => /^\S*[./]\S*$/.test(text) && wordsIn(text).some((word) => names.has(word));
  const isQualifier = ({ text }: Token): boolean => text === "." || text === ":" || names.has(text);
  return takeEdits(tokensOf(old), tokensOf(now), (from, to) => {
    if ([...from, ...to].every(isQualifier)) return to;
    const kept = swap(from, to, "string", (a, b) => isPath(a) && isPath(b)).filter((token) => !isOfChange(token));
    // Each import keeps its line, and its indent.
    const imports = new Set(to.flatMap((token, i) => (isOfChange(token) ? to.slice(Math.max(0, i - 1), i + 2) : [])));
    return [...[...imports].filter((token) => isOfChange(token) || token.text.trim() === ""), ...kept];
  });
}

/** Takes each name that `isRename` accepts in place of another, in code and in imports. */
export function followRenames(old: string, now: string, isRename: (from: string, to: string) => boolean): string {
  const opened = (text: string): Token[] =>
    tokensOf(text).flatMap((token): Token[] =>
      token.kind === "import"
        ? token.text.split(/\b/).map((part) => ({ kind: /^\w/.test(part) ? "word" : "other", text: part }))
        : [token],
    );
  return takeEdits(opened(old), opened(now), (from, to) => swap(from, to, "word", isRename));
}

function declaredIn(text: string): Set<string> {
  const code = tokensOf(text).map(({ kind, text }) => (kind === "word" || kind === "other" ? text : " "));
  return new Set(Array.from(code.join("").matchAll(DECLARATION), ([, ...names]) => names.join("")));
}

/** Whether a file has stopped declaring one name, and a file has begun to declare the other. */
export function renamesIn(files: readonly { old: string; now: string }[]): (from: string, to: string) => boolean {
  const [gone, fresh] = [new Set<string>(), new Set<string>()];
  for (const [old, now] of files.map((file) => [declaredIn(file.old), declaredIn(file.now)] as const)) {
    for (const name of old) if (!now.has(name)) gone.add(name);
    for (const name of now) if (!old.has(name)) fresh.add(name);
  }
  // A name that went from one file to another has only moved.
  return (from, to) => gone.has(from) && !fresh.has(from) && fresh.has(to) && !gone.has(to);
}

/** A text's numbers and punctuation, which neither a move nor a rename changes. */
export const shapeOf = (text: string): string =>
  tokensOf(text)
    .flatMap(({ kind, text }) => (kind === "other" ? text.trim() : []))
    .join("");
