import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../support/environment.ts";
import { call, say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import {
  BREAK_AREA,
  build,
  cli,
  FILES,
  feature,
  MEND_AREA,
  makeRepository,
  writeFiles,
} from "../../support/project.ts";

test("skills are indexed in the prompt, and their bodies and files are loaded when asked for", async () => {
  const files = {
    ...FILES,
    ".claude/skills/prune/SKILL.md":
      "\ufeff---\r\nname: pruning\r\ndescription: Use when: cutting back\r\n---\r\nCut above a bud.\r\n",
  };
  const own = join(process.env.HOME, ".claude", "skills");
  writeFiles(own, {
    "water/skill.md": "---\ndescription: >\n  Waters\n  the beds\n---\nRun amount.sh.",
    "water/amount.sh": "echo two litres",
    "secretive/SKILL.md": "---\ndescription: Use when: asked by hand\ndisable-model-invocation: true\n---\n",
    "bare/SKILL.md": "# No description",
  });
  const steps = [
    call("skill", { name: "pruning" }),
    call("skill", { name: "water" }),
    `sh ${own}/water/amount.sh`,
    build("a"),
  ];
  const { model, journal } = await night({ files, workers: { a: [steps] } });
  const [first] = model.to("worker");
  expect(first.text).toContain("- pruning: Use when: cutting back\\n- water: Waters the beds\\n</skills>");
  expect(first.text).not.toContain("above a bud");
  expect(model.results("worker").slice(0, 3)).toEqual([
    "Cut above a bud.\n\n[Its other files are in .claude/skills/prune]",
    expect.stringContaining("Run amount.sh."),
    "two litres",
  ]);
  expect(JSON.stringify(journal)).toMatch(/bare.SKILL.md is left out: it must begin with a description/);

  const none = await night({ files, features: [feature("a")], options: { skills: [] } });
  expect(none.model.shown("worker")).not.toContain("skill");
  rmSync(own, { recursive: true });
});

test("lessons come from what the gate found, last across runs, and are archived and never deleted", async () => {
  const repository = makeRepository();
  const path = join(repository.root, ".git/coppice/MEMORY.md");
  writeFiles(repository.root, {
    ".git/coppice/MEMORY.md": `\ufeff# Ours\r\n\r\n- Areas are added.\r\n- ${"x".repeat(3700)}\r\n`,
  });
  const lesson = "area() multiplies, and its test says so";
  const first = await night({
    repository,
    workers: { a: [[`${build("a")}; echo the zebra crossed`, BREAK_AREA], [MEND_AREA]], b: [[build("b")]] },
    lead: [
      call("remember", { feature: "b", lesson }),
      call("remember", { feature: "a", lesson: "y".repeat(290) }),
      call("remember", { feature: "a", lesson, replaces: ["Areas are added"] }),
      call("retire", { piece: "xxx" }),
    ],
  });
  expect(first.model.to("lead")[0].text).toContain("a: The suite fails: test/area.test.js > area multiplies");
  expect(first.model.results("lead")).toEqual([
    expect.stringContaining("no_source"),
    expect.stringContaining("limited to 4000"),
    "Done.",
    "Done.",
  ]);
  expect(readFileSync(path, "utf8")).toBe(`# Ours\n\n- ${lesson} (${first.status.run}, a, suite)\n`);

  const steps = [call("recall", { words: "areas added" }), call("recall", { words: "Zebra crossed" }), build("c")];
  const { model } = await night({ repository, workers: { c: [steps] }, options: { branch: "second" } });
  expect(JSON.stringify(model.to("worker")[0].body.system)).toContain(lesson);
  expect(model.results("worker")[0]).toContain("[archive] - Areas are added. [retired: ");
  expect(model.results("worker")[1]).toContain(`[${first.status.run}/a] the zebra crossed`);
  expect(model.shown("reviewer")).not.toContain(lesson);
  expect((await cli(repository.root, ["memory"])).stdout).toContain(lesson);
  expect((await cli(repository.root, ["memory", "zebra"])).stdout).toContain("the zebra crossed");
});

test("the task list survives two compactions", async () => {
  let step = 0;
  const next = () => {
    if (++step === 1) return call("task_list", { done: ["Dig"], doing: "Sow", next: ["Water"] });
    return step < 16 ? `seq -f 'look ${step}, line %g of a log' 200` : step === 16 ? build("a") : say("Done.");
  };
  const intercept = ({ role }) => (role === "worker" ? next() : undefined);
  const { model } = await night({ features: [feature("a")], options: { contextTokens: 20_000 }, intercept });
  expect(model.to("summarizer").length).toBeGreaterThan(1);
  expect(model.shown("worker")).toContain("- [x] Dig\\n- [in progress] Sow\\n- [ ] Water");
});

test("a background command's result arrives before the next model call, and a worker can wait for one", async () => {
  const aside = (command, timeout = undefined) => call("bash", { command, timeout, background: true });
  const steps = [
    aside("until [ -f $TMPDIR/go ]; do sleep 0.02; done; echo ripe; exit 3"),
    "touch $TMPDIR/go; until ls $TMPDIR/*.exit; do sleep 0.02; done >/dev/null 2>&1; sleep 0.1",
    aside("echo so far; sleep 600", 0.5),
    say("Waiting."),
    build("a"),
  ];
  const { model, of } = await night({ workers: { a: [steps] } });
  const last = model.to("worker").map(({ body }) => JSON.stringify(body.messages.at(-1)));
  expect(last[1]).not.toContain("ripe");
  expect(last[2]).toMatch(/exited with 3.*ripe/);
  expect(last[4]).toMatch(/stopped at its timeout.*so far/);
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
});

test("the explorer starts afresh, can only look, and returns only its conclusion", async () => {
  const { model, journal } = await night({
    workers: { a: [[`${build("a")}; echo private`, call("explore", { question: "What is in a.js?" })]] },
    explorer: [call("read", { path: "src/a.js" }), call("explore", { question: "Again?" }), say("It has a name.")],
  });
  const [first] = model.to("explorer", "a");
  expect(first.body.tools.map(({ name }) => name)).toEqual(["read", "search"]);
  expect(first.text).not.toContain("private");
  expect(model.results("explorer")).toEqual(['exports.name = "a";', expect.stringContaining("unknown_tool")]);
  expect(model.results("worker")[1]).toBe("It has a name.");
  expect(journal.filter(({ type, role }) => type === "spent" && role === "explorer")).toHaveLength(3);
});

test("a playbook reaches every role, and a prompt of the user's takes a role's place", async () => {
  const folder = scratchFolder();
  writeFiles(folder, { "playbook.md": "Mulch first.", "worker.md": "You are a gardener." });
  const options = { playbook: join(folder, "playbook.md"), prompts: { worker: join(folder, "worker.md") } };
  const { model } = await night({ features: [feature("a")], options });
  expect(model.requests.filter(({ text }) => !text.includes("Mulch first."))).toEqual([]);
  expect(model.to("worker")[0].body.system[0].text).toMatch(/^You are a gardener\./);
});
