import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { hasSandbox, isolates, scratchFolder } from "../../support/environment.ts";
import { call } from "../../support/model.ts";
import { modelFor, night } from "../../support/night.ts";
import {
  build,
  CLI,
  FILES,
  feature,
  makeRepository,
  planOf,
  put,
  startCli,
  writeFiles,
} from "../../support/project.ts";
import { sandboxesFor } from "../../support/sandboxes.ts";
import { answers, get, serve } from "../../support/servers/loopback.ts";

afterEach(() => void vi.unstubAllEnvs());

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

/** A command that idles, and a count of its processes on the whole machine. */
function idler() {
  const command = `sleep 600.${Math.floor(Math.random() * 1e9)}`;
  const processes = () => execFileSync("ps", ["-Ao", "args="], { encoding: "utf8" }).split("\n");
  return { command, count: () => processes().filter((line) => line === command).length };
}

const textUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
    .join("\n");

describe.each([
  ["in the sandbox", true],
  ["without it", false],
])("a command %s", (_, sandbox) => {
  const it = test.skipIf(sandbox && !hasSandbox);

  it("behaves as in a shell of its own", async () => {
    const { sh, exec, runner } = await (await sandboxesFor({ sandbox }))();
    expect(await sh("echo a >/dev/stdout; echo b >/dev/stderr; cat; cat <(echo c)")).toBe("a\nb\nc");
    expect(await sh("sleep 600 & sleep 0.2; kill %1; wait; echo alive")).toMatch(/alive$/);
    expect(await exec("cd /; export LEFT=over; set -e; exit 7")).toMatchObject({ exitCode: 7, output: "" });
    expect(await sh('echo "$PWD:$LEFT"')).toBe(`${runner.cwd}:`);
    expect(await sh(`printf %s ${"x".repeat(300_000)} | wc -c`)).toBe("300000");
    expect(await exec("echo 'unclosed")).toMatchObject({ exitCode: 2 });
  });

  it("may kill its shell, its group or its parent", async () => {
    const { sh, exec } = await (await sandboxesFor({ sandbox }))();
    for (const command of ["kill -KILL $$", "kill -KILL 0", "kill -KILL $PPID; sleep 600"]) {
      expect(await exec(command), command).toMatchObject({ exitCode: 137, timedOut: false });
      expect(await sh("echo next")).toBe("next");
    }
  });

  it("is stopped at its time limit with its children, and earlier servers live on", async () => {
    const { sh, exec } = await (await sandboxesFor({ sandbox }))();
    const [earlier, child] = [idler(), idler()];
    await sh(`${earlier.command} &`);
    expect(await exec(`trap '' TERM; ${child.command} & ${child.command}`, 1000)).toMatchObject({ timedOut: true });
    await eventually(() => expect([earlier.count(), child.count()]).toEqual([1, 0]));
  });

  it("keeps both ends of a flood of output", async () => {
    const { sh } = await (await sandboxesFor({ sandbox }))();
    const output = await sh("echo first; yes | head -c 50000000; echo last");
    expect(output.length).toBeLessThan(2_200_000);
    expect([output.slice(0, 5), output.slice(-4)]).toEqual(["first", "last"]);
    expect(output).toMatch(/\[4\d{7} bytes were not kept\]/);
  });

  it("gets only listed variables", async () => {
    const variables = { UNLISTED: "a", NAMED: "b", FOR_SETUP: "c", TZ: "UTC", PIP_INDEX_URL: "http://u:p@mirror.test" };
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const open = await sandboxesFor({ sandbox, env: ["NAMED"], setupEnv: ["FOR_SETUP"] });
    const show = 'echo "$UNLISTED,$NAMED,$FOR_SETUP,$TZ,$PIP_INDEX_URL,$ANTHROPIC_BASE_URL"';
    expect(await (await open()).sh(show)).toBe(",b,,UTC,,");
    expect(await (await open({ isSetUp: true })).sh(show)).toBe(",b,c,UTC,,");
  });

  it("finds the plan's services up, or is told why not", async () => {
    const open = await sandboxesFor({ sandbox });
    const port = isolates && sandbox ? "8080" : `'"$PORT"'`;
    const url = isolates && sandbox ? port : `'$PORT'`;
    const services = [{ name: "web", command: serve("served", port), ready: answers(url) }];
    expect(await (await open({ services })).sh(get(url))).toBe("served");
    const broken = await open({ services: [{ name: "db", command: "echo no data folder; exit 1", ready: "false" }] });
    expect(await broken.sh("echo ran")).toBe("The service db did not become ready. Its output:\nno data folder");
  });

  it("leaves nothing running after its attempt, or after Coppice is killed", async () => {
    const [first, second] = [idler(), idler()];
    const start = ({ command }) => `${command} & ${isolates && sandbox ? "setsid" : "nohup"} ${command} >/dev/null &`;
    const { runner, sh } = await (await sandboxesFor({ sandbox }))();
    await sh(start(first));
    await eventually(() => expect(first.count()).toBe(2));
    await runner.close();
    await eventually(() => expect(first.count()).toBe(0));

    const { root } = makeRepository({ files: { ...FILES, "plan.json": JSON.stringify(planOf([feature("a")])) } });
    const model = await modelFor({ workers: { a: [[start(second), second.command]] } });
    const { child } = startCli(root, ["run", "--plan", "plan.json", ...(sandbox ? [] : ["--no-sandbox"])], { model });
    onTestFinished(() => void child.kill("SIGKILL"));
    await eventually(() => expect(second.count()).toBe(3));
    child.kill("SIGKILL");
    await eventually(() => expect(second.count()).toBe(0));
  });
});

describe.skipIf(!hasSandbox)("files", () => {
  test("writes reach only the worktree, and a home and a temporary folder of its own", async () => {
    const repository = makeRepository();
    const open = await sandboxesFor({}, repository);
    const [one, other] = [await open(), await open()];
    const { path, folder, home, record } = one.worktree;
    const git = join(repository.root, ".git");
    const outside = [repository.root, git, join(git, "refs/heads"), join(git, "objects"), record.gitDir, folder];
    outside.push(other.worktree.path, process.env.HOME, scratchFolder(), join(folder, "../../caches"));
    const files = [join(path, ".git"), join(git, "HEAD"), join(git, "config"), join(folder, "record.json")];
    const before = files.map((file) => readFileSync(file, "utf8"));
    await one.sh(`for folder in ${outside.join(" ")}; do mkdir -p $folder; echo x > $folder/stray; done
      for file in ${files.join(" ")}; do echo x >> $file; rm -f $file; done`);
    expect(outside.filter((each) => existsSync(join(each, "stray")))).toEqual([]);
    expect(files.map((file) => readFileSync(file, "utf8"))).toEqual(before);

    await one.sh("echo a > mine; echo b > ~/mine; echo c > $TMPDIR/mine");
    const show = "cat mine ~/mine $TMPDIR/mine 2>/dev/null";
    expect([await one.sh(show), await other.sh(show)]).toEqual(["a\nb\nc", ""]);
    expect(readFileSync(join(home, "mine"), "utf8")).toBe("b\n");
  });

  test.skipIf(!isolates)("commands run as one user who is not root, by every account", async () => {
    vi.stubEnv("USER", "gardener");
    const { sh } = await (await sandboxesFor())();
    const name = process.getuid() === 0 ? "nobody" : "gardener";
    expect(await sh("echo $USER $(id -un) $(node -p 'os.userInfo().homedir')")).toBe(`${name} ${name} /sandbox/home`);
  });
});

describe("in a run", () => {
  test("copied files arrive and are never committed, and no secret is stored or sent", async () => {
    const secrets = ["Copied-4f9a1c77", "Passed-8d2e6b31", "Remote-5c7f0a92"];
    vi.stubEnv("SERVICE_TOKEN", secrets[1]);
    const repository = makeRepository({
      files: {
        ...FILES,
        "suite.sh": "cat .env.local; echo $SERVICE_TOKEN; node test/all.js\n",
        "deploy.txt": secrets[2],
      },
    });
    writeFiles(repository.root, {
      "coppice.json": JSON.stringify({ copy: [".env.local", "config/dev.txt"], env: ["SERVICE_TOKEN"] }),
      ".env.local": `DB_PASSWORD=${secrets[0]}\n`,
      "config/dev.txt": "arrived\n",
    });
    repository.sh(`git remote add origin https://me:${secrets[2]}@git.test/garden`);
    const steps = [
      "cat config/dev.txt .env.local deploy.txt; echo $SERVICE_TOKEN",
      call("read", { path: ".env.local" }),
      "seq 5000; cat .env.local; seq 5000",
      `${put(".gitignore", "vendor/")}; ${build("a")}`,
    ];
    const { states, model, status, sh, journal } = await night({ repository, workers: { a: [steps] } });
    expect(states).toEqual({ a: "passed" });
    expect(model.results("worker")[0]).toBe("arrived\nDB_PASSWORD=[redacted]\n[redacted][redacted]");
    expect(sh("git diff --name-only main result")).toBe(".gitignore\nsrc/a.js\ntest/a.test.js");
    expect(journal).toContainEqual(expect.objectContaining({ type: "ran", by: "a", command: steps[0] }));
    const everything = textUnder(status.folder) + model.requests.map(({ text }) => text).join();
    expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
  });

  test("nothing that an agent leaves runs, or writes outside, when Coppice uses git", async () => {
    const outside = scratchFolder();
    writeFiles(outside, { "kept.txt": "kept\n" });
    const mark = (name) => `touch ${outside}/${name}; cat`;
    const repository = makeRepository({ files: { ...FILES, "docs/kept.txt": "tracked\n", "note.txt": "tracked\n" } });
    const drivers = ["filter.x.clean", "filter.x.smudge", "filter.y.process", "merge.x.driver", "diff.x.textconv"];
    for (const key of [...drivers, "diff.x.command"]) repository.sh(`git config ${key} '${mark(key)}'`);
    repository.sh("git config core.hooksPath hooks");
    const hook = (path) => `${put(path, `#!/bin/sh\n${mark("hook")}`)}; chmod +x ${path}`;
    const litter = (id) => [
      build(id),
      `git init -q nested-${id}; ${put(`nested-${id}/file`, id)}; git -C nested-${id} config core.fsmonitor '${mark("fsmonitor")}'`,
      ["post-checkout", "post-index-change", "reference-transaction"]
        .flatMap((name) => [hook(`hooks/${name}`), hook(`nested-${id}/.git/hooks/${name}`)])
        .join("; "),
      put(".gitattributes", "* filter=x merge=x diff=x\n*.js filter=y"),
      `rm -rf docs note.txt; ln -s ${outside} docs; ln -s ${outside}/kept.txt note.txt`,
      id === "a" ? "echo tulips >> src/beds.txt" : "{ echo asters; cat src/beds.txt; } > beds; mv beds src/beds.txt",
      `echo "gitdir: $PWD/nested-${id}/.git" > .git`,
    ];
    const { states, sh } = await night({ repository, workers: { a: [litter("a")], b: [litter("b")] } });
    expect(states).toEqual({ a: "passed", b: "passed" });
    expect(readdirSync(outside)).toEqual(["kept.txt"]);
    expect(readFileSync(join(outside, "kept.txt"), "utf8")).toBe("kept\n");
    expect(sh("git cat-file blob result:src/beds.txt")).toBe("asters\nroses\ntulips");
    expect(sh("git cat-file blob result:nested-a/file")).toBe("a");
  });

  test.skipIf(process.platform !== "linux")("with no bubblewrap it is refused, until --no-sandbox", async () => {
    const bin = join(scratchFolder(), "bin");
    mkdirSync(bin);
    for (const name of "bash sh git node cat rm mkdir chmod find sleep head mktemp".split(" "))
      symlinkSync(execFileSync("bash", ["-c", `type -P ${name}`], { encoding: "utf8" }).trim(), join(bin, name));
    // The suite fails if another is running.
    const lock = join(scratchFolder(), "lock");
    const suite = `mkdir ${lock} || { echo > ${lock}-clash; exit 1; }; sleep 0.2; node test/all.js; code=$?; rm -r ${lock}; exit $code`;
    const plan = JSON.stringify(planOf([feature("a"), feature("b"), feature("c")]));
    const { root, subjects } = makeRepository({ files: { ...FILES, "suite.sh": suite, "plan.json": plan } });
    const idle = idler();
    const steps = (id) => [id, [["echo $PORT", `${idle.command} &`, build(id)]]];
    const model = await modelFor({ workers: Object.fromEntries(["a", "b", "c"].map(steps)) });
    vi.stubEnv("ANTHROPIC_API_KEY", model.connection.apiKey);
    vi.stubEnv("ANTHROPIC_BASE_URL", model.url);
    const run = (...flags) =>
      new Promise((resolve) => {
        const args = [CLI, "run", "--plan", "plan.json", "--branch", "result", ...flags];
        execFile(process.execPath, args, { cwd: root, env: { ...process.env, PATH: bin } }, (error, _, stderr) =>
          resolve({ code: error?.code ?? 0, stderr }),
        );
      });

    expect(await run()).toEqual({
      code: 2,
      stderr: expect.stringMatching(/apt-get install bubblewrap.*--no-sandbox/s),
    });
    expect(model.requests).toEqual([]);
    expect(await run("--no-sandbox")).toMatchObject({ code: 0 });
    expect(subjects()).toHaveLength(4);
    expect(new Set(["a", "b", "c"].map((id) => Number(model.results("worker", id)[0]))).size).toBe(3);
    expect(existsSync(`${lock}-clash`)).toBe(false);
    await eventually(() => expect(idle.count()).toBe(0));
  });
});
