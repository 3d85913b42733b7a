import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { report } from "../../../index.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, cli } from "../../support/project.ts";

test("the report gives what needs attention first, as Markdown and as JSON", async () => {
  const { at, root } = await night({
    workers: { good: [[build("good")]], liar: [["true"]] },
    reviewer: [call("submit_review", { approve: true, findings: ["Could be shorter"] })],
    options: { attempts: 1 },
  });
  expect(await report(at)).toMatch(
    /## Needs attention\n\n### Failures\n\n- \*\*liar\*\*: Nothing was changed.*Could be shorter.*## Features/s,
  );
  await cli(root, ["report", "-o", "night.json"]);
  const { overview, features } = JSON.parse(readFileSync(join(root, "night.json"), "utf8"));
  expect(overview.attention.map(({ kind }) => kind)).toEqual(["failed", "weak", "finding"]);
  expect(features).toMatchObject([
    { changes: [{ hasLanded: true, diff: expect.stringContaining('+exports.name = "good";') }] },
    { setbacks: [{ kind: "no_change" }] },
  ]);
});
