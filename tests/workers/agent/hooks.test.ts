import { expect, test } from "vitest";
import { night } from "../../support/night.ts";
import { build } from "../../support/project.ts";

test("a worker is warned near its last turn and stopped after it, until the cap is raised", async () => {
  const steps = [...Array.from({ length: 9 }, (_, i) => `echo step ${"x".repeat(i)}`), build("a")];
  const first = await night({ workers: { a: [steps] }, options: { featureTurns: 8 } });
  expect(first.of.a.failure).toMatchObject({ kind: "limit", summary: expect.stringContaining("8 turns") });
  expect(first.model.to("worker").map(({ text }) => text.includes("5 turns left"))).toEqual([
    false,
    false,
    false,
    true,
    true,
    true,
    true,
    true,
  ]);
  expect((await first.again()).model.to("worker")).toHaveLength(8);
  expect((await first.again({ featureTurns: 20 })).of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
});

test("an agent that repeats itself is warned and then stopped", async () => {
  const { of, model } = await night({
    workers: { a: [Array.from({ length: 100 }, (_, i) => (i % 2 ? "date +%N" : "ls"))] },
    options: { attempts: 1 },
  });
  expect(of.a.failure.kind).toBe("stuck");
  expect(model.to("worker").length).toBeLessThan(14);
  expect(model.shown("worker")).toContain("You are repeating");
});

test("the same command with changing results is progress", async () => {
  const countDown = 'echo >> $TMPDIR/n; echo "$(wc -l < $TMPDIR/n) jobs done"';
  const { of } = await night({ workers: { a: [[...Array(12).fill(countDown), build("a")]] } });
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
});
