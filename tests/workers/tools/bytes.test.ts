import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Secrets } from "../../../host/secrets.ts";
import { snapshot } from "../../../host/worktrees/snapshot.ts";
import { retry } from "../../../index.ts";
import { shownLines } from "../../../workers/tools/files/read-search.ts";
import { replaceText } from "../../../workers/tools/files/replace.ts";
import { rewrite } from "../../../workers/tools/files/rewrite.ts";
import { scratchFolder } from "../../support/environment.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, FILES, makeRepository, put } from "../../support/project.ts";
import { sandboxesFor } from "../../support/sandboxes.ts";

afterEach(() => vi.unstubAllEnvs());

const keyOf = (n) => `AIza${"Qx7_madeUp".repeat(3)}${String(n).padStart(5, "0")}`;
const PEM = `-----BEGIN ${"PRIVATE"} KEY-----\n${"A1b2".repeat(16)}\nA1b2==\n-----END ${"PRIVATE"} KEY-----`;
const secrets = new Secrets({});
const latin1 = (text) => Buffer.from(text, "latin1");
const bytesOf = ({ root }, name) => execFileSync("git", ["cat-file", "blob", name], { cwd: root }).toString("latin1");
const changed = ({ sh }) =>
  sh("git diff-tree -r --name-status main result")
    .split("\n")
    .filter((line) => !/\t(src\/a|test\/a\.test)\.js$/.test(line));

describe("what an agent has read and writes back", () => {
  test("keeps every byte that it did not change, through write and through edit", () => {
    const text = fc.string({ unit: fc.constantFrom(..."ab \t$&\\’—é😀\ufffd"), maxLength: 6 });
    const extra = fc.constantFrom("", "", "key", "pem", "[redacted]");
    const line = fc.record({ text, extra, end: fc.constantFrom("\n", "\r\n") });
    const property = fc.property(
      fc.array(line, { minLength: 1, maxLength: 8 }),
      fc.record({ bom: fc.constantFrom("", "\ufeff"), at: fc.nat(), isEnded: fc.boolean(), adds: fc.boolean() }),
      fc.constantFrom(0, 0, 1, 2),
      (lines, { bom, at, isEnded, adds }, blanks) => {
        const whole = lines.map(({ text, extra, end }, i) => {
          const more = { key: keyOf(i), pem: PEM.replaceAll("\n", end) }[extra] ?? extra;
          return `<${i}> ${text} name: ${more};${end}`;
        });
        const body = whole.join("") + "\n".repeat(blanks);
        const file = bom + (isEnded || blanks > 0 ? body : body.replace(/\r?\n$/, ""));
        const [from, to] = [`<${at % lines.length}>`, "<changed>"];
        const shown = shownLines(secrets.redact(file)).join("\n");
        expect(replaceText(file, from, to, false)).toBe(file.replace(from, to));
        expect(rewrite(file, shown + (adds ? "\n" : ""), secrets)).toBe(file);
        try {
          expect(rewrite(file, shown.replace(from, to) + (adds ? "\n" : ""), secrets)).toBe(file.replace(from, to));
        } catch (error) {
          // It may decline only where the changed text is all that tells two placeholders apart.
          if (!/^hidden_text/.test(error.message) || !lines[at % lines.length].extra) throw error;
        }
      },
    );
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  test("secrets follow their lines, may be removed, and are never guessed", () => {
    const file = `prod: {\n key: ${keyOf(1)}\n}\ndev: {\n key: ${keyOf(2)}\n}\n`;
    expect(rewrite(file, "dev: {\n key: [redacted]\n}\nprod: {\n key: [redacted]\n}\n", secrets)).toBe(
      `dev: {\n key: ${keyOf(2)}\n}\nprod: {\n key: ${keyOf(1)}\n}\n`,
    );
    expect(rewrite(file, "key: env.KEY\n", secrets)).toBe("key: env.KEY\n");
    expect(() => rewrite(file, "const x = [redacted]\n", secrets)).toThrow(/^hidden_text/);
    expect(() => rewrite(`keys:\n${keyOf(1)}\n${keyOf(2)}\n`, "keys:\n[redacted]\n", secrets)).toThrow(/^hidden_text/);
  });

  test("the lines that an edit only repeats keep their ends, spaces and punctuation", () => {
    const file = "it’s  \r\nsay “one” here\nend\r\n";
    expect(replaceText(file, 'it\'s\nsay "one" here\nend', 'it\'s\nsay "two" here\nnew\nend', false)).toBe(
      "it’s  \r\nsay “two” here\nnew\nend\r\n",
    );
  });

  test("write declines a file that read cannot show whole", async () => {
    const files = {
      "latin.txt": latin1("Größe\n"),
      "wide.txt": Buffer.from("\ufeffsize\n", "utf16le"),
      "long.txt": "line\n".repeat(2001),
      "cut.txt": `${"x".repeat(50_000)}\n`,
      "part.txt": "one\ntwo\n",
    };
    const content = (path) => (path === "part.txt" ? "1\n[Lines 1-1 of 2. Go on with offset 2.]\n" : "new\n");
    const steps = Object.keys(files).map((path) => call("write", { path, content: content(path) }));
    const result = await night({ files: { ...FILES, ...files }, workers: { a: [[...steps, build("a")]] } });
    expect(
      result.model
        .results("worker")
        .map((text) => text.split(":")[0])
        .slice(0, 5),
    ).toEqual([...["not_utf8", "not_utf8"], ...["partly_shown", "partly_shown", "partly_shown"]]);
    expect(changed(result)).toEqual([]);
  });

  test("write declines a file that was read in part, and a copy of a line that hides a secret", async () => {
    const files = { "list.txt": "one\ntwo\nthree\n", "map.txt": `key ${keyOf(1)}\n` };
    const write = (path, content) => call("write", { path, content });
    const steps = [
      call("read", { path: "list.txt", limit: 1 }),
      write("./list.txt", "ONE\n"),
      call("read", { path: "list.txt", offset: 2 }),
      write("list.txt", "ONE\ntwo\nthree\n"),
      call("read", { path: "map.txt" }),
      write("copy.txt", "key [redacted]\n"),
      write("log.txt", "print [redacted]\n"),
    ];
    const result = await night({ files: { ...FILES, ...files }, workers: { a: [[...steps, build("a")]] } });
    expect(result.model.results("worker").join("\n")).toMatch(/partly_shown.*Wrote list.*hidden_text.*Wrote log/s);
    expect(changed(result)).toEqual(["M\tlist.txt", "A\tlog.txt"]);
  });

  test("a command that writes back what was shown is sent back, and a committed key may be used again", async () => {
    const files = { "map.txt": `key ${keyOf(1)}\nzoom 3\n`, "latin.txt": latin1("Größe\n"), "long.txt": "1\n2\n" };
    const spoil = [
      put("map.txt", "key [redacted]\nzoom 9"),
      put("latin.txt", "Gr\ufffd\ufffde"),
      put("moved.txt", "Gr\ufffd\ufffde"),
      put("long.txt", "1\n[… cut. All 2 lines are in /logs/output.txt]"),
    ];
    const mend = `for f in map latin long; do git show HEAD:$f.txt > $f.txt; done
      rm moved.txt; cp map.txt copy.txt; LC_ALL=C sed -i.local $'s/\\366/\\374/' latin.txt`;
    const result = await night({ files: { ...FILES, ...files }, workers: { a: [[build("a"), ...spoil], [mend]] } });
    expect(result.model.shown("worker")).toMatch(
      /secret's place in: map.txt.*character in: latin.txt, moved.txt.*of: long.txt/,
    );
    expect(changed(result)).toEqual(["A\tcopy.txt", "M\tlatin.txt"]);
    expect(bytesOf(result, "result:copy.txt")).toBe(files["map.txt"]);
    expect(result.model.shown("reviewer")).toContain(String.raw`-Gr\\xf6\\xdfe\n+Gr\\xfc\\xdfe`);
    expect(result.model.shown("reviewer")).not.toContain(keyOf(1));
  });
});

test("words in a variable neither blank nor block honest code, and attributes hide no diff", async () => {
  vi.stubEnv("AUTH_MODE", "client-credentials");
  vi.stubEnv("JWT_SECRET", "change-me-please");
  const text = "client-credentials change-me-please";
  const files = { ...FILES, "example.txt": "change-me-please\n", ".gitattributes": "*.txt -diff\n" };
  const result = await night({ files, workers: { a: [[build("a"), put("mode.txt", text), "cat mode.txt"]] } });
  expect(result.model.results("worker")[2]).toBe(text);
  expect(result.model.shown("reviewer")).toContain(`+${text}`);
  expect(bytesOf(result, "result:mode.txt")).toBe(`${text}\n`);
});

test("taking a secret out changes no other byte, and a worker that was cut short is told", async () => {
  const leak = "printf 'Gr\\366\\337e ghp_%036d\\r\\n' 7 > token.txt; chmod +x token.txt";
  const steps = [build("a"), leak, call("give_up", { reason: "Stuck." })];
  const result = await night({ workers: { a: [steps] }, options: { attempts: 1 } });
  expect(bytesOf(result, `${result.of.a.branch}:token.txt`)).toBe("Größe [redacted]\r\n");
  expect(result.sh(`git ls-tree ${result.of.a.branch} token.txt`)).toMatch(/^100755/);
  await retry("a", "", result.at);
  await result.again();
  expect(result.model.shown("worker")).toMatch(/made again from your saved work.*a secret in: token.txt/);
});

describe("whatever the settings of the user's disk", () => {
  test("a rename of case lands, and new files keep their bytes", async () => {
    const repository = makeRepository({ files: { ...FILES, "src/button.js": "1\n", "ui/x.js": "2\n" } });
    const attributes = join(scratchFolder(), "attributes");
    writeFileSync(attributes, "* text eol=crlf ident\n");
    repository.sh(`git config core.attributesFile ${attributes}; git config core.eol crlf
      for key in ignorecase precomposeunicode autocrlf safecrlf ignoreStat untrackedCache; do git config core.$key true; done`);
    const steps = [build("a"), "mv src/button.js src/Button.js; mv ui UI; printf '$Id: x $\\r\\nb\\n' > mixed.txt"];
    const result = await night({ repository, workers: { a: [steps] } });
    expect(changed(result)).toEqual([
      "A\tUI/x.js",
      "A\tmixed.txt",
      "A\tsrc/Button.js",
      "D\tsrc/button.js",
      "D\tui/x.js",
    ]);
    expect(bytesOf(result, "result:mixed.txt")).toBe("$Id: x $\r\nb\n");
  });

  test("a worktree that takes its disk to ignore case follows a rename of case", async () => {
    const repository = makeRepository({ files: { "a.txt": "1\n", "ui/x.txt": "2\n" } });
    const { worktree, sh } = await (await sandboxesFor({}, repository))();
    const probe = join(worktree.folder, "RECORD.JSON");
    if (!existsSync(probe)) symlinkSync("record.json", probe);
    await sh("mv a.txt A.txt; mv ui UI; echo 3 >> UI/x.txt");
    const { tree } = await snapshot(worktree);
    expect(repository.sh(`git grep '' ${tree} | cut -d: -f2-`)).toBe("A.txt:1\nUI/x.txt:2\nUI/x.txt:3");
  });

  test("files that git would rewrite on its own keep all that the worker did not change", async () => {
    const files = {
      "still.bat": "one\r\ntwo\r\n",
      "edited.bat": "one\r\ntwo\r\n",
      "mixed.bat": "one\r\ntwo\nthree\r\n",
      "tidied.bat": "one\r\n",
      "normal.bat": "one\ntwo\n",
      "run.bat": "one\r\n",
      "old.id": "$Id: 1 $\none\n",
      "wide.u16": Buffer.from("\ufeffone\n", "utf16le"),
    };
    const repository = makeRepository({ files: { ...FILES, ...files } });
    const attributes = "*.bat text eol=crlf\n*.id ident\n*.u16 working-tree-encoding=UTF-16";
    repository.sh(`${put(".gitattributes", attributes)}; git add .gitattributes; git commit -qm attributes`);
    const edit = `touch *.bat *.u16; chmod +x run.bat; echo one > tidied.bat
      sed -i.local s/one/1/ edited.bat mixed.bat normal.bat old.id`;
    const result = await night({ repository, workers: { a: [[build("a"), edit]] } });
    expect(Object.fromEntries(Object.keys(files).map((path) => [path, bytesOf(result, `result:${path}`)]))).toEqual({
      ...files,
      "edited.bat": "1\r\ntwo\r\n",
      "mixed.bat": "1\r\ntwo\nthree\r\n",
      "tidied.bat": "one\n",
      "normal.bat": "1\ntwo\n",
      "old.id": "$Id: 1 $\n1\n",
      "wide.u16": files["wide.u16"].toString("latin1"),
    });
    expect(result.sh("git ls-tree result run.bat")).toMatch(/^100755/);
  });

  test.each([
    ["adds", "", "one\r\n", "* text"],
    ["removes", "*.bat text eol=crlf\n", "one\n", ""],
  ])("a worker that %s an attribute rewrites no other file", async (_, before, text, after) => {
    const files = { ...FILES, ".gitattributes": before, "old.bat": text };
    const steps = [build("a"), `touch old.bat; ${put(".gitattributes", after)}`];
    expect(changed(await night({ files, workers: { a: [steps] } }))).toEqual(["M\t.gitattributes"]);
  });
});
