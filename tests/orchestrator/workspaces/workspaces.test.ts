import { expect, test } from "vitest";
import { night } from "../../support/night.ts";
import { build, FILES, feature, makeRepository, put } from "../../support/project.ts";

const once = { attempts: 1 };

test("set-up runs again when dependencies change", async () => {
  const { states } = await night({
    files: { ...FILES, "requirements.txt": "spade\n" },
    project: { init: "mkdir -p vendor; cp requirements.txt vendor" },
    features: [feature("a", { check: "grep rake vendor/requirements.txt" })],
    workers: { a: [["echo rake >> requirements.txt"]] },
    options: once,
  });
  expect(states).toEqual({ a: "passed" });
});

test("declared caches outlive a checkout, and other ignored files do not", async () => {
  const { states } = await night({
    files: {
      ...FILES,
      ".gitignore": "out/\n*.local\n",
      "suite.sh": "[ ! -f src/a.js ] || [ -f out/kept -a ! -f x.local ]\n",
    },
    project: { caches: ["out"] },
    features: [feature("a", { check: "test -f src/a.js && mkdir -p out && touch out/kept x.local" })],
    options: once,
  });
  expect(states).toEqual({ a: "passed" });
});

test("a lockfile conflict is settled by making the lockfile again", async () => {
  const packageOf = (name) => JSON.stringify({ name, version: "1.0.0" });
  const lock = "npm install --package-lock-only --offline --no-audit --no-fund";
  const repository = makeRepository({
    files: {
      ...FILES,
      "package.json": JSON.stringify({ name: "garden", workspaces: ["p/*"] }),
      "p/z/package.json": packageOf("z"),
    },
  });
  repository.sh(`${lock} && git add -A && git commit -qm lock`);
  const add = (id) => [[build(id), put(`p/${id}/package.json`, packageOf(id)), lock]];
  const { status, sh } = await night({ repository, workers: { a: add("a"), b: add("b") }, options: once });
  expect(status.features).toMatchObject(Array(2).fill({ passes: true, conflicts: 0 }));
  const { packages } = JSON.parse(sh("git show result:package-lock.json"));
  expect(Object.keys(packages).filter((path) => path.startsWith("p/"))).toEqual(["p/a", "p/b", "p/z"]);
});
