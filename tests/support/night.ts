import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { resume, run } from "../../index.ts";
import { hasSandbox } from "./environment.ts";
import { startModel } from "./model.ts";
import { build, feature, makeRepository, planOf } from "./project.ts";

/** A scripted model that lasts for the current test, which fails if the model was sent an invalid request. */
export async function modelFor(script = {}) {
  const model = await startModel(script);
  onTestFinished(() => {
    model.close();
    expect(model.invalid).toEqual([]);
  });
  return model;
}

export const readJournal = (folder) =>
  readFileSync(join(folder, "journal.jsonl"), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

/**
 * One run through the library, onto the branch `result`. Features default to one for each scripted worker,
 * and a feature with no script is built honestly. `again` resumes the run.
 */
export async function night({
  files = undefined,
  repository = makeRepository({ files }),
  workers = {},
  features = Object.keys(workers).map((id) => feature(id)),
  project = {},
  options = {},
  ...script
}) {
  const honest = Object.fromEntries(features.map(({ id }) => [id, [[build(id)]]]));
  const model = await modelFor({ workers: { ...honest, ...workers }, ...script });
  const common = { cwd: repository.root, connection: model.connection, sandbox: hasSandbox };
  const outcome = (status) => ({
    ...repository,
    model,
    status,
    states: Object.fromEntries(status.features.map(({ id, state }) => [id, state])),
    of: Object.fromEntries(status.features.map((each) => [each.id, each])),
    journal: readJournal(status.folder),
    /** The options with which to act on the run. */
    at: common,
    again: async (more = {}) => outcome(await resume({ ...common, ...more })),
  });
  const source = options.goal ? {} : { plan: planOf(features, project) };
  return outcome(await run({ ...common, ...source, branch: "result", ...options }));
}

/** Lets a scripted step wait for something that the test does. */
export function latch() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
