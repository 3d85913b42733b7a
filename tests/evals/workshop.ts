import { join } from "node:path";
import { stringify } from "yaml";
import { hasSandbox, scratchFolder } from "../support/environment.ts";
import { modelFor } from "../support/night.ts";
import { build, cli, FILES, testCase, writeFiles } from "../support/project.ts";

export const HIDDEN = testCase("HIDDEN name", 'assert.equal(require("../src/task.js").name, "task");');
export const SOLVE = build("task");
/** Passes the gate with a test of its own, and fails the hidden one. */
export const MISS = SOLVE.replaceAll('"task"', '"other"');

export const task = (more = {}) => ({
  goal: "Add a name",
  check: "node test/task.test.js",
  project: { test: "sh suite.sh" },
  files: FILES,
  hidden: { command: "sh suite.sh", files: { "test/hidden.test.js": HIDDEN } },
  solution: { files: { "src/task.js": 'exports.name = "task";' } },
  ...more,
});

/** A folder of tasks and other files. `steps` gives the worker's steps from the text of its request. */
export async function workshop({ tasks, files = {}, steps = () => [SOLVE], ...script }) {
  const cwd = scratchFolder();
  const written = Object.entries(tasks).map(([id, each]) => [`tasks/${id}.yaml`, stringify(each)]);
  writeFiles(cwd, { ...Object.fromEntries(written), ...files });
  const step = (i) => (asked) => steps(JSON.stringify(asked.body))[i];
  const done = { content: [{ type: "text", text: "WORDS: all is done." }] };
  const model = await modelFor({
    workers: { task: [[0, 1, 2].map((i) => (asked) => step(i)(asked) ?? done)] },
    ...script,
  });
  const results = join(cwd, "results");
  return {
    cwd,
    model,
    options: { cwd, results, tasks: "tasks", trials: 1, connection: model.connection, sandbox: hasSandbox },
    coppice: (...args) => cli(cwd, ["eval", ...args], { model }),
    flags: ["--results", results, ...(hasSandbox ? [] : ["--no-sandbox"])],
  };
}
