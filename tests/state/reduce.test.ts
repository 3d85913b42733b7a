import { expect, test } from "vitest";
import { decide } from "../../orchestrator/decide/index.ts";
import { initialState, reduce } from "../../state/reduce/index.ts";

const LIMITS = {
  workers: 1,
  suites: 1,
  attempts: 3,
  conflicts: 3,
  budget: 9,
  hours: 9,
  featureBudget: 9,
  featureTurns: 9,
};
const PASS = { commit: "base", checks: [], steps: [], flaky: [] };

/** A run with the one feature `a`, to which `record` adds events. */
function begin() {
  let state = initialState({ base: "base", at: 0 });
  const record = (event) => {
    state = reduce(state, { ...event, seq: state.seq + 1, at: 0 });
    return state;
  };
  const finish = (job, result) => record({ ...result, job: record({ type: "start", job }).seq });
  record({ type: "amended", plan: { test: "suite", features: [{ id: "a", dependsOn: [], check: "a" }] } });
  record({ type: "opened", limits: LIMITS, flags: {} });
  finish({ kind: "baseline", commit: "base" }, { type: "baselined", baseline: PASS });
  finish({ kind: "branch", commit: "base" }, { type: "branched" });
  const submit = (commit) =>
    finish(
      { kind: "attempt", feature: "a", base: "base" },
      { type: "submitted", saved: { base: "base", commit }, submission: { digest: commit, files: ["a"] } },
    );
  return { record, submit };
}

test("held work that was set aside joins the queue again after a retry", () => {
  const { record, submit } = begin();
  const failure = { kind: "changed_tests", summary: "", files: ["test"] };
  submit("first");
  record({ type: "send_back", feature: "a", failure, to: "held" });
  expect(record({ type: "withdraw", feature: "a", failure }).features[0].isSetAside).toBe(true);
  record({ type: "retried", by: "human", feature: "a", advice: "" });
  expect(decide(submit("second"), 0)).toContainEqual({
    type: "start",
    job: { kind: "stack", features: ["a"], onto: "base" },
  });
});

test("the lead's reasons are kept as facts, and journalled in words", () => {
  const { record, submit } = begin();
  submit("first");
  record({ type: "asked", from: "a", to: "lead", id: "1", question: "" });
  const state = record({ type: "send_back", feature: "a", failure: { kind: "gave_up", summary: "" }, to: "failed" });
  expect(state.leadReasons).toEqual([
    { kind: "question", feature: "a" },
    { kind: "stuck", feature: "a" },
  ]);
  expect(decide(state, 0)[0].job.reasons).toEqual(["a has a question", "a is stuck"]);
});
