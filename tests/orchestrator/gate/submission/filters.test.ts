import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { accept, drop, retry, update } from "../../../../index.ts";
import { scratchFolder } from "../../../support/environment.ts";
import { night } from "../../../support/night.ts";
import { build, FILES, makeRepository, put } from "../../../support/project.ts";

const hasGitCrypt = spawnSync("git-crypt", ["--version"]).status === 0;
const ROT13 = "for way in clean smudge; do git config filter.$name.$way 'tr A-Za-z N-ZA-Mn-za-m'; done";

function encrypted(name, setUp, after = "") {
  const repository = makeRepository({ files: { ...FILES, "notes.txt": "notes\n" } });
  repository.sh(`name=${name}; ${setUp}; ${put(".gitattributes", `private/** filter=${name}`)}
    ${put("private/old.txt", "first")}; ${put("private/moved.txt", "second")}; git add -A; git commit -qm private; ${after}`);
  return repository;
}

/** The paths that hold the marker in any commit that a branch has ever named. */
const leaks = ({ sh }) => sh("git grep -la PLAIN-MARKER $(git rev-list --all --reflog) -- || true");

test.for([
  ["a filter with any name", "scramble", ROT13, ""],
  ["a filter that is not set up", "scramble", ROT13, "git config --remove-section filter.scramble"],
  ["git-crypt", "git-crypt", "git-crypt init", ""],
  ["git-crypt, locked", "git-crypt", "git-crypt init", "git-crypt lock"],
])("no plain text reaches a path of %s, and the rest lands", async ([, name, setUp, after], { skip }) => {
  skip(name === "git-crypt" && !hasGitCrypt);
  const repository = encrypted(name, setUp, after);
  const steps = `echo PLAIN-MARKER | tee -a private/new.txt private/old.txt; mv notes.txt private/
    echo PLAIN-MARKER > private/$'\\377'.txt || true; mv private/moved.txt private/there.txt`;
  const { states, sh, model, status, journal } = await night({
    repository,
    workers: { a: [[build("a"), steps], ["true"]] },
  });
  expect(states).toEqual({ a: "passed" });
  expect(leaks(repository)).toBe("");
  expect(sh("git diff-tree -r -M --name-status main result -- private notes.txt")).toBe(
    "R100\tprivate/moved.txt\tprivate/there.txt",
  );
  const told = /Changes to private\/new.txt, private\/notes.txt, private\/old.txt.* were left out: the git filter/;
  expect(model.shown("worker")).toMatch(told);
  expect(journal).toContainEqual(expect.objectContaining({ type: "notice", text: expect.stringMatching(told) }));
  expect(sh("cat agents/a/left-out/*/private/new.txt", status.folder)).toBe("PLAIN-MARKER");
});

test.each([
  ["removing the attributes", "rm .gitattributes", "private"],
  ["overriding them", put("private/.gitattributes", "* -filter"), "private"],
  ["giving the filter another folder", "echo 'more/** filter=scramble' >> .gitattributes", "more"],
])("nor by %s", async (_, step, folder) => {
  const repository = encrypted("scramble", ROT13);
  const steps = [build("a"), step, put(`${folder}/new.txt`, "PLAIN-MARKER")];
  const { states, sh } = await night({ repository, workers: { a: [steps, ["true"]] } });
  expect(states).toEqual({ a: "passed" });
  expect(leaks(repository)).toBe("");
  expect(sh("git diff --name-only main result")).toBe("src/a.js\ntest/a.test.js");
});

test("nor where only the user's own attributes name the filter", async () => {
  const repository = makeRepository();
  repository.sh(`name=scramble; ${ROT13}; ${put(".git/info/attributes", "*.key filter=scramble")}`);
  const { states } = await night({
    repository,
    workers: { a: [[build("a"), put("a.key", "PLAIN-MARKER")], ["true"]] },
  });
  expect([states.a, leaks(repository)]).toEqual(["passed", ""]);
});

test("nor where the user has begun to encrypt since the run began", async () => {
  const { at, sh, again } = await night({
    workers: { a: [[build("a"), put("private/new.txt", "PLAIN-MARKER")], ["true"]] },
  });
  sh(
    `name=scramble; ${ROT13}; ${put(".gitattributes", "private/** filter=scramble")}; git add -A; git commit -qm hide`,
  );
  for (const order of [accept, update]) await expect(order(at)).rejects.toThrow("private/new.txt as plain text");
  await drop("a", at);
  await update(at);
  await retry("a", "", at);
  expect((await again()).states).toEqual({ a: "passed" });
  expect(sh("git diff --name-only main result")).toBe("src/a.js\ntest/a.test.js");
});

test("a filter that tidies runs as the user has it, and never as a worker has changed it", async () => {
  const trace = join(scratchFolder(), "ran");
  const attributes = "*.nb filter=tidy\n*.ipynb filter=nbstripout\n*.c filter=dates\n";
  const repository = makeRepository({
    files: { ...FILES, ".gitattributes": attributes, "tidy.sh": "sed /^output/d\n" },
  });
  repository.sh("git config filter.tidy.clean 'sh tidy.sh'; git config filter.dates.smudge cat");
  const steps = [
    build("a"),
    put("a.nb", "code\noutput 1"),
    put("a.ipynb", "{}"),
    put("a.c", "$Date$"),
    put("tidy.sh", `touch ${trace}; cat`),
  ];
  const { of, sh } = await night({ repository, workers: { a: [steps] } });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
  expect(sh("git show result:a.nb result:a.ipynb result:a.c")).toBe("code\n{}\n$Date$");
  expect(existsSync(trace)).toBe(false);
});
