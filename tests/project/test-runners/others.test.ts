import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { has } from "../../support/toolchains/installed.ts";
import { project } from "../../support/toolchains/runners.ts";

const KEEP = { keepGoing: true };

describe("Python", () => {
  test.skipIf(!has("pytest"))("pytest", async () => {
    const { run } = project({
      "src/shop.py": '"""\n>>> 1 + 1\n3\n"""',
      "tests/test_good.py": `import os, pytest, shop
class TestSum:
    @pytest.mark.parametrize("text", ["a::b"])
    def test_adds(self, text): assert "coppice-results" not in str(os.environ)
@pytest.mark.xfail
def test_later(): assert 0`,
      "tests/test_bad.py": `import pytest, shop
def test_wrong(): assert "NameError" == 2
def test_absent(): shop.clamp()
@pytest.fixture
def leaky():
    yield
    raise OSError()
def test_teardown(leaky): pass`,
      "tests/test_broken.py": "import nowhere",
    });
    const good = ["passed tests/test_good.py: TestSum > test_adds[a::b]", "skipped tests/test_good.py: test_later"];
    const command = "PYTHONPATH=src pytest -x --doctest-modules src tests";
    const ran = await run(command, KEEP);
    expect(ran.lines, ran.output).toEqual([
      "failed:assertion src/shop.py: shop",
      "failed:assertion tests/test_bad.py: test_wrong",
      "failed:error tests/test_bad.py: test_teardown",
      "failed:missing tests/test_bad.py: test_absent",
      "failed:missing tests/test_broken.py:",
      ...good,
    ]);
    expect([ran.exitCode, ran.results.isCut]).toEqual([0, undefined]);
    expect((await run(command)).results.isCut).toBe(true);
    expect(await ran.only("tests/test_good.py")).toMatchObject({ exitCode: 0, lines: good });
    expect((await run("PYTHONPATH=src pytest tests/test_good.py -k nomatch")).lines).toEqual([]);
  });

  test.skipIf(!has("python3"))("unittest in a virtual environment, beside the project's sitecustomize", async () => {
    const { run, cwd } = project({
      "src/sitecustomize.py": "import builtins; builtins.answer = 42",
      "test_good.py": `import unittest
class Sum(unittest.TestCase):
    def test_adds(self): self.assertEqual(answer, 42)
    @unittest.skip("")
    def test_later(self): pass`,
      "test_bad.py": `import unittest
class Clamp(unittest.TestCase):
    def test_each(self):
        for i in range(3):
            with self.subTest(i=i): self.assertEqual(i, 0)
    def test_absent(self): clamp()`,
      "test_broken.py": "import nowhere",
    });
    await run("python3 -m venv --without-pip .venv");
    const good = ["passed test_good.py: Sum > test_adds", "skipped test_good.py: Sum > test_later"];
    const lines = [
      "failed:assertion test_bad.py: Clamp > test_each",
      "failed:missing test_bad.py: Clamp > test_absent",
      "failed:missing test_broken.py:",
      ...good,
    ];
    expect(await run("PYTHONPATH=src python3 -m unittest")).toMatchObject({ exitCode: 1, lines });
    const ran = await run("PYTHONPATH=src .venv/bin/python -m unittest --failfast", KEEP);
    expect(ran).toMatchObject({ exitCode: 0, lines });
    expect(await ran.only("test_good.py")).toMatchObject({ exitCode: 0, lines: good });
    expect(readdirSync(join(cwd, ".venv/lib"), { recursive: true }).join()).not.toContain(".pth");
  });
});

test.skipIf(!has("go"))("go test", async () => {
  const file = (name, body) => `package ${name}\nimport "testing"\n${body}`;
  const { run } = project({
    "go.mod": "module shop\ngo 1.18",
    "good/a_test.go": file(
      "good",
      'func TestSum(t *testing.T) { t.Run("adds", func(t *testing.T) { t.Log("quiet") }); t.Run("later", func(t *testing.T) { t.Skip() }) }',
    ),
    "bad/a_test.go": file(
      "bad",
      'func TestWrong(t *testing.T) { t.Error("got <1>\\t\\"x\\"") }\nfunc TestNext(t *testing.T) {}',
    ),
    "broken/a_test.go": file("broken", "func TestAbsent(t *testing.T) { clamp() }"),
    "crash/a_test.go": file("crash", 'func TestCrash(t *testing.T) { panic("no") }\nfunc TestNever(t *testing.T) {}'),
  });
  const good = ["passed shop/good: TestSum > adds", "skipped shop/good: TestSum > later"];
  const ran = await run("go test -vet=off -failfast ./good ./bad ./broken", KEEP);
  expect(ran).toMatchObject({
    exitCode: 0,
    lines: [
      "failed:assertion shop/bad: TestWrong",
      "failed:missing shop/broken:",
      "passed shop/bad: TestNext",
      ...good,
    ],
  });
  expect(ran.results.isCut).toBeUndefined();
  expect(ran.output).toContain('got <1>\t"x"\n');
  expect(ran.output).toContain("undefined: clamp");
  expect(ran.output).not.toMatch(/quiet|"Action"/);
  expect(await ran.only("good/a_test.go")).toMatchObject({ exitCode: 0, lines: good });
  expect(await run("go -C crash test -json")).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining('"Action"'),
    lines: ["failed:error shop/crash: TestCrash"],
    results: { isCut: true },
  });
  expect((await run("go test -run nomatch ./good")).lines).toEqual([]);
  expect((await run("go version")).results).toBeUndefined();
});

describe.skipIf(!has("cargo"))("Rust", () => {
  const FILES = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"',
    "src/lib.rs": `/// \`\`\`\n/// shop::sum();\n/// \`\`\`\npub fn sum() {}
      #[cfg(test)] mod tests { #[test] fn wrong() { assert_eq!(1, 2) } #[test] #[ignore = "why"] fn later() {} }`,
    "tests/good.rs": "#[test] #[should_panic] fn adds() { panic!() }",
  };

  test("cargo test", async () => {
    const { run } = project(FILES);
    const ran = await run("cargo test -q", KEEP);
    expect(ran).toMatchObject({
      exitCode: 0,
      lines: [
        "failed:assertion shop::tests: wrong",
        "passed good: adds",
        "passed shop (doc): src/lib.rs - sum",
        "skipped shop::tests: later",
      ],
    });
    expect(ran.results.isCut).toBeUndefined();
    expect(await run("cargo test")).toMatchObject({ exitCode: 101, results: { isCut: true } });
    expect(await ran.only("tests/good.rs")).toMatchObject({ exitCode: 0, lines: ["passed good: adds"] });
    expect(
      await run(
        "echo '#[test] fn dies() { std::process::abort() }' >tests/x.rs; cargo test --test x -- --test-threads 1",
      ),
    ).toMatchObject({
      lines: ["failed:error x: dies"],
      results: { isCut: true },
    });
    expect(await run("echo 'fn f() { clamp() }' >tests/x.rs; cargo test", KEEP)).toMatchObject({
      exitCode: 101,
      lines: ["failed:missing shop:"],
    });
  });

  test("a process that a test leaves behind is not waited for", async () => {
    const { run } = project({
      ...FILES,
      "tests/good.rs": `#[test] fn leaks() {
        std::process::Command::new("sh").args(["-c", "while [ -e Cargo.toml ]; do sleep 0.1; done"]).spawn().unwrap();
      }`,
    });
    const ran = await run("cargo test --test good && rm Cargo.toml");
    expect(ran).toMatchObject({ exitCode: 0, lines: ["passed good: leaks"] });
  });

  test.skipIf(!has("cargo-nextest"))("nextest", async () => {
    const ran = await project(FILES).run("cargo nextest run -j1", KEEP);
    expect(ran, ran.output).toMatchObject({
      exitCode: 0,
      lines: ["failed:assertion shop: tests::wrong", "passed shop::good: adds"],
    });
    expect(await ran.only("tests/good.rs")).toMatchObject({ exitCode: 0, lines: ["passed shop::good: adds"] });
  });
});

test.skipIf(!has("mvn"))("Maven, whose old reports are not read", async () => {
  const { run, cwd } = project({});
  cpSync(new URL("../../fixtures/maven", import.meta.url), cwd, { recursive: true });
  const good = ["passed shop.GoodTest: adds", "skipped shop.GoodTest: later"];
  const ran = await run("mvn -B -o -q test", KEEP);
  expect(ran).toMatchObject({
    exitCode: 0,
    lines: [
      "failed:assertion shop.BadTest: wrong",
      "failed:error shop.BadTest: crashes",
      "failed:missing shop.BadTest: absent",
      ...good,
    ],
  });
  expect(await ran.only("src/test/java/shop/GoodTest.java")).toMatchObject({ exitCode: 0, lines: good });
  expect((await run("true")).results).toBeUndefined();
});

test.skipIf(!has("ctest"))("ctest", async () => {
  const { run } = project({
    "CMakeLists.txt": `cmake_minimum_required(VERSION 3.21)\nproject(shop NONE)\nenable_testing()
      add_test(wrong false)\nadd_test(adds true)\nadd_test(absent ./nowhere)
      add_test(later true)\nset_tests_properties(later PROPERTIES DISABLED TRUE)`,
  });
  const lines = ["failed:assertion : wrong", "failed:missing : absent", "passed : adds", "skipped : later"];
  expect(await run("cmake -B build && ctest --test-dir build")).toMatchObject({ exitCode: 8, lines });
  expect(await run("cd build && ctest --stop-on-failure", KEEP)).toMatchObject({ exitCode: 0, lines });
  expect((await run("ctest --test-dir build -R nomatch")).results).toMatchObject({ tests: [] });
});

test.skipIf(!has("prove"))("prove", async () => {
  const { run } = project({
    "t/good.t":
      'use Test::More; subtest sum => sub { ok 1, "adds"; done_testing }; ok 1; TODO: { local $TODO = "x"; ok 0, "later" } done_testing;',
    "t/bad.t": 'use Test::More tests => 1; is 1, 2, "wrong";',
    "t/broken.t": "use Nowhere;",
    "t/exits.t": 'print "1..1\\nok 1 - fine\\n"; exit 3;',
    "bail.t": 'use Test::More; BAIL_OUT("no");',
  });
  const good = ["passed t/good.t: #2", "passed t/good.t: sum > adds", "skipped t/good.t: later"];
  const ran = await run("prove -r t", KEEP);
  expect(ran).toMatchObject({
    exitCode: 0,
    lines: [
      "failed:assertion t/bad.t: wrong",
      "failed:error t/exits.t:",
      "failed:missing t/broken.t:",
      "passed t/exits.t: fine",
      ...good,
    ],
  });
  expect(ran.results.isCut).toBeUndefined();
  expect(await ran.only("t/good.t")).toMatchObject({ exitCode: 0, lines: good });
  expect((await run("prove bail.t t")).results.isCut).toBe(true);
});
