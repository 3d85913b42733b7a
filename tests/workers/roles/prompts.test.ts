import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { chat } from "../../../index.ts";
import { hasSandbox } from "../../support/environment.ts";
import { until } from "../../support/held.ts";
import { call, say, turnOf } from "../../support/model.ts";
import { modelFor, night } from "../../support/night.ts";
import { build, FILES, feature, makeRepository, planOf, writeFiles } from "../../support/project.ts";

// What each role is sent in a real run is kept in snapshots/, so that a change to it is seen in review.
// After a change that you meant: npm run test:quick -- --update

/** A repository that fills every layer of the prompt: instructions, a skill, lessons and a playbook. */
function guidedRepository() {
  const repository = makeRepository({
    files: {
      ...FILES,
      "AGENTS.md": "Name files after plants.\n",
      ".claude/skills/prune/SKILL.md": "---\ndescription: Cuts back\n---\nCut above a bud.\n",
      "playbook.md": "Mulch first.\n",
    },
  });
  writeFiles(repository.root, { ".git/coppice/MEMORY.md": "- Areas are multiplied.\n" });
  return repository;
}

const withoutWhatVaries = (text, root) =>
  text
    .replaceAll(root, "<repository>")
    .replace(/(?<=\/runs\/)[^/\s]+/g, "<run>")
    .replace(/\b(?=[a-f]*\d)[0-9a-f]{7,40}\b/g, "<commit>")
    .replace(/(?<=spent )\S+(?= of \$)/g, "<dollars>")
    .replace(/(?<=entrant )\d/g, "<number>");

/** The system prompt, what the role was told (tool results aside), and its tools. */
function expectSnapshot(name, { role, body }, root) {
  const told = body.messages.flatMap(({ role, content }) =>
    role === "user" ? content.filter(({ type }) => type === "text") : [],
  );
  const sections = [
    `Sent as the role "${role}"`,
    ...body.system.map(({ text }) => `===== System prompt =====\n${text}`),
    ...told.map(({ text }) => `===== Message =====\n${text}`),
    ...body.tools.map(({ name, ...spec }) => `===== Tool: ${name} =====\n${stringify(spec, { lineWidth: 0 }).trim()}`),
  ];
  const text = withoutWhatVaries(`${sections.join("\n\n")}\n`, root);
  return expect.soft(text).toMatchFileSnapshot(join("snapshots", `${name}.txt`));
}

test("the roles that take a goal to a branch", async () => {
  const features = [feature("a"), feature("b", { dependsOn: ["a"], description: "Name b.", steps: ["b has a name"] })];
  const fillsTheWindow = { ...call("bash", { command: build("a") }), usage: { input: 60_000 } };
  const stepsOfA = [call("explore", { question: "Where is area()?" }), fillsTheWindow, say("Built a.")];
  const verdicts = [{ approve: false, findings: ["src/b.js: add a comment"] }, { approve: true }];
  const repository = guidedRepository();
  const { model, root, states } = await night({
    repository,
    options: { goal: "Name the plants", playbook: "playbook.md", contextTokens: 100_000 },
    initializer: [call("submit_plan", planOf(features, { notes: "Plants live in src." }))],
    workers: { b: [[build("b")], ["echo '// The name.' >> src/b.js"]] },
    async intercept({ role, feature }) {
      // Whether two features land as one batch is up to chance, and shows in their evidence.
      if (feature === "b") await until(() => repository.subjects().includes("Add a"));
      if (role === "worker" && feature === "a") return stepsOfA.shift();
      if (role === "reviewer" && feature === "b") return call("submit_review", verdicts.shift());
    },
  });
  expect(states).toEqual({ a: "passed", b: "passed" });
  await expectSnapshot("initializer-goal", model.to("initializer")[0], root);
  await expectSnapshot("worker", model.to("worker", "b").at(-1), root);
  await expectSnapshot("reviewer", model.to("reviewer", "b")[0], root);
  await expectSnapshot("explorer", model.to("explorer")[0], root);
  await expectSnapshot("summarizer", model.to("summarizer")[0], root);
  await expectSnapshot("lead", model.to("lead")[0], root);
});

test("the initializer of a task file, and the chooser of a race", async () => {
  const repository = makeRepository();
  writeFiles(repository.root, { "tasks.md": "- [ ] T001 Add a\n" });
  const check = { id: "T001", check: "node test/a.test.js", difficulty: "hard" };
  const isChoice = ({ body }) => body.tools[0]?.name === "submit_choice";
  let entrants = 0;
  const { model, root } = await night({
    repository,
    options: { plan: join(repository.root, "tasks.md"), bestOf: 2, workers: 1 },
    initializer: [call("submit_plan", planOf([check]))],
    intercept(asked) {
      if (isChoice(asked)) return call("submit_choice", { best: 1 });
      if (asked.role === "worker" && turnOf(asked) === 0)
        return `${build("a")}; echo '// entrant ${++entrants}' >> src/a.js`;
    },
  });
  await expectSnapshot("initializer-task-file", model.to("initializer")[0], root);
  await expectSnapshot("chooser", model.requests.find(isChoice), root);
});

test("the lead in a chat", async () => {
  const model = await modelFor();
  const { root } = guidedRepository();
  const options = { cwd: root, connection: model.connection, sandbox: hasSandbox, playbook: "playbook.md" };
  const conversation = await chat({ ...options, confirm: async () => false });
  await conversation.say("What shall we build?");
  await conversation.close();
  await expectSnapshot("chat-lead", model.requests[0], root);
});
