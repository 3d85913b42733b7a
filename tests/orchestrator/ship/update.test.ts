import { expect, test } from "vitest";
import { accept, approve, drop, requestChanges, status, update } from "../../../index.ts";
import { scaleArea, until } from "../../support/held.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import {
  BREAK_AREA,
  build,
  cli,
  FILES,
  feature,
  KEEP_BOTH,
  makeRepository,
  planOf,
  put,
  startCli,
  testCase,
} from "../../support/project.ts";

const MOVE_ON = "echo y > y.txt; git add y.txt; git commit -qm later";
const statesAt = async (at) => Object.fromEntries((await status(at)).features.map(({ id, state }) => [id, state]));

test("what still applies lands again with no model, and what conflicts or fails goes to its worker", async () => {
  const { root, at, sh, model, again, subjects } = await night({
    workers: {
      fits: [[build("fits")]],
      clashes: [[build("clashes"), "echo lilies >> src/beds.txt"], [KEEP_BOTH]],
      fails: [[build("fails"), "touch src/stray"], ["rm src/stray"]],
    },
    options: { attempts: 1 },
  });
  const noStray = testCase("no stray", 'assert(!require("node:fs").existsSync("src/stray"));');
  sh(`echo tulips >> src/beds.txt; ${put("test/stray.test.js", noStray)}; git add -A; git commit -qm mine`);
  const asked = model.requests.length;
  await expect(accept(at)).rejects.toThrow("coppice update");
  expect((await cli(root, ["update"])).stdout).toMatch(/stands on main.*Not landed: clashes, fails.*coppice resume/s);
  expect(subjects()).toEqual(["start", "mine", "Add fits"]);
  expect(model.requests).toHaveLength(asked);

  expect((await again()).states).toEqual({ fits: "passed", clashes: "passed", fails: "passed" });
  expect(await accept(at)).toMatchObject({ wasRetested: false, commit: sh("git rev-parse result") });
  expect(sh("cat src/beds.txt")).toBe("roses\ntulips\nlilies");
});

test("revisions, approvals and the order of landing are carried over", async () => {
  const { at, sh, again, subjects } = await night({
    features: [feature("late", { touches: ["src/a.js"] }), feature("a"), feature("after", { dependsOn: ["a"] })],
    workers: {
      a: [[build("a"), scaleArea(10)], ["echo kinder > src/note.txt"]],
      late: [["true"], [build("late"), "echo '// late' >> src/a.js"]],
    },
    options: { attempts: 1 },
  });
  await approve("a", at);
  await cli(at.cwd, ["retry", "late"]);
  await requestChanges("a", "Be kinder.", at);
  await again();
  const work = sh("git diff main result");
  sh("git commit -q --amend -m reworded");
  expect(await update(at)).toMatchObject({ state: "done", unfinished: [] });
  expect(subjects()).toEqual(["reworded", "Add a", "Add after", "Add late"]);
  expect(sh("git diff main result")).toBe(work);
  expect((await status(at)).features[1].evidence.flags.join()).toContain("You approved this");
});

test("a revision that cannot be moved ahead of another feature goes to its worker, and none of it is lost", async () => {
  const { at, sh, again, model } = await night({
    features: [feature("a"), feature("b", { dependsOn: ["a"] })],
    workers: {
      a: [
        [build("a")],
        ["echo lilies >> src/beds.txt"],
        ["grep -q lilies src/beds.txt && printf 'roses\\nlilies\\n' > src/beds.txt"],
      ],
      b: [[build("b"), "echo tulips >> src/beds.txt"], [KEEP_BOTH]],
    },
  });
  await requestChanges("a", "Add lilies.", at);
  await again();
  sh(MOVE_ON);
  expect(await update(at)).toMatchObject({ state: "waiting", unfinished: ["a", "b"] });
  expect((await again()).states).toEqual({ a: "passed", b: "passed" });
  expect(model.shown("worker", "a")).toContain("conflict markers are left in src/beds.txt");
  expect(sh("git show result:src/beds.txt")).toBe("roses\nlilies\ntulips");
});

test("held work, and a revision that has not begun, go on from the new commit", async () => {
  const { at, sh, again, subjects } = await night({
    workers: { a: [[build("a")], ["echo '// kinder' >> src/a.js"]], held: [[build("held"), scaleArea(10)]] },
    options: { attempts: 1 },
  });
  await requestChanges("a", "Be kinder.", at);
  const { change } = (await status(at)).features[1];
  sh(MOVE_ON);
  await update(at);
  await approve("held", { ...at, change });
  await again();
  expect(subjects()).toEqual(["start", "later", "Add held", "Add a"]);
  expect(sh("git show result:src/a.js")).toBe('exports.name = "a";\n// kinder');
});

test("a feature that the user has merged stays passed, and can be dropped only once it is reverted", async () => {
  const { at, sh, subjects } = await night({ features: [feature("a"), feature("b", { dependsOn: ["a"] })] });
  sh(`${MOVE_ON}; git cherry-pick result~1`);
  expect(await update(at)).toMatchObject({ state: "done" });
  expect([subjects(), await statesAt(at)]).toEqual([
    ["start", "later", "Add a", "Add b"],
    { a: "passed", b: "passed" },
  ]);
  await expect(drop("a", at)).rejects.toThrow("a has been merged into main");
  sh("git revert --no-edit HEAD");
  await drop("a", at);
  expect(await statesAt(at)).toEqual({ a: "dropped", b: "dropped" });
});

test("a commit that does not work by itself changes nothing", async () => {
  const { at, sh, status: before } = await night({ features: [feature("a")] });
  sh(`${BREAK_AREA}; git commit -qam broken`);
  await expect(update(at)).rejects.toThrow(/does not work on main.*area multiplies/s);
  expect(await status(at)).toMatchObject({ state: "finished", base: before.base, tip: sh("git rev-parse result") });
});

test("the scaffold of an empty repository moves too", async () => {
  const scaffold = Object.entries(FILES).map(([path, text]) => put(path, text));
  const { at, sh, subjects } = await night({
    repository: makeRepository({ files: null }),
    features: [feature("a")],
    options: { goal: "Start" },
    initializer: [scaffold.join(" && "), call("submit_plan", planOf([feature("a")]))],
  });
  const own = subjects();
  sh("echo mine > .gitignore; git add -A; git commit -qm mine");
  await expect(accept(at)).rejects.toThrow("conflicts with main in .gitignore");
  await update(at);
  await accept(at);
  expect([subjects("main"), sh("cat .gitignore")]).toEqual([["mine", ...own], "mine"]);
});

test("killed halfway, it loses nothing, even to git's pruning", async () => {
  const files = { ...FILES, "suite.sh": `sleep 1\n${FILES["suite.sh"]}` };
  const { root, at, sh, subjects } = await night({
    files,
    features: [feature("a"), feature("b", { dependsOn: ["a"] })],
  });
  await cli(root, ["clean"]);
  sh(MOVE_ON);
  const { child, output, done } = startCli(root, ["update"]);
  await until(() => output.stdout.includes("Testing a"));
  child.kill("SIGKILL");
  await done;
  sh("git reflog expire --expire=now --all; git gc -q --prune=now");
  expect(await update(at)).toMatchObject({ state: "done" });
  expect(subjects()).toEqual(["start", "later", "Add a", "Add b"]);
});
