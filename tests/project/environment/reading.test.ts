import { chmodSync, copyFileSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { differencesFromShell } from "../../../project/environment/differences-from-shell.ts";
import { restrictedPaths } from "../../../project/environment/paths/hidden.ts";
import { resolveSettings } from "../../../protocols/settings/settings.ts";
import { hasSandbox, isolates, scratchFolder } from "../../support/environment.ts";
import { turnOf } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, FILES, feature, makeRepository, planOf, writeFiles } from "../../support/project.ts";
import { sandboxesFor } from "../../support/sandboxes.ts";

afterEach(() => void vi.unstubAllEnvs());

/** A home folder with these programs on PATH, and these other files. */
function homeWith(programs, files = {}) {
  const [home, repository] = [scratchFolder(), makeRepository()];
  writeFiles(home, { ".gitconfig": "[user]\nname = A\nemail = a@example.com\n", ...programs, ...files });
  for (const path of Object.keys(programs)) chmodSync(join(home, path), 0o755);
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", [...Object.keys(programs).map((path) => dirname(join(home, path))), process.env.PATH].join(":"));
  return { home, repository };
}
const prints = (text) => `#!/bin/sh\nprintf ${text}\n`;

describe.skipIf(!hasSandbox)("the user's folders on PATH", () => {
  test("toolchains work, and what lies beside and among them cannot be read", async () => {
    const planted = [
      ...[".ssh/id", ".aws/credentials", ".cargo/credentials.toml", ".npmrc", "notes.txt", "sdk/notes.txt"],
      ...["bin/.env", "bin/notes.txt", "bin/old/deploy", "sdk/bin/.env", "sdk/bin/prod.env", "ops/lib/keys.sh"],
      ...["venv/pip.conf", "venv/bin/activate", "venv/app.py", "conda/conda-meta/state", "conda/.env"],
      ...["conda/envs/other/conda-meta/state", ".nvm/versions/node/v20/bin/activate", "own/lib/keys.sh"],
    ];
    const launcher = `#!/bin/sh\nprintf e; exit\nif __name__ == '__main__':\n    sys.argv[0] = 1\n`;
    const { home, repository } = homeWith(
      {
        ...{ ".nvm/versions/node/v22/bin/a": prints("a"), "sdk/bin/b": prints("b"), "venv/bin/c": prints("c") },
        ...{ "conda/bin/d": prints("d"), ".local/bin/e": launcher, ".local/bin/mine": prints("private") },
        ...{
          "bin/deploy": prints("private"),
          "ops/bin/release": prints("private"),
          "own/bin/ship": prints("private"),
          ".cargo/bin/g": "",
        },
      },
      {
        ...Object.fromEntries(planted.map((path) => [path, "private\n"])),
        ...{ "sdk/lib/data.jar": "h", "named/data": "i", "venv/pyvenv.cfg": "", "ops/.git/HEAD": "" },
        ".nvm/versions/node/v22/etc/npmrc": "fund=false\n//m.test/:_authToken=private\n",
      },
    );
    symlinkSync("../sdk/bin/b", join(home, "bin/f"));
    symlinkSync("../notes.txt", join(home, "bin/linked"));
    copyFileSync(realpathSync("/usr/bin/true"), join(home, ".cargo/bin/g"));
    chmodSync(join(home, ".cargo/bin/g"), 0o755);
    const open = await sandboxesFor({ readPaths: ["~/named/"] }, repository);
    for (const { sh } of [await open(), await open({ isSetUp: true })]) {
      expect(await sh(`a; b; c; d; e; f; g && cat ${home}/sdk/lib/data.jar ${home}/named/data`)).toBe("abcdebhi");
      expect(await sh(`grep -Rls private ${home} ${planted.map((path) => join(home, path)).join(" ")}`)).toBe("");
    }
    expect(differencesFromShell(resolveSettings(), repository.root).join()).toMatch(
      /mine, deploy, linked, release.*"readPaths"/,
    );
  });

  test("a script of the user's own runs if their plan names it, or readPaths does", async () => {
    const { repository } = homeWith(
      Object.fromEntries(["a", "b", "c"].map((name) => [`bin/my-${name}`, prints(name)])),
    );
    const { model } = await night({
      repository,
      features: [feature("a", { check: "my-a && node test/a.test.js" })],
      workers: { a: [["my-a; my-b; my-c", build("a")]] },
      options: { readPaths: ["~/bin/my-b"] },
    });
    expect(model.results("worker")[0]).toMatch(/^ab.*my-c: command not found/);
  });

  test("a home folder that is reached through a link is as private", async () => {
    const { home, repository } = homeWith(
      { ".local/bin/deploy": "private" },
      { ".local/share/app/token": "private", ".local/lib/a.so": "" },
    );
    const link = join(scratchFolder(), "home");
    symlinkSync(home, link);
    vi.stubEnv("HOME", link);
    vi.stubEnv("PATH", process.env.PATH.replace(home, link));
    const { sh } = await (await sandboxesFor({}, repository))();
    expect(await sh(`grep -Rls private ${home} ${link}; ls ${link}/.local/lib`)).toBe("a.so");
  });

  test("a repository's own test command or plan shows none of the user's scripts", async () => {
    homeWith({ "bin/deploy": prints("private") });
    const suite = "node test/all.js # deploy";
    const committed = { "coppice.json": { test: suite }, "plan.json": planOf([feature("a")], { test: suite }) };
    for (const [name, content] of Object.entries(committed)) {
      const repository = makeRepository({ files: { ...FILES, [name]: JSON.stringify(content) } });
      const options = name === "plan.json" ? { plan: name } : {};
      const { model } = await night({ repository, options, workers: { a: [["deploy", build("a")]] } });
      expect(model.results("worker")[0], name).toContain("command not found");
    }
  });

  test("a hidden folder is not shown for the sake of its tools", async () => {
    const answers = scratchFolder();
    writeFiles(answers, { "bin/tool": "", "lib/solution.js": "the-answer" });
    vi.stubEnv("PATH", `${answers}/bin:${process.env.PATH}`);
    const seen = async (settings) => (await (await sandboxesFor(settings))()).sh(`cat ${answers}/lib/*`);
    expect(await seen({})).toBe("the-answer");
    expect(await seen({ hidePaths: [answers] })).not.toContain("the-answer");
  });
});

describe.skipIf(!isolates)("the system's folders", () => {
  test("what not everyone can read is found, and a folder full of it counts once", async () => {
    const root = scratchFolder();
    const many = Array.from({ length: 60 }, (_, i) => `many/${i}`);
    const closed = ["a/key", "tool/key", "app/node_modules/key", ...many];
    writeFiles(root, Object.fromEntries(["open", "a/.env", "locked/inner", ...closed].map((path) => [path, ""])));
    for (const path of closed) chmodSync(join(root, path), 0o640);
    chmodSync(join(root, "locked"), 0o750);
    chmodSync(root, 0o755);
    mkdirSync(join(root, "empty"));
    const found = await restrictedPaths([join(root, "tool")], [root, join(root, "missing")]);
    expect(found.sort()).toEqual(["a/.env", "a/key", "locked", "many"].map((path) => join(root, path)));
  });

  test("no such file in /etc can be read, even by root's commands", async () => {
    const { sh } = await (await sandboxesFor())();
    expect(await sh("find /etc -type f ! -perm -o=r -readable -size +0 2>/dev/null; head -c 5 /etc/group")).toBe(
      "root:",
    );
  });
});

describe.skipIf(!hasSandbox)("history", () => {
  const EVERYTHING = "git cat-file --batch-all-objects --batch; git for-each-ref; git config --list; git reflog";
  function withPrivateWork(repository = makeRepository()) {
    repository.sh(`git tag -a v1 -m release; git commit -q --allow-empty -m second
      git switch -qc private-idea; echo private > idea; git add idea; git commit -qm private; git tag private-tag; git switch -q main
      echo private > .env; git add -f .env; git stash -q; git gc -q; echo private > staged; git add staged
      git remote add origin https://me:private@git.test/garden`);
    return repository;
  }

  test("commands read what leads to their commit, and nothing else of the user's repository", async () => {
    const repository = withPrivateWork();
    const open = await sandboxesFor({}, repository);
    for (const { sh } of [await open(), await open({ isSetUp: true })]) {
      expect(await sh(`{ ${EVERYTHING}; grep -rs private ${repository.root}; } | grep -a private`)).toBe("");
      expect(await sh("git log --format=%s main; git describe --abbrev=0; git fsck --no-dangling")).toBe(
        "second\nstart\nv1",
      );
    }
    const { sh, exec } = await open();
    expect(await sh("touch a.pyc; echo tulips >> src/beds.txt; git status --short; git diff | tail -1")).toBe(
      "M src/beds.txt\n+tulips",
    );
    expect((await exec("git add -A")).exitCode).toBe(128);
  });

  test("a worker reads what has landed, and its own earlier try", async () => {
    const look = `git log --format=%s; git diff HEAD --name-only; git log -p | grep -c tulips; { ${EVERYTHING}; } | grep -ac private`;
    const { model, states } = await night({
      repository: withPrivateWork(),
      features: [feature("a"), feature("b", { dependsOn: ["a"] })],
      workers: {
        a: [[`echo tulips > a.txt; ${build("a")}`]],
        b: [["echo try > b.txt"], [`${look}; true`, build("b")]],
      },
    });
    expect(states).toEqual({ a: "passed", b: "passed" });
    expect(model.results("worker", "b")).toContainEqual(expect.stringMatching(/^.*a\nsecond\nstart\nb\.txt\n1\n0$/));
  });

  test("it is still there for a worker that goes on after a pause", async () => {
    const stop = new AbortController();
    const steps = ["echo tulips >> src/beds.txt", "git log --format=%s; git diff HEAD | tail -1", build("a")];
    const { model, again } = await night({
      workers: { a: [steps] },
      options: { signal: stop.signal },
      intercept: (asked) => (asked.role === "worker" && turnOf(asked) === 1 ? stop.abort() : undefined),
    });
    expect((await again()).states).toEqual({ a: "passed" });
    expect(model.results("worker")[1]).toBe("start\n+tulips");
  });

  test("a clone without old trees has its commits, a tag of a tag, and the point where origin has gone on", async () => {
    const { sh, root } = makeRepository();
    sh(`git config uploadpack.allowFilter true; git tag -am v v0; git tag -am v v1 v0; git tag -d v0
      echo tulips >> src/beds.txt; git commit -qam second; git clone -q --filter=tree:0 "file://$PWD" .git/clone
      git commit -q --allow-empty -m later; git -C .git/clone fetch -q`);
    const clone = await (await sandboxesFor({}, { root: join(root, ".git/clone") }))();
    expect(await clone.sh("git log --format=%s origin/main; git describe --abbrev=0")).toBe("second\nstart\nv1");
  });

  test("a very long history is cut short, and a shallow clone stays whole", async () => {
    const repository = makeRepository();
    repository.sh(`git tag old; for i in $(seq 10050); do
      printf 'commit refs/heads/main\\ncommitter A <a@b.test> %s +0000\\ndata 0\\n' $((2000000000 + i)); [ $i != 1 ] || echo 'from HEAD^0'
    done | git fast-import --quiet; git clone -q --depth 2 "file://$PWD" .git/shallow-clone`);
    const count = "git rev-list --count HEAD; git tag; git fsck --no-dangling";
    expect(await (await (await sandboxesFor({}, repository))()).sh(count)).toBe("10001");
    expect(
      await (await (await sandboxesFor({}, { root: join(repository.root, ".git/shallow-clone") }))()).sh(count),
    ).toBe("2");
  });
});
