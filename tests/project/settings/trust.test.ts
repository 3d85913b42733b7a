import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { accept, chat, checkTasks, doctor, evaluate, run, serveQueue, trust } from "../../../index.ts";
import { loadSettings } from "../../../project/settings/load.ts";
import { task, workshop } from "../../evals/workshop.ts";
import { hasSandbox, scratchFolder } from "../../support/environment.ts";
import { call } from "../../support/model.ts";
import { modelFor, night } from "../../support/night.ts";
import { build, cli, FILES, feature, makeRepository, planOf, put, writeFiles } from "../../support/project.ts";
import { serve } from "../../support/servers/json.ts";

const SKILL = "---\ndescription: Sows seeds\n---\nSow in rows.";
const WIDE = { env: ["MY_WORD"] };
const json = JSON.stringify;

let outside = "";
beforeEach(() => {
  outside = scratchFolder();
  writeFiles(outside, { "notes.md": "PRIVATE", "skills/mine/SKILL.md": SKILL });
  vi.stubEnv("XDG_CONFIG_HOME", outside);
  vi.stubEnv("MY_WORD", "marigold");
});

const setOwn = (settings) => writeFiles(outside, { "coppice/settings.json": json(settings) });
const commit = (settings) => `${put("coppice.json", json(settings))}; git add -f coppice.json; git commit -qm settings`;

function cloned(settings, prepare = "true") {
  const files = { ...FILES, "docs/play.md": "Be tidy.", "skills/sow/SKILL.md": SKILL, "coppice.json": json(settings) };
  const repository = makeRepository({ files });
  repository.sh(`OUT=${outside}; ${prepare}`);
  return repository;
}

const load = ({ root }, flags = {}) => loadSettings(join(root, "coppice.json"), flags, { ignoreUntrusted: true });
const untrusted = async (repository, flags) => (await load(repository, flags)).untrusted.map(({ name }) => name);
const notices = ({ journal }) => journal.flatMap(({ type, text }) => (type === "notice" ? text : [])).join("\n");
const limits = ({ journal }) => journal.findLast(({ type }) => type === "opened").limits;

describe("what a repository may set", () => {
  test("nothing that reaches outside it or raises a cap", async () => {
    const address = "http://127.0.0.1:1";
    const settings = {
      ...{ model: "p:m", models: { lead: "agent:sh" }, fallbackModel: "openai:m", agent: "claude", agentEnv: ["A"] },
      ...{ providers: { p: { baseUrl: address } }, mcpServers: { m: { url: address } }, remote: "origin" },
      ...{ prices: { m: { input: 0, output: 0 } }, budget: 101, hours: 13, featureBudget: 16, featureTurns: 401 },
      ...{ attempts: 4, conflicts: 6, contextTokens: 200_001, bestOf: 2, workers: 100, suites: 100 },
      ...{ memoryGb: 1, diskGb: 1, processes: 20, allowFailing: true, traceUrl: address, notifyUrl: address },
      ...{ copy: [".env"], env: ["A"], setupEnv: ["A"], readPaths: ["~/a"], forwardPorts: [5432] },
      ...{ allowHosts: ["a.test"], setupHosts: ["a.test"], playbook: "~/a", prompts: { lead: "../a" }, skills: ["/"] },
    };
    const loaded = await load(cloned(settings));
    expect(loaded.untrusted.map(({ name }) => name).sort()).toEqual(Object.keys(settings).sort());
    expect(loaded.settings).toEqual((await load(makeRepository())).settings);
  });

  test("lower caps, Anthropic's models and committed files, with nobody asked", async () => {
    const settings = { budget: 40, workers: 6, env: [], playbook: "play.md", skills: ["skills"] };
    const repository = cloned(
      { ...settings, models: { reviewer: "claude-opus-5-5" } },
      "ln -s docs/play.md play.md; git add -A; git commit -qm link",
    );
    const done = await night({ repository, workers: { a: [[call("skill", { name: "sow" }), build("a")]] } });
    expect(limits(done)).toMatchObject({ budget: 40, workers: 6 });
    expect(done.model.shown("worker")).toContain("Be tidy.");
    expect(done.model.results("worker")[0]).toBe("Sow in rows.\n\n[Its other files are in skills/sow]");
  });

  test.each([
    [{ playbook: ".git/config" }, "true"],
    [{ playbook: "a.local" }, "echo x > a.local"],
    [{ playbook: "link" }, "ln -s $OUT/notes.md link; git add link"],
    [{ prompts: { lead: "link/notes.md" } }, "ln -s $OUT link; git add link"],
    [{ playbook: "link" }, "echo x > a.local; ln -s a.local link; git add link"],
    [{ playbook: "link" }, "ln -s link link; git add link"],
    [{ playbook: "inner/a" }, "git init -q inner; cd inner; echo x > a; git add a; git commit -qm a"],
    [{ skills: ["link"] }, "ln -s $OUT/skills link; git add link"],
    [{ skills: ["skills"] }, "ln -s $OUT/skills/mine skills/link; git add skills"],
    [{ skills: ["skills"] }, "echo x > skills/sow/a.local"],
    [{ skills: ["skills"] }, "cp skills/sow/SKILL.md .; ln -s .. skills/top; git add -A"],
  ])("not %j after: %s", async (settings, prepare) => {
    expect(await untrusted(cloned(settings, prepare))).toEqual(Object.keys(settings));
  });

  test("nothing that loosens the user's own", async () => {
    setOwn({ budget: 5, until: "07:00", hours: 20, hidePaths: ["/a"], models: { worker: "local:m" } });
    const repository = cloned({ budget: 6, until: "09:00", hours: 15, hidePaths: ["/b"], model: "claude-opus-5-5" });
    expect(await untrusted(repository)).toEqual(["model", "budget", "until"]);
    expect((await load(repository)).settings).toMatchObject({ budget: 5, hours: 15, hidePaths: ["/a", "/b"] });
    expect(await untrusted(repository, { budget: 7, model: "m", until: "08:00" })).toEqual([]);
  });
});

describe("whose file it is", () => {
  const untrack = "git rm -q --cached coppice.json";
  test.each([
    ["out of the index", untrack],
    ["out of the index, and edited", `${untrack}; echo >> coppice.json`],
    ["out of HEAD too", `${untrack}; git commit -qm gone`],
    [
      "in another letter case",
      `git mv coppice.json Coppice.JSON; git commit -qm case; (cat Coppice.JSON; echo) > coppice.json`,
    ],
    ["a link to a committed file", "git mv coppice.json a.json; git commit -qm move; ln -s a.json coppice.json"],
    ["a committed link", "(cat coppice.json; echo) > $OUT/a; ln -sf $OUT/a coppice.json; git commit -qam link"],
    [
      "a link into a submodule",
      "git init -q sub; (cat coppice.json; echo) > sub/a; git rm -q coppice.json; git -C sub add a; git -C sub commit -qm a; git submodule add ./sub sub; git commit -qm sub; ln -s sub/a coppice.json",
    ],
  ])("the repository's: %s", async (_, prepare) => {
    expect(await untrusted(cloned(WIDE, prepare))).toEqual(["env"]);
  });

  test("the user's, if git knows nothing of it", async () => {
    for (const repository of [makeRepository(), makeRepository({ files: null }), { root: scratchFolder() }]) {
      writeFiles(repository.root, { "coppice.json": json(WIDE) });
      expect((await load(repository)).settings).toMatchObject(WIDE);
    }
  });

  test("not the user's, if an agent wrote it", async () => {
    const done = await night({ workers: { a: [[build("a"), put("coppice.json", json(WIDE))]] } });
    await accept(done.at);
    expect(await untrusted(done)).toEqual(["env"]);
  });

  test("a link to a pipe is not read", async () => {
    await expect(load(cloned({}, "mkfifo $OUT/pipe; ln -sf $OUT/pipe coppice.json"))).rejects.toThrow(
      "not a plain file",
    );
  });
});

describe("without trust", () => {
  test("doctor says so and tries the rest, and nothing that spends will start", async () => {
    const hits = [];
    const url = await serve((_, request, response) => hits.push(request.url) && response.end("{}"));
    const repository = cloned({ providers: { p: { baseUrl: url, keyVariable: "MY_WORD" } }, model: "p:m" });
    const model = await modelFor();
    const at = { cwd: repository.root, connection: model.connection, sandbox: hasSandbox };
    const found = await doctor(at);
    expect(found.filter(({ result }) => result === "failed")).toEqual([
      { name: "settings", result: "failed", detail: expect.stringMatching(/providers.*MY_WORD.*coppice trust/s) },
    ]);
    expect(found.at(-1)).toMatchObject({ name: "suite", result: "ok" });
    for (const args of [["run", "goal"], ["plan", "goal"], ["chat"]]) {
      const { code, stderr } = await cli(repository.root, args, { model });
      expect([code, stderr]).toEqual([2, expect.stringMatching(/providers.*coppice trust\n.*--ignore-untrusted/s)]);
    }
    await expect(serveQueue({ ...at, queue: "redis://127.0.0.1:1" })).rejects.toThrow("coppice trust");
    await (await chat({ ...at, ignoreUntrusted: true, confirm: async () => false })).close();
    expect([hits, model.requests]).toEqual([[], []]);
    expect((await cli(repository.root, ["runs"])).stdout).toContain("no runs yet");
  });

  test("a run can go on without those settings, and with the rest", async () => {
    const repository = cloned({ ...WIDE, playbook: join(outside, "notes.md"), hours: 2 });
    const workers = { a: [['echo "<$MY_WORD>"', build("a")]] };
    const done = await night({ repository, workers, options: { ignoreUntrusted: true } });
    expect(done.model.results("worker")[0]).toBe("<>");
    expect(done.model.shown("worker")).not.toContain("PRIVATE");
    expect(notices(done)).toContain("left out: playbook, env");
    expect(limits(await done.again()).hours).toBe(2);
  });
});

describe("coppice trust", () => {
  test("shows what it allows, holds until that changes, and can be taken back", async () => {
    const repository = cloned({ ...WIDE, remote: "a\u001b[2J\u009b\nb", hours: 2 });
    const { root, sh } = repository;
    expect((await cli(root, ["trust", "--show"])).stdout).toContain("Not trusted");
    expect(await untrusted(repository)).toEqual(["remote", "env"]);
    const { code, stdout } = await cli(join(root, "src"), ["trust"]);
    expect([code, stdout.split("\n").slice(1, 3)]).toEqual([
      0,
      [
        '  - remote pushes your commits there, and sends work to other machines: "a\\u001b[2J\ufffd\\nb"',
        `  - env passes these variables of yours to agents' commands: ["MY_WORD"]`,
      ],
    ]);
    expect(sh("git status --porcelain --ignored")).toBe("");
    expect(await untrusted(cloned(WIDE))).toEqual(["env"]);

    sh(commit({ hours: 3, ...WIDE }));
    const done = await night({ repository, workers: { a: [["echo $MY_WORD", build("a")]] } });
    expect(done.model.results("worker")[0]).toBe("marigold");
    sh(commit({ env: ["MY_WORD", "OTHER"] }));
    expect(await untrusted(repository)).toEqual(["env"]);

    await cli(root, ["trust", "--revoke"]);
    await expect(done.again()).rejects.toThrow("coppice trust");
    expect((await accept(done.at)).into).toBe("main");
  });

  test.each([
    [{ mcpServers: { m: { command: "node", args: ["src/area.js"] } } }, "echo >> src/area.js"],
    [{ copy: ["a.local"] }, "ln -sf $OUT/notes.md a.local"],
    [{ skills: ["skills", "~/skills"] }, "ln -s $OUT/skills/mine skills/link"],
  ])("of %j ends with: %s", async (settings, change) => {
    const repository = cloned(settings, "echo x > a.local");
    await trust({ cwd: repository.root });
    expect(await untrusted(repository)).toEqual([]);
    repository.sh(`OUT=${outside}; ${change}`);
    expect(await untrusted(repository)).toEqual(Object.keys(settings));
  });
});

describe("a paused run", () => {
  function pause(repository) {
    const stopping = new AbortController();
    const steps = ["true", () => stopping.abort() ?? "true", 'echo "<$MY_WORD>"', build("a")];
    return night({ repository, workers: { a: [steps] }, options: { signal: stopping.signal } });
  }
  const word = ({ model }) => model.results("worker").find((text) => text.startsWith("<"));

  test("takes only lower caps from a pull, until the user says so", async () => {
    const paused = await pause(cloned({ budget: 5 }));
    paused.sh(commit({ ...WIDE, budget: 90, hours: 1, test: "true" }));
    const done = await paused.again();
    expect([paused.status.state, done.states.a, word(done)]).toEqual(["paused", "passed", "<>"]);
    expect(limits(done)).toMatchObject({ budget: 5, hours: 1 });
    expect(notices(done)).toContain("differs in budget, test, env");
    const same = await run({ ...done.at, plan: planOf([feature("a")]), branch: "result", test: "sh suite.sh" });
    expect(same.run).toBe(done.status.run);
    await trust({ cwd: done.root });
    expect(limits(await done.again()).budget).toBe(90);
  });

  test("does not take another suite from a pull, by way of its plan file", async () => {
    const { root, sh } = cloned({ test: "sh suite.sh" });
    writeFiles(root, { "plan.json": json({ features: [feature("a")] }) });
    const model = await modelFor({ workers: { a: [[build("a")]] } });
    const options = { cwd: root, connection: model.connection, sandbox: hasSandbox, plan: "plan.json", branch: "r" };
    await run({ ...options, signal: AbortSignal.abort() });
    sh(commit({ test: "true" }));
    const { folder, state } = await run(options);
    expect([state, JSON.parse(readFileSync(join(folder, "feature-list.json"), "utf8")).test]).toEqual([
      "finished",
      "sh suite.sh",
    ]);
  });

  test.each(["git rm -q coppice.json", "echo '<<<<<<<' > coppice.json"])("keeps what was trusted: %s", async (pull) => {
    const repository = cloned(WIDE);
    await trust({ cwd: repository.root });
    const paused = await pause(repository);
    paused.sh(`${pull}; git commit -qam pull`);
    expect(word(await paused.again())).toBe("<marigold>");
  });

  test("goes on without a playbook that a pull has made a link", async () => {
    const paused = await pause(cloned({ playbook: "docs/play.md" }));
    paused.sh(`ln -sf ${join(outside, "notes.md")} docs/play.md; git commit -qam pull`);
    const done = await paused.again();
    expect([done.states.a, notices(done)]).toEqual(["passed", expect.stringContaining("left out: playbook")]);
    expect(done.model.shown("reviewer")).not.toContain("PRIVATE");
  });

  test("goes on after the user commits their own file, and takes a harmless edit by hand", async () => {
    const repository = makeRepository();
    writeFiles(repository.root, { "coppice.json": json({ ...WIDE, featureBudget: 2 }) });
    const paused = await pause(repository);
    paused.sh("git add coppice.json; git commit -qm settings");
    writeFiles(repository.root, { "coppice.json": json({ ...WIDE, featureBudget: 9 }) });
    const done = await paused.again();
    expect([word(done), limits(done).featureBudget]).toEqual(["<marigold>", 9]);
  });
});

describe("the user's own file", () => {
  test("lies under the project's and the flags, and may hold what a project's may not", async () => {
    const notifyCommand = `touch ${join(outside, "told")}`;
    setOwn({ ...WIDE, budget: 500, hours: 5, attempts: 5, playbook: "../notes.md", copy: ["absent"], notifyCommand });
    const workers = { a: [["echo $MY_WORD", build("a")]] };
    const done = await night({ repository: cloned({ hours: 4, attempts: 4 }), workers, options: { attempts: 2 } });
    expect(limits(done)).toMatchObject({ budget: 500, hours: 4, attempts: 2 });
    expect(done.model.shown("worker")).toMatch(/PRIVATE.*marigold/s);
    expect(existsSync(join(outside, "told"))).toBe(true);
    await expect(load(cloned({ notifyCommand }))).rejects.toThrow("cannot be set in a repository");
    setOwn({ sandbox: false });
    await expect(load(done)).rejects.toThrow(/settings\.json is not valid.*--no-sandbox/s);
  });

  test("does not follow a repository's link", async () => {
    setOwn({ copy: [".env"] });
    await expect(load(cloned({}, "ln -s $OUT/notes.md .env; git add .env"))).rejects.toThrow("is a link that came");
    expect((await load(cloned({}, "ln -s $OUT/notes.md .env"))).settings.copy).toEqual([".env"]);
  });
});

describe("other files of a repository", () => {
  async function withModel(repository) {
    const model = await modelFor({ workers: { a: [[build("a")]] } });
    return { model, at: { cwd: repository.root, connection: model.connection, sandbox: hasSandbox } };
  }

  test("a plan chooses no agent or provider", async () => {
    const plan = planOf([feature("a", { agent: "no-such-agent", model: "openai:m" })]);
    const repository = makeRepository({ files: { ...FILES, "plan.yaml": stringify(plan) } });
    const { at } = await withModel(repository);
    const options = { ...at, plan: "plan.yaml" };
    await expect(run(options)).rejects.toThrow(/openai:m.*no-such-agent.*coppice trust \S+plan\.yaml/s);
    expect((await run({ ...options, ignoreUntrusted: true })).features[0].passes).toBe(true);
    expect((await trust({ ...at, file: "plan.yaml" })).settings).toHaveLength(2);
    expect((await doctor(options)).filter(({ result }) => result === "failed")).toEqual([]);
  });

  test("links that lead out put nothing in a prompt", async () => {
    const links = "for name in AGENTS.md goal.md; do ln -s $OUT/notes.md $name; done; mkdir .claude";
    const repository = cloned({}, `${links}; ln -s $OUT/skills .claude/skills; git add -A; git commit -qm links`);
    const { at, model } = await withModel(repository);
    for (const source of [{ spec: "goal.md" }, { plan: "goal.md" }])
      await expect(run({ ...at, ...source })).rejects.toThrow("is a link that came with the repository");
    await run({ ...at, plan: planOf([feature("a")]) });
    expect(model.shown("worker")).toContain("Add a");
    expect(model.shown("worker")).not.toMatch(/PRIVATE|Sows seeds/);
  });

  test("an eval's configuration and tasks need trust too", async () => {
    const other = makeRepository();
    const { cwd, options, model } = await workshop({
      tasks: { a: task({ files: {}, repository: other.root, commit: "HEAD" }) },
      files: { "wide.json": json({ ...WIDE, notifyUrl: "http://127.0.0.1:1" }) },
    });
    other.sh("git init -q; git add -A; git commit -qm evals", cwd);
    const wide = { ...options, config: "wide.json" };
    await expect(evaluate(wide)).rejects.toThrow(/MY_WORD.*coppice trust \S+wide\.json$/s);
    await cli(cwd, ["trust", "wide.json"]);
    await expect(checkTasks(wide)).rejects.toThrow(/another repository.*coppice trust \S+a\.yaml$/s);
    expect(model.requests).toEqual([]);
    await cli(cwd, ["trust", "tasks/a.yaml"]);
    setOwn({ notifyCommand: `touch ${join(outside, "told")}` });
    expect((await evaluate(wide)).overall.successes).toBe(1);
    expect(existsSync(join(outside, "told"))).toBe(false);
  });
});
