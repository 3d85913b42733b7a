import { expect, test } from "vitest";
import { approve } from "../../../index.ts";
import { until } from "../../support/held.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, feature, KEEP_BOTH, makeRepository, put, testCase } from "../../support/project.ts";

const plant = (id) => `${build(id)} && echo ${id} >> src/beds.txt`;
const REJECT = call("submit_review", { approve: false, findings: ["No."] });

/** Lets scripted steps wait for the queue. */
function queueWatch() {
  const stacked = [];
  return {
    onEvent: (event) => event.type === "stacked" && stacked.push(event),
    queued: (id) => until(() => stacked.some(({ candidates }) => candidates.some(({ feature }) => feature === id))),
    stopped: (id) => until(() => stacked.some(({ stopped }) => stopped?.feature === id)),
  };
}

test("a conflict with a candidate that is then rejected costs nothing", async () => {
  const { onEvent, queued, stopped } = queueWatch();
  const { of, model, sh } = await night({
    workers: {
      bad: [[plant("bad")]],
      other: [[() => queued("bad").then(() => build("other"))]],
      good: [[() => queued("other").then(() => plant("good"))]],
    },
    intercept: ({ role, feature }) =>
      role === "reviewer" && feature === "bad" ? stopped("good").then(() => REJECT) : undefined,
    options: { attempts: 1, onEvent },
  });
  expect([of.bad.state, of.other.state]).toEqual(["failed", "passed"]);
  expect(of.good).toMatchObject({ state: "passed", conflicts: 0, failedAttempts: 0 });
  expect([model.to("worker", "good").length, model.to("reviewer", "good").length]).toEqual([2, 1]);
  expect(sh("git show result:src/beds.txt")).toBe("roses\ngood");
});

test("a conflict with what has landed is repaired without a wait for the queue", async () => {
  const { onEvent, queued } = queueWatch();
  let [hasLanded, isRepairing] = [false, false];
  const repair = () => {
    isRepairing = true;
    return KEEP_BOTH;
  };
  const { of } = await night({
    workers: {
      first: [[plant("first")]],
      slow: [[() => until(() => hasLanded).then(() => build("slow"))]],
      late: [[() => queued("slow").then(() => plant("late"))], [repair]],
    },
    intercept: async ({ role, feature }) =>
      void (role === "reviewer" && feature === "slow" && (await until(() => isRepairing))),
    options: {
      onEvent(event) {
        onEvent(event);
        hasLanded ||= event.type === "landed";
      },
    },
  });
  expect(of.late).toMatchObject({ state: "passed", conflicts: 1 });
});

test("work that was built on a neighbour is stacked behind it again when something ahead of both is rejected", async () => {
  const { onEvent, queued } = queueWatch();
  const touches = ["src/beds.txt"];
  const { states, journal } = await night({
    features: [
      feature("second", { touches, dependsOn: ["key"] }),
      feature("bad"),
      feature("first", { touches }),
      feature("key"),
    ],
    workers: {
      first: [[() => queued("bad").then(() => plant("first"))]],
      key: [[() => queued("first").then(() => build("key"))]],
      second: [[plant("second")]],
    },
    intercept: ({ role, feature }) =>
      role === "reviewer" && feature === "bad" ? queued("second").then(() => REJECT) : undefined,
    options: { attempts: 1, onEvent },
  });
  expect(states).toEqual({ bad: "failed", first: "passed", key: "passed", second: "passed" });
  expect(journal.filter(({ type }) => type === "send_back").map(({ feature }) => feature)).toEqual(["bad"]);
});

test("a conflict with held work waits for the person, and is gone if they allow only the other", async () => {
  const change = (name, value) =>
    `${put(`src/${name}.js`, `exports.value = ${value};`)} && ${put(`test/${name}.test.js`, testCase(name, `assert.equal(require("../src/${name}.js").value, ${value});`))}`;
  const { sh, ...repository } = makeRepository();
  sh(`${change("p", 1)}; ${change("q", 1)}; git add -A; git commit -qm values`);
  const { onEvent, queued, stopped } = queueWatch();
  let isHeld = false;
  const { of, model, at, again } = await night({
    repository: { sh, ...repository },
    features: [feature("one"), feature("two"), feature("after", { dependsOn: ["two"] })],
    workers: {
      one: [[() => queued("after").then(() => `${plant("one")} && ${change("p", 2)}`)], []],
      two: [[`${build("two")} && ${change("q", 2)}`], []],
      after: [[() => until(() => isHeld).then(() => plant("after"))]],
    },
    options: {
      onEvent(event) {
        onEvent(event);
        isHeld ||= event.to === "held";
      },
    },
  });
  expect([of.one.state, of.two.state, of.after.conflicts]).toEqual(["held", "held", 0]);
  await stopped("after");
  await approve("two", at);
  expect((await again()).of.after).toMatchObject({ state: "passed", conflicts: 0 });
  expect(model.shown("worker", "after")).not.toContain("conflicts with other work");
});
