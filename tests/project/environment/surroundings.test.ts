import { chmodSync, chownSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { differencesFromShell } from "../../../project/environment/differences-from-shell.ts";
import { resolveSettings } from "../../../protocols/settings/settings.ts";
import { hasSandbox, isolates, scratchFolder } from "../../support/environment.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, feature, makeRepository, writeFiles } from "../../support/project.ts";
import { sandboxesFor } from "../../support/sandboxes.ts";

afterEach(() => void vi.unstubAllEnvs());

const stubEnv = (variables) => Object.entries(variables).map(([name, value]) => vi.stubEnv(name, value));
const saidTo = async (steps, rest = {}) =>
  (await night({ workers: { a: [[...steps, build("a")]] }, ...rest })).model.results("worker").slice(0, -1);

test.skipIf(!isolates)("paths have no dot folder, and file tools take them as commands print them", async () => {
  vi.stubEnv("XDG_STATE_HOME", join(scratchFolder(), ".state"));
  const repository = makeRepository();
  const { runner } = await (await sandboxesFor({}, repository))();
  const file = `${runner.cwd}/src/new.txt`;
  const steps = [
    "pwd -P; echo ~; git rev-parse --show-toplevel",
    call("write", { path: file, content: "one\n" }),
    call("edit", { path: file, old: "one", new: "two" }),
    call("read", { path: `file://${file}` }),
    call("search", { pattern: "two", path: `${runner.cwd}/src` }),
    call("write", { path: "/sandbox/home/stray", content: "" }),
  ];
  const [paths, , , read, found, refused] = await saidTo(steps, { repository });
  expect(runner.cwd).toMatch(/^\/sandbox\/work\/[\w-]+$/);
  expect(paths.split("\n")).toEqual([runner.cwd, "/sandbox/home", runner.cwd]);
  expect([read, found]).toEqual(["two", "src/new.txt:1:two"]);
  expect(refused).toContain("outside your worktree");
});

test("a scratch repository commits as the user, on their first branch", async () => {
  const repository = makeRepository();
  repository.sh(`git config user.name 'Ada "A" L'; git config init.defaultBranch trunk`);
  const commit = "cd $(mktemp -d); git init -q; git commit -q --allow-empty -m x; git log --format='%an %D'";
  expect(await saidTo([commit], { repository })).toEqual(['Ada "A" L HEAD -> trunk']);
});

test.each([hasSandbox, false])("set-up installs git hooks, and the user's stay as they were (%s)", async (sandbox) => {
  const repository = makeRepository();
  const look = () => [
    repository.sh("cat .git/config"),
    readdirSync(join(repository.root, ".git"), { recursive: true }).filter((path) => path.endsWith("pre-commit")),
  ];
  const before = look();
  const { sh } = await (await sandboxesFor({ sandbox }, repository))({ isSetUp: true });
  const install = `hooks=$(git rev-parse --git-path hooks); mkdir -p $hooks && touch $hooks/pre-commit &&
    git config core.hooksPath .githooks && git config core.hooksPath && git log --format=%s`;
  expect(await sh(install)).toBe(".githooks\nstart");
  expect(look()).toEqual(before);
});

test("commands get the user's flags, set-up their mirrors, and nobody a variable that quietens programs", async () => {
  stubEnv({ TERM: "dumb", CI: undefined, SHELL: "/bin/sh", GOFLAGS: "-tags=a,b -mod=mod" });
  stubEnv({
    COREPACK_NPM_REGISTRY: "http://mirror.test",
    MAVEN_OPTS: "-Dhttp.proxyPassword=x",
    HTTP_PROXY: "u:p@host",
  });
  const open = await sandboxesFor();
  const show =
    'echo "$TERM|$SHELL|$GOFLAGS|$COREPACK_NPM_REGISTRY|$CI$NO_COLOR$PAGER$MAVEN_OPTS" | cat - <(env | grep u:p@)';
  expect(await (await open()).sh(show)).toBe("xterm-256color|/bin/sh|-tags=a,b -mod=mod||");
  stubEnv({ TERM: "screen", CI: "1" });
  expect(await (await open({ isSetUp: true })).sh(show)).toBe("screen|/bin/sh|-tags=a,b -mod=mod|http://mirror.test|1");
});

test("settings files arrive whole but for their credentials", async () => {
  const home = scratchFolder();
  const mirror = (user) => `<mirrors><mirror><url>https://${user}m.test</url></mirror></mirrors>`;
  const files = {
    ".npmrc": ["registry=https://m.test\n//m.test/:_authToken=x\n", "registry=https://m.test"],
    ".yarnrc.yml": [
      "npmRegistries:\n  //m.test:\n    npmAuthToken: >-\n      x\nnpmScopes:\n  a:\n    npmRegistryServer: c\n",
      "npmScopes:\n  a:\n    npmRegistryServer: c",
    ],
    ".config/pypoetry/config.toml": [
      '[pypi-token]\npypi = "x"\n[installer]\nparallel = false\n',
      "[installer]\nparallel = false",
    ],
    ".gradle/gradle.properties": [
      "org.gradle.caching=true\nossrhPw=x\nsystemProp.sonar.login=x\n",
      "org.gradle.caching=true",
    ],
    ".gradle/init.gradle": ['value = "Bearer x"\n', "(no output)"],
    ".m2/settings.xml": [
      `<settings><!-- <password>x --><servers>\n<server><id>x</id></server></servers><properties><a.login>x</a.login></properties>${mirror("u:x@")}<proxy><password>\nx\n</password></proxy></settings>`,
      `<settings>${mirror("")}<proxy></proxy></settings>`,
    ],
  };
  writeFiles(home, Object.fromEntries(Object.entries(files).map(([path, [text]]) => [path, text])));
  const repository = makeRepository();
  vi.stubEnv("HOME", home);
  const said = await saidTo(
    Object.keys(files).map((path) => `cat ~/${path}`),
    { repository },
  );
  expect(said).toEqual(Object.values(files).map(([, kept]) => kept));
});

test("what Maven downloaded in one set-up is there for the next, and each has its own copy", async () => {
  const repository = makeRepository();
  const init = "[ -d ~/.m2/repository ] || { mkdir -p ~/.m2/repository; echo $RANDOM$RANDOM > ~/.m2/repository/jar; }";
  const rest = (branch) => ({ repository, project: { init }, options: { branch } });
  const step = "cat ~/.m2/repository/jar; echo changed > ~/.m2/repository/jar";
  await saidTo([step], rest("first"));
  const [second, third] = [await saidTo([step], rest("second")), await saidTo([step], rest("third"))];
  expect(second).toEqual([expect.stringMatching(/^\d+$/)]);
  expect(third).toEqual(second);
});

test("what cannot be read on PATH or in the home folder is passed over", async () => {
  const [home, repository] = [scratchFolder(), makeRepository()];
  writeFiles(home, { file: "", ".config/git/config": "", "locked/bin/tool": "" });
  for (const name of ["loop", ".npmrc", ".config/git/ignore"]) symlinkSync(join(home, name), join(home, name));
  if (process.getuid() === 0) chownSync(join(home, "locked"), 12_345, 12_345);
  chmodSync(join(home, "locked"), 0);
  const odd = ["loop", "file", "locked/bin"].map((name) => join(home, name));
  stubEnv({ HOME: home, PATH: [...odd, process.env.PATH].join(":"), SSL_CERT_FILE: join(home, "locked/ca.pem") });
  expect((await night({ repository, features: [feature("a")], project: { init: "true" } })).states).toEqual({
    a: "passed",
  });
  expect(differencesFromShell(resolveSettings({}, {}), repository.root).join()).toContain(`PATH: ${odd[0]}, ${odd[1]}`);
});

test("the differences from the user's shell name variables, never their values, and say what mends them", () => {
  const root = scratchFolder();
  stubEnv({ A_DATABASE: "private", A_NAMED: "x", PWD: root, XDG_STATE_HOME: join(scratchFolder(), ".state") });
  const told = (settings) => differencesFromShell(resolveSettings({ env: ["A_NAMED"] }, settings), root).join("\n");
  expect(told({})).toMatch(/A_DATABASE.*"env".*"allowHosts".*"readPaths"/s);
  expect(told({})).not.toMatch(/A_NAMED|\bPWD|private,/);
  expect(told({ sandbox: false })).toContain("XDG_STATE_HOME");
  expect(told({ sandbox: false })).not.toContain("network");
});
