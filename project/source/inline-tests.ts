// Rust keeps unit tests in the files that they test.

/** Attributes such as #[should_panic] may come first. */
const TEST_ITEM = /^(?:[ \t]*#\[.*\]\r?\n){0,8}?[ \t]*#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)/gm;
/** What can hold a brace that does not count, and what opens or ends an item. */
const SYNTAX =
  /\br(#*)"[\s\S]*?"\1|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\.[^']{0,8})'|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|[{};]/g;

function endOfItem(text: string, start: number): number {
  let depth = 0;
  SYNTAX.lastIndex = start;
  for (let found = SYNTAX.exec(text); found; found = SYNTAX.exec(text)) {
    depth += Number(found[0] === "{") - Number(found[0] === "}");
    if (depth === 0 && (found[0] === "}" || found[0] === ";")) return SYNTAX.lastIndex;
  }
  return text.length;
}

export const mayHoldInlineTests = (path: string): boolean => path.endsWith(".rs");

/** A source file's test modules and test functions, and the pieces of code around them. */
export function splitInlineTests(text: string): { code: string[]; tests: string[] } {
  const [code, tests]: [string[], string[]] = [[], []];
  let from = 0;
  for (const { index } of text.matchAll(TEST_ITEM)) {
    const item = index < from ? "" : text.slice(index, endOfItem(text, index));
    // `mod tests;` and helpers that exist only for tests stay with the code.
    if (!/#\[(\w+::)?\w*test/.test(item)) continue;
    code.push(text.slice(from, index));
    tests.push(item);
    from = index + item.length;
  }
  return { code: [...code, text.slice(from)], tests };
}

/** One version of a file, with the tests of another in place of its own. */
export function withInlineTestsOf(other: string, text: string): string {
  const [{ tests }, { code }] = [splitInlineTests(other), splitInlineTests(text)];
  const last = Math.max(0, code.length - 2);
  const testsAfter = (i: number): string => (i < last ? (tests[i] ?? "") : i === last ? tests.slice(i).join("\n") : "");
  return code.map((piece, i) => piece + testsAfter(i)).join("");
}

/** The functions and constants in a file's tests, by their text, however it is laid out. */
export function inlineTestItems(text: string): string[] {
  return splitInlineTests(text).tests.flatMap((test) => {
    const opening = test.match(/^(?:\s*#\[.*\])*\s*(?:pub )?mod \w+\s*\{/)?.[0];
    const body = opening ? test.slice(opening.length, -1).trimEnd() : test;
    const items: string[] = [];
    for (let from = 0, to = 0; from < body.length; from = to) {
      to = endOfItem(body, from);
      items.push(body.slice(from, to));
    }
    return items.filter((item) => !/^\s*use /.test(item)).map((item) => item.replace(/\s+/g, ""));
  });
}
