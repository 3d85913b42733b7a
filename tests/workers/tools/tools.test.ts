import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { estimateTokens } from "../../../protocols/transcript.ts";
import { MAX_OLD_CHARACTERS, replaceText } from "../../../workers/tools/files/replace.ts";
import { scratchFolder } from "../../support/environment.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, FILES, feature } from "../../support/project.ts";

const read = (path, more = {}) => call("read", { path, ...more });
const search = (pattern, path = undefined) => call("search", { pattern, path });
const write = (path, content) => call("write", { path, content });
const edit = (path, old, text, all = undefined) => call("edit", { path, old, new: text, all });
const node = (script) => `node -e '${script}'`;
const numbered = (count) => Array.from({ length: count }, (_, i) => `line ${i + 1}\n`).join("");
const named = (steps, results) => Object.fromEntries(Object.keys(steps).map((name, i) => [name, results[i]]));

/** A worker takes the named steps, then builds its feature. `said` has each step's result under its name. */
async function work(steps, files = {}) {
  const outcome = await night({
    files: { ...FILES, ...files },
    workers: { a: [[...Object.values(steps), build("a")]] },
  });
  expect(outcome.states).toEqual({ a: "passed" });
  const landed = (path) => execFileSync("git", ["show", `result:${path}`], { cwd: outcome.root }).toString();
  return { ...outcome, landed, said: named(steps, outcome.model.results("worker")) };
}

describe("replaceText", () => {
  test("an exact match wins over a forgiving one", () => {
    expect(replaceText("it’s, it's", "it's", "its", false)).toBe("it’s, its");
  });

  test("a forgiving match changes only its span", () => {
    const content = "keep “this”  \r\nsay “hi” \t\r\nnow – go  \r\nend\u00a0 \n";
    expect(replaceText(content, 'say "hi"\nnow - go', "a\nb", false)).toBe("keep “this”  \r\na\r\nb  \r\nend\u00a0 \n");
  });

  test("overlapping matches are ambiguous too", () => {
    expect(() => replaceText("}\n}\n}\n", "}\n}", "x", false)).toThrow(/^ambiguous: .*2 times.*lines 1, 2\./);
    expect(replaceText("aaaaa", "aa", "b", true)).toBe("bba");
  });

  test("the longest old is matched or turned down like any other", () => {
    const old = "a b\n".repeat(MAX_OLD_CHARACTERS / 4);
    expect(replaceText(`<${old.replaceAll("\n", " \r\n")}>`, old, "x", false)).toBe("<x>");
    expect(() => replaceText("other", old, "x", false)).toThrow(/^no_match/);
  });

  test("whatever the text, only the match changes, and it takes the file's line ends", () => {
    const unit = fc.constantFrom(..."ab \t\n\n$&\\.*([’'—😀");
    const text = fc.string({ unit });
    const property = fc.property(
      fc.record({ before: text, middle: text, after: text, replacement: text }),
      fc.constantFrom("\n", "\r\n"),
      fc.constantFrom("", "\ufeff"),
      fc.boolean(),
      ({ before, middle, after, replacement }, lineEnd, bom, isSloppy) => {
        const file = (inner) => bom + `first\n${before}${inner}${after}`.replaceAll("\n", lineEnd);
        const copied = isSloppy ? middle.replace(/[ \t]+\n/g, "\n").replaceAll("’", "'") : middle;
        // What the replacement repeats is no change, and keeps its own bytes.
        fc.pre(!isSloppy || !middle.includes("’") || !replacement.includes("'"));
        fc.pre(!isSloppy || !replacement.split("\n").some((line) => copied.split("\n").slice(1, -1).includes(line)));
        expect(replaceText(file(`<${middle}>`), `<${copied}>`, replacement, false)).toBe(file(replacement));
      },
    );
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });
});

test("edit and write keep a file's BOM, line ends and mode, and say why they will not act", async () => {
  const awkward = `-n $HOME \`id\` '"\\n %s 😀\n${"x".repeat(300_000)}`;
  const { said, landed, sh } = await work(
    {
      shown: read("win.txt"),
      edited: edit("win.txt", "one\ntwo", "1\n2\n$&"),
      rewritten: write("other.txt", "new\ntext\n"),
      created: write("deep/er/it's new.txt", awkward),
      ambiguous: edit("twice.txt", "same", "other"),
      all: edit("twice.txt", "same", "other", true),
      noMatch: edit("twice.txt", "  middle\nwrong", "x"),
      noChange: edit("twice.txt", "middle", "middle"),
      missing: edit("nowhere.txt", "a", "b"),
      prepare: "printf 'caf\\351\\n' > latin.local && echo true > run.sh && chmod +x run.sh",
      latin: edit("latin.local", "caf", "tea"),
      script: edit("run.sh", "true", "false"),
      folder: write("src", "x"),
    },
    { "win.txt": "\ufeffone\r\ntwo\r\nthree", "other.txt": "\ufeffold\r\n", "twice.txt": "same\nmiddle\nsame\n" },
  );
  expect(said).toMatchObject({
    shown: "one\ntwo\nthree",
    edited: "Edited win.txt.",
    ambiguous: expect.stringMatching(/^ambiguous: old occurs 2 times, starting on lines 1, 3\.\n.*pass all/),
    noMatch: expect.stringMatching(/^no_match: .*\n.*near line 2,/),
    noChange: expect.stringMatching(/^no_change: /),
    missing: expect.stringMatching(/^not_found: /),
    latin: expect.stringMatching(/^not_utf8: /),
    folder: expect.stringMatching(/^not_writable: .*directory/),
  });
  expect(landed("win.txt")).toBe("\ufeff1\r\n2\r\n$&\r\nthree");
  expect(landed("other.txt")).toBe("\ufeffnew\r\ntext\r\n");
  expect(landed("deep/er/it's new.txt")).toBe(awkward);
  expect(landed("twice.txt")).toBe("other\nmiddle\nother\n");
  expect(sh("git ls-tree result run.sh")).toMatch(/^100755/);
});

test("read and search answer alike in a worktree and in a commit", async () => {
  const looks = {
    first: read("long.txt"),
    last: read("long.txt", { offset: 2001 }),
    some: read("./long.txt", { offset: 7, limit: 2 }),
    past: read("long.txt", { offset: 2003 }),
    wide: read("wide.txt"),
    empty: read("lib/empty.txt"),
    binary: read("image.bin"),
    folder: read("lib/"),
    root: read("."),
    missing: read("lib/none.txt"),
    digits: search("(?:size) = \\d+"),
    glob: search("size", "*.md"),
    dashes: search("--flag"),
    many: search("^line"),
    none: search("no such text"),
    invalid: search("("),
  };
  const { model } = await night({
    files: {
      ...FILES,
      "long.txt": numbered(2002),
      "wide.txt": `${"x".repeat(30_000)}\n`.repeat(2),
      "image.bin": "size = 1\0",
      "lib/empty.txt": "",
      "lib/deep/code.js": "// --flag\r\nsize = 12\r\n",
      "notes.md": "size = d\n",
    },
    workers: { a: [[...Object.values(looks), build("a")]] },
    reviewer: Object.values(looks),
  });
  for (const role of ["worker", "reviewer"]) {
    expect(named(looks, model.results(role)), role).toEqual({
      first: `${numbered(2000)}[Lines 1-2000 of 2002. Go on with offset 2001.]`,
      last: "line 2001\nline 2002",
      some: "line 7\nline 8\n[Lines 7-8 of 2002. Go on with offset 9.]",
      past: expect.stringMatching(/^past_end: The file has 2002 lines/),
      wide: `${"x".repeat(30_000)}\n[Lines 1-1 of 2. Go on with offset 2.]`,
      empty: "(empty)",
      binary: expect.stringMatching(/^binary: /),
      folder: "deep/\nempty.txt",
      root: expect.stringContaining("lib/\nlong.txt\n"),
      missing: expect.stringMatching(/^not_found: /),
      digits: "lib/deep/code.js:2:size = 12",
      glob: "notes.md:1:size = d",
      dashes: "lib/deep/code.js:1:// --flag",
      many: expect.stringMatching(/^long.txt:1:line 1\n.*:100:line 100\n\[More matches/s),
      none: "No matches.",
      invalid: expect.stringMatching(/^bad_search: /),
    });
  }
});

test("file tools see new files, and stay inside the worktree", async () => {
  const outside = scratchFolder();
  const diary = join(outside, "diary.txt");
  writeFileSync(diary, "private\n");
  const refused = {
    absolute: read(diary),
    parent: write("../beside.txt", "x"),
    readLink: read("file.local"),
    editLink: edit("file.local", "private", "x"),
    writeLink: write("file.local", "x"),
    listLink: read("folder.local"),
    underLink: write("folder.local/new/file.txt", "x"),
    git: write(".git", "x"),
  };
  const { said } = await work({
    links: `ln -s ${diary} file.local; ln -s ${outside} folder.local; ln -s ${outside}/new.txt broken.local; ln -s src inner.local; echo fresh | tee new.txt > ignored.local`,
    ...refused,
    broken: write("broken.local", "x"),
    inner: read("inner.local/beds.txt"),
    found: search("private|fresh"),
    searchOutside: search("private", outside),
  });
  for (const name of Object.keys(refused)) expect(said[name], name).toMatch(/^outside_worktree: /);
  expect(said).toMatchObject({
    broken: expect.stringMatching(/^(not_writable|outside_worktree): /),
    inner: "roses",
    found: "new.txt:1:fresh",
    searchOutside: expect.stringMatching(/^bad_search: /),
  });
  expect(readdirSync(outside)).toEqual(["diary.txt"]);
  expect(readFileSync(diary, "utf8")).toBe("private\n");
});

test("long output goes to a file that the agent can read, and it is shown both ends", async () => {
  const savedPath = ({ body }) => JSON.stringify(body.messages).match(/lines are in (.*?)\]/)[1];
  const { said } = await work({
    long: "seq 20000",
    page: (asked) => read(savedPath(asked), { offset: 10_000, limit: 1 }),
    grep: (asked) => `grep -c '' '${savedPath(asked)}'`,
    overwrite: (asked) => write(savedPath(asked), "x"),
    whole: node('process.stdout.write("x".repeat(8000))'),
    even: node('process.stdout.write("😀".repeat(9000))'),
    odd: node('process.stdout.write("x" + "😀".repeat(9000) + "x")'),
  });
  expect(said.long).toMatch(/^1\n2\n.*All 20000 lines are in .*\n19999\n20000$/s);
  expect(said.long.length).toBeLessThan(5000);
  expect(said.page).toMatch(/^10000\n/);
  expect(said.grep).toBe("20000");
  expect(said.overwrite).toMatch(/^outside_worktree: /);
  expect(said.whole).toBe("x".repeat(8000));
  for (const cut of [said.even, said.odd]) expect([cut.isWellFormed(), cut.includes("cut.")]).toEqual([true, true]);
});

test("commands never wait for a person, a child or for ever", async () => {
  const { said } = await work({
    stdin: "cat; read answer || echo no input; [ -t 0 ] || [ -t 1 ] || echo no terminal",
    failing: "echo out; echo err >&2; exit 3",
    quiet: "cd src; export LEFT=over",
    fresh: 'ls -d src; echo "[$LEFT]"',
    slow: call("bash", { command: "echo so far; sleep 600", timeout: 3 }),
    holder: 'sleep 600 & echo $! > "$TMPDIR/pid"; echo started',
    alive: 'kill -0 "$(cat "$TMPDIR/pid")" && echo alive',
    unclosed: "echo 'oops",
  });
  expect(said).toEqual({
    stdin: "no input\nno terminal",
    failing: "out\nerr\n[exit status 3]",
    quiet: "(no output)",
    fresh: "src\n[]",
    slow: expect.stringMatching(/^timeout: .*\nso far\n/),
    holder: "started",
    alive: "alive",
    unclosed: expect.stringMatching(/unexpected EOF.*\[exit status \d\]$/s),
  });
});

test("a wrong call is answered with what would be right", async () => {
  const { said } = await work({
    unknown: call("str_replace", {}),
    missing: call("edit", { path: "src/beds.txt", old_string: "roses" }),
    type: read("src/beds.txt", { offset: "two" }),
    nul: search("a\0b"),
    nobody: call("send_message", { to: "z", content: "Hello" }),
  });
  expect(said).toEqual({
    unknown: expect.stringMatching(/^unknown_tool: .*\nUse one of: bash, read, search, write, edit, /),
    missing: expect.stringMatching(/^bad_input: .*old: is missing.*new: is missing/s),
    type: expect.stringMatching(/^bad_input: .*offset: .*number.*"two"/s),
    nul: expect.stringMatching(/^bad_input: .*NUL/),
    nobody: expect.stringMatching(/^unknown_recipient: .*\nKnown: lead\./),
  });
});

test("a worker runs set-up, asks the lead, gives up and is asked to try again", async () => {
  const question = call("send_message", { to: "lead", content: "Metres or feet?" });
  const { model, states } = await night({
    features: [feature("a", { description: "Measure the beds." })],
    project: { init: "echo installing" },
    workers: { a: [[call("run_setup"), question, call("give_up", { reason: "No unit is given" }), build("a")]] },
    intercept: ({ role, body }) =>
      role === "lead" && JSON.stringify(body.messages.at(-1)).includes("No unit is given")
        ? call("retry", { feature: "a", advice: "Use metres" })
        : undefined,
  });
  expect(states).toEqual({ a: "passed" });
  expect(model.results("worker").slice(0, 2)).toEqual(["installing", "Sent."]);
  expect(model.to("lead")[0].text).toMatch(/Measure the beds\..*Metres or feet\?/);
  expect(model.shown("worker")).toMatch(/asked to try again.*Use metres/);

  // The API caches no prefix under 1,024 tokens, and every token is paid for in each request.
  const { system, tools } = model.to("worker")[0].body;
  expect(estimateTokens([tools, system])).toBeGreaterThan(1050);
  expect(estimateTokens([tools, system])).toBeLessThan(1400);
});
