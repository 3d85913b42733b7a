import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { run, status } from "../../../index.ts";
import { quote } from "../../../protocols/text.ts";
import { hasSandbox, scratchFolder } from "../../support/environment.ts";
import { modelFor, night } from "../../support/night.ts";
import { build, FILES, feature, makeRepository, planOf, put, testCase } from "../../support/project.ts";

const hasLfs = spawnSync("git", ["lfs", "version"]).status === 0;
const hasReftable = spawnSync("git", ["init", "-h"], { encoding: "utf8" }).stdout.includes("ref-format");
const LOCAL = "git -c protocol.file.allow=always";

afterEach(() => vi.unstubAllEnvs());

/** The same repository, seen from another folder. */
const from = (repository, root) => ({ ...repository, root, sh: (script) => repository.sh(script, root) });

function cloneOf(origin, flags) {
  const root = join(scratchFolder(), "clone");
  origin.sh(`git config uploadpack.allowFilter true; git clone -q ${flags} file://"$PWD" '${root}'`);
  return from(origin, root);
}

/** Builds one feature, and checks that it lands on the user's commit with all that is theirs left as it was. */
async function lands(repository, { steps = [], ...more } = {}) {
  const look = () =>
    repository.sh(`git status --porcelain=v2 --branch; git worktree list; git tag
      cd "$(git rev-parse --git-common-dir)"; cat config; ls hooks`);
  const before = look();
  const result = await night({ repository, workers: { a: [[build("a"), ...steps]] }, ...more });
  expect([result.status.reason, result.of.a.failure, result.states]).toEqual([undefined, undefined, { a: "passed" }]);
  expect(look()).toBe(before);
  expect(repository.sh("git rev-parse result~")).toBe(repository.sh("git rev-parse HEAD"));
  const changed = repository.sh("git diff-tree -r -z --name-only HEAD result").split("\0").slice(0, -1);
  const notices = result.journal.flatMap(({ type, text }) => (type === "notice" ? [text] : [])).join("\n");
  return { ...result, notices, others: changed.filter((path) => !["src/a.js", "test/a.test.js"].includes(path)) };
}

async function refusalIn({ root }, options = {}) {
  const model = await modelFor();
  const common = { cwd: root, connection: model.connection, sandbox: hasSandbox };
  const error = await run({ ...common, plan: planOf([feature("a")]), ...options }).catch((thrown) => thrown);
  expect(error.name).toBe("Refusal");
  expect(model.requests).toEqual([]);
  return error.message;
}

test("a detached HEAD, from a subfolder, with sha256, no identity, and GIT_DIR naming another repository", async () => {
  const other = makeRepository();
  vi.stubEnv("GIT_DEFAULT_HASH", "sha256");
  const repository = makeRepository();
  repository.sh("git switch -q --detach; git commit -q --allow-empty -m detached");
  vi.stubEnv("HOME", scratchFolder());
  vi.stubEnv("GIT_DIR", join(other.root, ".git"));
  vi.stubEnv("GIT_INDEX_FILE", join(other.root, ".git/index"));
  const sh = (script) => repository.sh(`unset GIT_DIR GIT_INDEX_FILE; ${script}`);
  const { of, root } = await lands({ sh, root: join(repository.root, "src") });
  expect(of.a.commit).toHaveLength(64);
  expect(sh("git log -1 --format='%an <%ae>' result")).toBe("Coppice <coppice@localhost>");
  expect((await status({ cwd: root })).features).toMatchObject([{ passes: true }]);
  expect(other.sh("git branch; git status --porcelain; ls .git | grep coppice || true")).toBe("* main");
});

test("a bare repository is refused, and a worktree of it works, on any branch", async () => {
  const origin = makeRepository();
  const bare = cloneOf(origin, "--bare");
  expect(await refusalIn(bare)).toMatch(/is a bare repository.*git worktree add/);
  const linked = join(scratchFolder(), "linked");
  bare.sh(`git worktree add -q -b 'größe/$x#1' '${linked}'`);
  await lands(from(origin, linked));
});

test.skipIf(!hasReftable)("refs in a reftable", async () => {
  const clone = cloneOf(makeRepository(), "--ref-format=reftable");
  await lands(clone);
  clone.sh("git switch -q --orphan fresh");
  expect(await refusalIn(clone, { branch: "fresh" })).toContain("Choose another name with --branch");
});

test("hooks do not run, commits are not signed", async () => {
  const repository = makeRepository();
  const trace = join(scratchFolder(), "ran");
  repository.sh(`mkdir ../hooks; cd ../hooks
    for hook in pre-commit commit-msg post-commit post-checkout reference-transaction post-index-change; do
      printf '#!/bin/sh\\n[ -n "$MINE" ] || { touch ${trace}; exit 1; }\\n' > $hook; chmod +x $hook
    done
    cp * ../garden/.git/hooks; hooks=$PWD; cd ../garden
    git config core.hooksPath $hooks; git config commit.gpgSign true; git config gpg.program $hooks/pre-commit`);
  const sh = (script) => repository.sh(`export MINE=1; ${script}`);
  await lands({ ...repository, sh });
  expect(existsSync(trace)).toBe(false);
});

test("odd characters in the repository's path and in file names", async () => {
  const names = ["-rf", "a b.txt", `it's "so".txt`, "*[a]?.txt", "größe 庭.txt", ":(top)x", "$(x)`y`\\z", "a\nb"];
  const files = { ...FILES, ...Object.fromEntries(names.map((name) => [`old/${name}`, "old\n"])) };
  const repository = makeRepository({ files, name: `-my 'gar"den' [1]* $HOME 庭` });
  const { others } = await lands(repository, {
    project: { init: names.map((name) => `touch ${quote(`./${name}.local`)}`).join("\n") },
    steps: [names.map((name) => `echo new | tee ${quote(`./${name}`)} ${quote(`old/${name}`)}`).join("\n")],
  });
  expect(others.sort()).toEqual(names.flatMap((name) => [name, `old/${name}`]).sort());
});

test("settings for another system: autocrlf, and no file modes or links", async () => {
  const repository = makeRepository();
  repository.sh("git config core.autocrlf true; git config core.fileMode false; git config core.symlinks false");
  const { others, sh } = await lands(repository, {
    steps: ["printf 'true\\r\\n' > go.sh; chmod +x go.sh; ln -s go.sh link"],
  });
  expect(others).toEqual(["go.sh", "link"]);
  expect(sh("git ls-tree --format='%(objectmode) %(objectsize)' result go.sh link")).toBe("100755 6\n120000 5");
});

test("npm workspaces resolve to the worktree's own packages", async () => {
  const files = {
    ...FILES,
    ".gitignore": "node_modules\n",
    "package.json": JSON.stringify({ name: "garden", workspaces: ["packages/*"] }),
    "packages/soil/package.json": JSON.stringify({ name: "soil", version: "1.0.0" }),
    "packages/soil/index.js": "exports.ph = 6;\n",
  };
  const { others } = await lands(makeRepository({ files }), {
    project: { init: "npm install --offline --no-audit --no-fund --no-update-notifier" },
    steps: [
      put("packages/soil/index.js", "exports.ph = 7;"),
      put("test/a.test.js", testCase("soil is neutral", 'assert.equal(require("soil").ph, 7);')),
    ],
  });
  expect(others).toEqual(["packages/soil/index.js"]);
});

test("nested submodules are there to read, an uninitialised one stays empty, and edits to them are refused", async () => {
  const [inner, outer] = ["inner", "outer"].map((name) => makeRepository({ name, files: { [`${name}.txt`]: name } }));
  outer.sh(`${LOCAL} submodule -q add '${inner.root}' inner; git commit -qm nest`);
  const repository = makeRepository();
  repository.sh(`${LOCAL} submodule -q add '${outer.root}' 'lib/out er'; ${LOCAL} submodule -q add '${inner.root}' spare
    ${LOCAL} submodule -q update --init --recursive; git commit -qm submodules; git submodule -q deinit spare`);
  const { others, notices, model } = await lands(repository, {
    project: { test: "cat lib/*/outer.txt lib/*/inner/inner.txt >/dev/null && sh suite.sh" },
    workers: {
      a: [
        [build("a"), "echo more | tee -a lib/*/inner/inner.txt 'lib/out er/new.js' spare/new.js"],
        ["true"],
        ["true"],
      ],
    },
  });
  expect(others).toEqual([]);
  expect(notices).toContain("These submodules are not checked out, and stay empty: spare.");
  expect(model.shown("worker")).toContain("will not be committed: spare/new.js, lib/out er/new.js");
  expect(model.shown("worker")).toContain("Edits inside submodules were left out: lib/out er/inner/inner.txt");
});

test("a submodule's own filters do not run, and a file that is dirty on checkout there is no edit", async () => {
  const library = makeRepository({ name: "library", files: { "old.bat": "one\r\n", "a.key": "stored\n" } });
  library.sh(
    `${put(".gitattributes", "*.bat text\n*.key filter=open")}; git add .gitattributes; git commit -qm attributes`,
  );
  const repository = makeRepository();
  repository.sh(`${LOCAL} submodule -q add '${library.root}' lib; git commit -qm library
    git -C lib config filter.open.smudge 'echo DECRYPTED'; git -C lib checkout -q .; git config submodule.lib.ignore all`);
  const { model, of } = await lands(repository, { steps: ["cat lib/a.key"] });
  expect([model.results("worker")[1], of.a.failedAttempts]).toEqual(["stored", 0]);
});

test.skipIf(!hasLfs)("LFS files are whole in worktrees and pointers in commits, and none is downloaded", async () => {
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
  const repository = makeRepository({ files: { ...FILES, ".gitattributes": "*.bin filter=lfs -text\n" } });
  expect(await refusalIn(repository)).toContain("git lfs install");
  const store = await modelFor();
  // The test's own git must not have LFS write to the config that it compares.
  const spare = join(scratchFolder(), "config");
  writeFileSync(spare, "[core]\nhooksPath = /dev/null\n");
  const absent = `version https://git-lfs.github.com/spec/v1\noid sha256:${"1".repeat(64)}\nsize 5`;
  repository.sh(`git lfs install --local --skip-repo; echo photo > old.bin; ${put("absent.bin", absent)}
    git config -f .lfsconfig lfs.url ${store.url}; git add -A; git commit -qm photos
    rm -f .git/hooks/p{re-push,ost-checkout,ost-commit,ost-merge}; git config core.hooksPath ../hooks
    git config --unset lfs.repositoryformatversion`);
  const { sh, others, notices, model } = await lands(
    {
      ...repository,
      sh: (script) =>
        repository.sh(`git() { GIT_CONFIG=${spare} command git -c core.hooksPath=/dev/null "$@"; }; ${script}`),
    },
    {
      project: { test: "grep -q photo old.bin && sh suite.sh" },
      steps: ["echo drawing > new.bin; head -c 11000000 /dev/zero > big.bin"],
    },
  );
  expect(others).toEqual(["big.bin", "new.bin"]);
  expect(notices).toContain("stay pointers: absent.bin. To use them: git lfs fetch");
  expect(model.shown("worker")).toContain("only Git LFS pointers here. Leave them as they are: absent.bin");
  expect(store.requests).toEqual([]);
  expect(existsSync(join(repository.root, "../hooks"))).toBe(false);
  expect(sh("git show result:new.bin")).toContain("oid sha256:");
  expect(sh("git show result:new.bin | git lfs smudge")).toBe("drawing");
});

test("a shallow, partial and sparse clone is built whole, or refused if its files cannot be fetched", async () => {
  const origin = makeRepository();
  origin.sh("echo tulips >> src/beds.txt; git commit -qam more");
  const clone = cloneOf(origin, "--depth 1 --filter=blob:none --sparse");
  clone.sh("git sparse-checkout set --sparse-index docs");
  origin.sh("mv .git ../away");
  expect(await refusalIn(clone)).toMatch(/partial clone lacks files.*git archive/s);
  origin.sh("mv ../away .git");
  const { others, notices } = await lands(clone, { steps: ["echo lilies >> src/beds.txt"] });
  expect(others).toEqual(["src/beds.txt"]);
  expect(notices).not.toContain("Uncommitted");
  expect(existsSync(join(clone.root, "src"))).toBe(false);
});

test("a home folder that is the repository needs another place for worktrees", async () => {
  const repository = makeRepository();
  vi.stubEnv("HOME", repository.root);
  expect(await refusalIn(repository)).toContain("Set XDG_STATE_HOME");
  vi.stubEnv("XDG_STATE_HOME", scratchFolder());
  await lands(repository);
});

test("with no commit and no suite, a plan is refused and leaves nothing", async () => {
  const repository = makeRepository({ files: null });
  expect(await refusalIn(repository)).toContain("before any feature is built");
  expect(await refusalIn(repository, { branch: "main" })).toContain("Choose another name with --branch");
  expect(repository.sh("git for-each-ref; ls .git/coppice/runs")).toBe("");
});

test("a result branch that git cannot make is refused", async () => {
  const repository = makeRepository();
  repository.sh("git branch coppice");
  expect(await refusalIn(repository)).toContain("beside coppice. Rename that, or use --branch");
  for (const branch of ["a..b", "-x", "HEAD", "main", "main/x"])
    expect(await refusalIn(repository, { branch })).toContain("--branch");
});

test("a folder that is in no repository, and a git that is too old, are refused", async () => {
  expect(await refusalIn({ root: scratchFolder() })).toContain("git init");
  const repository = makeRepository();
  const [bin, git] = [scratchFolder(), execFileSync("bash", ["-c", "command -v git"], { encoding: "utf8" }).trim()];
  const wrapper = `#!/bin/sh\ncase "$*" in *--version) echo git version 2.34.1;; *) exec ${git} "$@";; esac\n`;
  writeFileSync(join(bin, "git"), wrapper, { mode: 0o755 });
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  expect(await refusalIn(repository)).toMatch(/needs git 2.38 or later.*found git version 2.34.1/);
});
