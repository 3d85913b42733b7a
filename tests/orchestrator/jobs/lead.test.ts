import { expect, test } from "vitest";
import { retry } from "../../../index.ts";
import { call, say } from "../../support/model.ts";
import { latch, night } from "../../support/night.ts";
import { BREAK_AREA, build, feature, MEND_AREA } from "../../support/project.ts";

test("the lead gets a summary only with its evidence, and a false claim not at all", async () => {
  const { model } = await night({ workers: { good: [[build("good")]], liar: [["true"]] }, options: { attempts: 1 } });
  expect(model.shown("lead")).toMatch(/the suite passed 2 tests.*Finished good/);
  expect(model.shown("lead")).toContain("Nothing was changed");
  expect(model.shown("lead")).not.toContain("Finished liar");
});

test("a quiet night wakes the lead once, at the end", async () => {
  const { model, status } = await night({ features: [feature("a"), feature("b")], lead: [say("Both are in.")] });
  expect(model.to("lead")).toHaveLength(1);
  expect(status.leadNote).toBe("Both are in.");
});

test("the lead retries a stuck feature with advice", async () => {
  const { states, model } = await night({
    workers: { a: [[build("a"), BREAK_AREA], [MEND_AREA]] },
    lead: [call("retry", { feature: "a", advice: "Multiply, do not add." })],
    options: { attempts: 1 },
  });
  expect(states.a).toBe("passed");
  expect(model.shown("worker")).toContain("Multiply, do not add.");
});

test("the parts of a split feature land first, and it still answers to its own check", async () => {
  const { states, subjects } = await night({
    features: [feature("whole")],
    workers: { whole: [[call("give_up", { reason: "Too large" }), build("whole")]], part: [[build("part")]] },
    lead: [call("add_features", { partsOf: "whole", features: [feature("part")] })],
  });
  expect(states).toEqual({ whole: "passed", part: "passed" });
  expect(subjects()).toEqual(["start", "Add part", "Add whole"]);
});

test("the lead cannot loosen the gate, nor keep the run going for ever", async () => {
  const loose = feature("loose", { kind: "refactor", changesTests: ["**"], passes: true });
  const again = [call("retry", { feature: "a", advice: "Again." }), say("Retried.")];
  const { of, model, status } = await night({
    features: [feature("a")],
    workers: { a: [[call("give_up", { reason: "No." })]], loose: [[call("give_up", { reason: "No." })]] },
    lead: [
      call("set_passes", { feature: "a" }),
      ...again,
      ...again,
      again[0],
      call("add_features", { features: [loose] }),
    ],
  });
  expect(of.a.passes).toBe(false);
  expect(model.results("lead")).toEqual([
    expect.stringContaining("unknown_tool"),
    "Done.",
    "Done.",
    expect.stringContaining("retried or split 2 times"),
    expect.stringMatching(/^bad_input.*"kind", "changesTests", "passes"/s),
  ]);
  expect(status.features).toHaveLength(1);
});

test("a worker's question wakes the lead, whose answer arrives before the next model call", async () => {
  const answered = latch();
  const { model, status } = await night({
    workers: {
      a: [
        [
          call("send_message", { to: "lead", content: "Tabs or spaces?" }),
          () => answered.opened.then(() => build("a")),
        ],
      ],
    },
    lead: [
      call("send_message", { to: "a", content: "Tabs." }),
      call("ask_human", { question: "Are tabs right?" }),
      () => answered.open() ?? say("Answered."),
    ],
  });
  expect(model.to("lead")[0].text).toContain("Tabs or spaces?");
  expect(
    model
      .to("worker")
      .at(-1)
      .body.messages.flatMap(({ content }) => content.filter(({ text }) => text?.includes("Tabs."))),
  ).toMatchObject([{ text: '<message from="lead">\nTabs.\n</message>' }]);
  expect(status.questions).toEqual([{ id: "q1", from: "lead", question: "Are tabs right?" }]);
});

test("a person can retry a failed feature after the run has ended", async () => {
  const first = await night({ workers: { a: [[build("a"), BREAK_AREA], [MEND_AREA]] }, options: { attempts: 1 } });
  await expect(retry("nope", "", { cwd: first.root })).rejects.toThrow('There is no feature "nope". Known: a.');
  expect(await retry("a", "Multiply.", { cwd: first.root })).toEqual({ state: "waiting" });
  expect((await first.again()).states.a).toBe("passed");
});
