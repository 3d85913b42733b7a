import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { approve, drop, RunReader, report, resume, status } from "../../index.ts";
import { quote } from "../../protocols/text.ts";
import { hasSandbox } from "../support/environment.ts";
import { say } from "../support/model.ts";
import { modelFor } from "../support/night.ts";
import { makeRepository } from "../support/project.ts";

/** A scripted run that was paused, and its repository, under this test's home. */
function restore(format) {
  const stored = fileURLToPath(new URL(`../fixtures/runs/${format}`, import.meta.url));
  const repository = makeRepository({ files: null });
  repository.sh(`git fast-import --quiet < ${quote(join(stored, "repository.txt"))} && git reset -q --hard`);
  const journal = readFileSync(join(stored, "run", "journal.jsonl"), "utf8");
  const folder = join(repository.root, ".git/coppice/runs", JSON.parse(journal.split("\n")[0]).id);
  cpSync(join(stored, "run"), folder, { recursive: true });
  writeFileSync(join(folder, "journal.jsonl"), journal.replace("/home/user", process.env.HOME));
  return repository;
}

test("a run of format 1 opens whole, and goes on in mid-conversation", async () => {
  const { root: cwd, subjects } = restore("format-1");
  const { state, features } = await status({ cwd });
  expect(state).toBe("paused");
  expect(features).toMatchObject([
    { id: "landed", passes: true, failedAttempts: 1, evidence: { check: { tests: { passed: 1 } } } },
    { id: "held", state: "held", failure: { files: ["test/area.test.js"] } },
    { id: "paused", state: "waiting" },
  ]);
  expect(await report({ cwd, format: "html" })).toContain("landed has a name");
  const reader = await RunReader.open({ cwd });
  expect(reader.turns("paused").map(({ tools }) => tools)).toEqual([["task_list"], ["bash"]]);
  await reader.close();

  const model = await modelFor({ intercept: ({ role }) => (role === "worker" ? say("Done.") : undefined) });
  const options = { cwd, connection: model.connection, sandbox: hasSandbox };
  await drop("held", options);
  expect((await resume(options)).state).toBe("finished");
  expect(model.to("worker").map(({ body }) => body.messages.length)).toEqual([5]);
  expect(subjects()).toEqual(["start", "Add landed", "Add paused"]);
});

test("a run of format 2 opens whole, and a yes lands what was built on its held feature", async () => {
  const { root: cwd, subjects } = restore("format-2");
  expect(await status({ cwd })).toMatchObject({
    failing: ["test/old.test.js > old fault"],
    features: [{ passes: true }, { state: "held" }, { landsWith: ["held"] }],
  });
  expect(await approve("held", { cwd, sandbox: hasSandbox })).toEqual({ state: "done" });
  expect(subjects()).toEqual(["start", "Add landed", "Add held", "Add child"]);
});
