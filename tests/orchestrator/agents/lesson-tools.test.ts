import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { BREAK_AREA, build, cli, MEND_AREA, makeRepository, writeFiles } from "../../support/project.ts";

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
