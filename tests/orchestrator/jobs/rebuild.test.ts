import { expect, test, vi } from "vitest";
import { drop, requestChanges, retry } from "../../../index.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, cli, FILES, feature, put } from "../../support/project.ts";

test("an order whose set-up has stopped working says so, and does not wait it out", async () => {
  vi.stubEnv("REGISTRY_TOKEN", "set");
  const project = { init: '[ -n "$REGISTRY_TOKEN" ] || { echo 401 Unauthorized; exit 1; }' };
  const features = [feature("a"), feature("b")];
  const { root, subjects } = await night({ features, project, options: { setupEnv: ["REGISTRY_TOKEN"] } });
  vi.stubEnv("REGISTRY_TOKEN", undefined);
  // Either may land first. Without the last, the result may be a commit that has been tested, which needs no set-up.
  const first = subjects()[1].replace("Add ", "");
  const { stdout, stderr } = await cli(root, ["drop", first]);
  expect(stdout + stderr).toMatch(/401 Unauthorized/);
});

test("a feature that another's set-up needs cannot be dropped", async () => {
  const { at, subjects } = await night({
    files: { ...FILES, "setup.sh": "true\n" },
    project: { init: "sh setup.sh" },
    features: [feature("a"), feature("b", { touches: ["src/a.js"] })],
    workers: { b: [[build("b"), put("setup.sh", "node src/a.js")]] },
    options: { workers: 1 },
  });
  await expect(drop("a", at)).rejects.toThrow("Without it: Set-up fails.");
  expect(subjects()).toEqual(["start", "Add a", "Add b"]);
});

test.each([
  ["has landed", ["echo note > NOTE.md"], true],
  ["has failed", ["echo note > NOTE.md", call("give_up", { reason: "No time." })], true],
  ["has not begun", [], false],
])("after a drop, a retry starts from all of a feature's work, if its revision %s", async (_, steps, isBuilt) => {
  const { at, again, sh, status } = await night({ workers: { a: [[build("a")], steps, []] } });
  await requestChanges("a", "Add a note.", at);
  if (isBuilt) await again();
  await drop("a", at);
  const files = [...(isBuilt ? ["NOTE.md"] : []), "src/a.js", "test/a.test.js"].join("\n");
  expect(sh(`git show --format= --name-only coppice-work/${status.run}/a`)).toBe(files);
  await retry("a", "", at);
  expect((await again()).of.a).toMatchObject({ state: "passed" });
  expect(sh("git diff --name-only HEAD result")).toBe(files);
});
