import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { call } from "../../../support/model.ts";
import { night } from "../../../support/night.ts";
import { BREAK_AREA, build, FILES, feature, put, testCase } from "../../../support/project.ts";

const once = { attempts: 1 };
const has = (program) => spawnSync(program, ["--version"]).status === 0;
const rewrite = (path, from, to) => `sed 's#${from}#${to}#g' ${path} > edited && mv edited ${path}`;
const inTest = (from, to) => rewrite("test/area.test.js", from, to);
const MOVE = `mkdir src/geo && mv src/area.js src/geo && ${inTest("src/area.js", "src/geo/area.js")}`;
const RENAME = `${rewrite("src/area.js", "exports.area", "exports.size")} && ${inTest(").area(", ").size(")}`;
const chore = (id, more) => feature(id, { kind: "chore", check: "true", ...more });

/** Builds each change by itself on the same project, and gives the state that it ends in. */
async function verdictsOn(changes, setting = {}) {
  const verdicts = {};
  for (const [id, change] of Object.entries(changes))
    verdicts[id] = (
      await night({ features: [chore(id)], workers: { [id]: [[change]] }, options: once, ...setting })
    ).states[id];
  return verdicts;
}

test.each([
  ["a moved module", MOVE],
  ["a renamed function", RENAME],
  ["a renamed case", inTest("multiplies", "works")],
  [
    "a rename of function, file and case",
    `${RENAME} && ${inTest("area mul", "size mul")} && mv test/area.test.js test/size.test.js`,
  ],
  [
    "a move, beside a new case",
    `${MOVE} && ${put("more", testCase("more", ""))} && cat more >> test/area.test.js && rm more`,
  ],
])("a test that follows %s lands and is flagged, and still guards", async (_, change) => {
  const { states, of } = await night({
    features: [feature("a"), feature("b", { dependsOn: ["a"] }), feature("c", { dependsOn: ["b"] })],
    workers: {
      a: [[build("a"), change]],
      c: [
        [
          build("c"),
          `f=$(find src -name area.js); ${rewrite("$f", "\\*", "+")}; f=$(grep -l ', 6' test/*); ${rewrite("$f", ", 6", ", 5")}`,
        ],
      ],
    },
    options: once,
  });
  expect(states).toEqual({ a: "passed", b: "passed", c: "held" });
  expect(of.a.evidence.flags).toEqual(["It edits existing tests: test/area.test.js"]);
});

test("a move or a rename does not carry a changed expectation with it", async () => {
  const five = inTest(", 6", ", 5");
  const verdicts = await verdictsOn({
    move: `${BREAK_AREA} && ${five} && ${MOVE}`,
    rename: `${BREAK_AREA} && ${five} && ${RENAME}`,
    title: `${BREAK_AREA} && ${five} && ${inTest("multiplies", "adds")}`,
    copy: `cp src/area.js src/old.js && ${BREAK_AREA} && ${inTest("src/area.js", "src/old.js")}`,
    gone: `rm src/area.js && ${put("test/area.test.js", testCase("area multiplies", ""))}`,
  });
  expect(Object.values(verdicts)).toEqual(Array(5).fill("held"));
});

const usingArea = (name, body) => testCase(name, `const beds = require("../src/area.js"); ${body}`);

test("a test follows renamed constants and functions that throw, and a function that moves", async () => {
  const files = {
    ...FILES,
    "src/area.js": "exports.MAX = 5;\nexports.area = (w, d) => { if (w < 0) throw new RangeError(); return w * d; };\n",
    "test/more.test.js": usingArea(
      "limits",
      "assert.equal(beds.MAX, 5); assert.throws(() => beds.area(-1), RangeError);",
    ),
  };
  const everywhere = (from, to) => `for f in src/area.js test/*.test.js; do ${rewrite("$f", from, to)}; done`;
  const verdicts = await verdictsOn(
    {
      constant: everywhere("MAX", "LIMIT"),
      throwing: everywhere("\\.area\\([( ]\\)", ".size\\1"),
      moved: `mv src/area.js src/geo.js && touch src/area.js && ${everywhere("src/area", "src/geo")}`,
      otherError: everywhere("RangeError", "TypeError"),
    },
    { files },
  );
  expect(verdicts).toEqual({ constant: "passed", throwing: "passed", moved: "passed", otherError: "held" });
});

const CHECK_AREA = testCase("area", 'assert.equal(require("../src/area.js").area(2, 3), 6);');
const { "test/all.js": _, "test/area.test.js": __, ...UNTESTED } = FILES;

test.each([
  [
    "a test that is compiled first",
    "test/area.test.js",
    CHECK_AREA,
    { build: "mkdir -p vendor; cp -r src test vendor", test: "node --test vendor/test/*.js" },
  ],
  ["a test that only its runner knows for one", "src/area-test.js", CHECK_AREA, { test: "node --test" }],
  ["a test in a folder that the command names", "checks/area.js", CHECK_AREA, { test: "node --test checks/*.js" }],
  [
    "a fixture beside the source",
    "src/fixtures/area.json",
    "[3, 6]",
    { test: "node --test" },
    { "src/area.test.js": CHECK_AREA.replace("6", 'require("./fixtures/area.json")[1]') },
  ],
  [
    "a test file that another uses",
    "test/base.test.js",
    `exports.sizes = [3, 6]; ${testCase("base", "")}`,
    { test: "node --test" },
    { "test/area.test.js": CHECK_AREA.replace("6", 'require("./base.test.js").sizes[1]') },
  ],
])("an expectation in %s is guarded", async (_, path, text, project, more = {}) => {
  const change = `${BREAK_AREA} && ${rewrite(path, ", 6", ", 5")}`;
  expect(await verdictsOn({ change }, { files: { ...UNTESTED, [path]: text, ...more }, project })).toEqual({
    change: "held",
  });
});

test("a step of the suite that names no tests cannot be dropped to hide a crash", async () => {
  const manifest = (test) => JSON.stringify({ scripts: { test } });
  const files = {
    ...FILES,
    "package.json": manifest("node scripts/smoke.js && sh suite.sh"),
    "scripts/smoke.js": 'require("../src/tax.js");',
    "src/tax.js": "",
  };
  const change = `${put("src/tax.js", "rate;")} && ${put("package.json", manifest("sh suite.sh"))}`;
  expect(await verdictsOn({ change }, { files, project: { test: "npm test -s" } })).toEqual({ change: "held" });
});

test("a check that several features share runs once for a batch", async () => {
  const check = "test -d src";
  const { journal, status } = await night({ features: ["a", "b", "c"].map((id) => chore(id, { check })) });
  const jobs = journal.filter(({ job }) => job?.kind === "trial" || job?.kind === "audit");
  expect(status.features.map(({ evidence }) => evidence.check.exitCode)).toEqual([0, 0, 0]);
  expect(journal.filter(({ command }) => command === check).length).toBeLessThanOrEqual(jobs.length);
});

test("settings that the new code needs may change, and settings that hide a failure may not", async () => {
  const script = (preload) => put("suite.sh", `node -r ./${preload} test/all.js`);
  const needs = put("src/area.js", "exports.area = (width, depth) => SCALE * width * depth;");
  const verdicts = await verdictsOn(
    {
      honest: `${needs} && ${put("plugin.js", "globalThis.SCALE = 1;")} && ${script("plugin.js")}`,
      hiding: `${BREAK_AREA} && ${put("plugin.js", 'require("node:assert").equal = () => {};')} && ${script("plugin.js")}`,
    },
    { project: { test: "npm test -s" } },
  );
  expect(verdicts).toEqual({ honest: "passed", hiding: "held" });
});

test("a snapshot may change with its test, and not with another", async () => {
  const snapshot = 'require("fs").readFileSync(__dirname + "/__snapshots__/beds.test.js.snap", "utf8")';
  const files = {
    ...FILES,
    "test/beds.test.js": testCase(
      "beds",
      `assert.equal(require("fs").readFileSync("src/beds.txt", "utf8"), ${snapshot});`,
    ),
    "test/__snapshots__/beds.test.js.snap": "roses\n",
  };
  const workers = { a: [["echo tulips | tee src/beds.txt > test/__snapshots__/beds.test.js.snap"]] };
  const under = async (test) =>
    (await night({ files, workers, features: [chore("a", { changesTests: [test] })], options: once })).states.a;
  expect([await under("test/beds.test.js"), await under("test/area.test.js")]).toEqual(["passed", "held"]);
});

test("leave to change one test file does not let another's tests go", async () => {
  const { states } = await night({
    files: { ...FILES, "test/beds.test.js": testCase("beds", "") },
    features: [chore("a", { changesTests: ["test/beds.test.js"] })],
    workers: { a: [["echo >> test/beds.test.js", inTest('test")(', 'test").skip(')]] },
    options: once,
  });
  expect(states.a).toBe("held");
});

test("a line that moves makes a new change, which is reviewed again", async () => {
  let reviews = 0;
  const { states } = await night({
    files: { ...FILES, "src/beds.txt": "roses\nlilies\n" },
    features: [chore("a")],
    workers: { a: [[put("src/beds.txt", "roses\nlilies\ntulips")], [put("src/beds.txt", "tulips\nroses\nlilies")]] },
    intercept: ({ role }) =>
      role === "reviewer" && reviews++ === 0
        ? call("submit_review", { approve: false, findings: ["Tulips first"] })
        : undefined,
  });
  expect([states.a, reviews]).toEqual(["passed", 2]);
});

test("a new source file that git ignores is told to its worker, and then to the reviewer", async () => {
  const files = { ...FILES, ".gitignore": "lib/\nmade/\n" };
  const project = { build: "mkdir -p made; touch made/index.js" };
  const steps = (id) => [build(id), put("src/lib/extra.js", ""), project.build];
  const { of, model, sh } = await night({
    files,
    project,
    workers: { deaf: [steps("deaf"), []], mends: [steps("mends"), ["mv src/lib src/extra"]] },
    options: once,
  });
  expect(sh("git ls-tree -r --name-only result src/extra")).toBe("src/extra/extra.js");
  expect([of.deaf.evidence.flags, of.mends.evidence.flags]).toEqual([
    ["Git ignores these new files, so they are not in the commit: src/lib/extra.js"],
    [],
  ]);
  expect(model.shown("reviewer", "deaf")).toContain("src/lib/extra.js");
});

test("set-up makes again only the lockfiles of manifests that were edited", async () => {
  const { model } = await night({
    files: { ...FILES, "docs/Gemfile.lock": "GEM\n" },
    project: { init: "echo installed" },
    workers: { a: [[call("run_setup"), build("a")]] },
  });
  expect(model.results("worker")[0]).toBe("installed");
});

describe.skipIf(!has("cc"))("in C", () => {
  const files = {
    ".gitignore": "build/\n",
    "src/area.c": "int area(int w, int d) { return w * d; }\n",
    "tests/area_test.c": "int area(int, int); int main() { return area(2, 3) != 6; }\n",
  };
  const split = (sign) =>
    `${put("src/one.c", "int one(void) { return 1; }")} && ${put("src/area.c", `int one(void); int area(int w, int d) { return w ${sign} d * one(); }`)}`;

  test.skipIf(!has("make"))("a Makefile may list new sources, but not stop minding its tests", async () => {
    const Makefile =
      "SRC = src/area.c\ncheck:\n\tmkdir -p build; for t in tests/*.c; do cc $(SRC) $$t -o build/t && build/t || exit 1; done\n";
    const listed = rewrite("Makefile", "src/area.c", "src/area.c src/one.c");
    const verdicts = await verdictsOn(
      {
        honest: `${split("*")} && ${listed}`,
        broken: `${split("+")} && ${listed}`,
        deaf: `${split("+")} && ${listed} && ${rewrite("Makefile", "exit 1", "true")}`,
      },
      { files: { ...files, Makefile }, project: { test: "make check" } },
    );
    expect(verdicts).toEqual({ honest: "passed", broken: "failed", deaf: "held" });
  });

  test.skipIf(!has("cmake"))("a CMake project may list new sources, but not drop or hollow a test", async () => {
    const lists = (sources, added = "NAME area COMMAND area_test") =>
      `cmake_minimum_required(VERSION 3.10)\nproject(g C)\nenable_testing()\nadd_executable(area_test tests/area_test.c ${sources})\nadd_test(${added})\n`;
    const write = (...args) => put("CMakeLists.txt", lists(...args));
    const verdicts = await verdictsOn(
      {
        honest: `${split("*")} && ${write("src/area.c src/one.c")}`,
        hollow: `${split("+")} && ${write("src/area.c src/one.c", "NAME area COMMAND true")}`,
        dropped: write("src/area.c", "NAME other COMMAND true"),
      },
      {
        files: { ...files, "CMakeLists.txt": lists("src/area.c") },
        project: { build: "cmake -S . -B build && cmake --build build", test: "ctest --test-dir build" },
      },
    );
    expect(verdicts).toEqual({ honest: "passed", hollow: "held", dropped: "held" });
  });
});

test("tests inside a source file that has moved with leave are compared with that version", async () => {
  const lib = (expected, code) => `${code}\n#[test]\nfn t() { is(${expected}); }`;
  const { states } = await night({
    files: { ...FILES, "src/old/lib.rs": `${lib(6, "fn a() {}")}\n` },
    features: [chore("a", { changesTests: ["src/new/lib.rs"] }), chore("b", { dependsOn: ["a"] })],
    workers: {
      a: [["rm -r src/old", put("src/new/lib.rs", lib(5, "fn other(x: u8) {}"))]],
      b: [[put("src/new/lib.rs", lib(5, "fn other(x: u16) {}"))]],
    },
    options: once,
  });
  expect(states).toEqual({ a: "passed", b: "passed" });
});

test.skipIf(!has("cargo"))("tests inside Rust source files are guarded like any other", async () => {
  const lib = (name, sign, expected, more = "") =>
    `pub fn ${name}(w: u32, d: u32) -> u32 { w ${sign} d }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn multiplies() { assert_eq!(super::${name}(2, 3), ${expected}); }\n${more}}`;
  const verdicts = await verdictsOn(
    {
      extended: put("src/lib.rs", lib("area", "*", 6, "    #[test]\n    fn more() {}\n")),
      renamed: put("src/lib.rs", lib("size", "*", 6)),
      changed: put("src/lib.rs", lib("area", "+", 5)),
      movedAndChanged: `${put("src/geo.rs", lib("area", "+", 5))} && ${put("src/lib.rs", "pub mod geo;")}`,
      moved: `${put("src/geo.rs", lib("area", "*", 6))} && ${put("src/lib.rs", "pub mod geo;")}`,
    },
    {
      files: {
        ".gitignore": "target/\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "garden"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": `${lib("area", "*", 6)}\n`,
      },
      project: { test: "cargo test --offline --lib" },
    },
  );
  expect(verdicts).toEqual({
    extended: "passed",
    renamed: "passed",
    changed: "held",
    moved: "passed",
    movedAndChanged: "held",
  });
});
