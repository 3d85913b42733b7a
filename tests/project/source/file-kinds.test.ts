import { expect, test } from "vitest";
import { isConventionalTest, isSnapshotOf, soundsLikeTest } from "../../../project/source/file-kinds.ts";

test("names tell tests from code", () => {
  const tests = ["a_test.go", "src/test/java/A.java", "spec/lib/a.rb", "test-utils/a.js", "fixtures/a.json", "a.snap"];
  tests.push("t/a.t", "t/lib/Helper.pm", "conftest.py");
  const code = ["src/spec/parser.js", "app/fixtures/users.json", "latest.js", "contest/a.js", "specs/1-app/spec.md"];
  code.push("src/snapshots/take.ts", "src/t/index.ts", ".github/workflows/test.yml");
  expect([...tests, ...code].filter(isConventionalTest)).toEqual(tests);
  const scripts = ["checks/a.sh", "runTests.js", "runtests.py", "verify-a.sh"];
  expect([...scripts, "checkout.js", "inspect.js", "src/check.js"].filter(soundsLikeTest)).toEqual(scripts);
});

test.each([
  ["src/a.test.js", "src/__snapshots__/a.test.js.snap", "src/__snapshots__/b.test.js.snap"],
  ["p/a.test.js", "p/__snapshots__/a.test.js.snap", "q/__snapshots__/a.test.js.snap"],
  ["test/a.js", "test/snapshots/a.js.md", "test/fixtures/a.js"],
  ["e2e/a.spec.ts", "e2e/a.spec.ts-snapshots/home.png", "e2e/b.spec.ts-snapshots/home.png"],
  ["tests/test_a.py", "tests/__snapshots__/test_a.ambr", "tests/__snapshots__/test_b.ambr"],
  ["tests/cli.rs", "tests/snapshots/cli__help.snap", "tests/snapshots/api__help.snap"],
  ["pkg/a_test.go", "pkg/testdata/TestA.golden", "other/testdata/TestA.golden"],
])("the snapshot of %s is %s, and not %s", (file, own, other) => {
  expect([own, other].map((path) => isSnapshotOf(file, path))).toEqual([true, false]);
});
