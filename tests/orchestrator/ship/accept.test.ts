import { describe, expect, test } from "vitest";
import { accept, drop, status } from "../../../index.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { BREAK_AREA, cli, FILES, feature, makeRepository, planOf, put } from "../../support/project.ts";

describe("accept", () => {
  const built = () => night({ features: [feature("a")] });

  test("fast-forwards, and leaves unrelated uncommitted work as it is", async () => {
    const { root, sh } = await built();
    sh("echo mine >> src/beds.txt; echo draft > draft");
    expect(await cli(root, ["accept"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("main holds the result"),
    });
    expect(sh("git rev-parse main")).toBe(sh("git rev-parse result"));
    expect(sh("git status --porcelain")).toBe("M src/beds.txt\n?? draft");
    expect((await status({ cwd: root })).acceptedInto).toBe("main");
    await expect(drop("a", { cwd: root })).rejects.toThrow("has been merged");
  });

  test("uses the user's own merge settings and hooks", async () => {
    const { at, sh } = await built();
    sh(
      `git config merge.ff false; ${put(".git/hooks/post-merge", "#!/bin/sh\ntouch hooked")}; chmod +x .git/hooks/post-merge`,
    );
    await accept(at);
    expect(sh("git log -1 --format='%an %p'").split(" ")).toEqual(["Tester", expect.any(String), expect.any(String)]);
    expect(sh("ls")).toContain("hooked");
  });

  test("tests the merge first when the user's branch has moved, with no model", async () => {
    const { root, sh, model } = await built();
    const asked = model.requests.length;
    sh(`${BREAK_AREA}; git commit -qam broken`);
    await expect(accept({ cwd: root })).rejects.toThrow(/does not pass, so nothing has changed.*area multiplies/s);
    expect(sh("git log -1 --format=%s")).toBe("broken");
    sh("git revert --no-edit HEAD; echo tulips >> src/beds.txt; git commit -qam tulips");
    expect(await accept({ cwd: root })).toMatchObject({ into: "main", wasRetested: true });
    expect(sh("cat src/beds.txt src/a.js; git status --porcelain")).toBe('roses\ntulips\nexports.name = "a";');
    expect(model.requests).toHaveLength(asked);
  });

  test.each([
    ["an untracked file", "echo mine > src/a.js", "uncommitted work in src/a.js"],
    [
      "an ignored file",
      "echo src/a.js >> .git/info/exclude; echo mine > src/a.js; git commit -q --allow-empty -m moved",
      "uncommitted work in src/a.js",
    ],
    ["a conflict", "echo mine > src/a.js; git add -A; git commit -qm mine", "conflicts with main in src/a.js"],
    ["a result that was tampered with", "git branch -f result main; echo mine > src/a.js", "no longer at"],
  ])("stops at %s, and changes nothing", async (_, prepare, cause) => {
    const { at, sh } = await built();
    sh(`git config merge.autoStash true; ${prepare}`);
    const look = () => sh("git rev-parse HEAD; git status --porcelain; cat src/a.js");
    const before = look();
    await expect(accept(at)).rejects.toThrow(cause);
    expect(look()).toBe(before);
  });

  test("gives an empty repository its first commits", async () => {
    const scaffold = Object.entries(FILES)
      .map(([path, text]) => put(path, text))
      .join(" && ");
    const initializer = [scaffold, call("submit_plan", planOf([feature("a")]))];
    const { at, sh } = await night({
      repository: makeRepository({ files: null }),
      features: [feature("a")],
      options: { goal: "Start" },
      initializer,
    });
    await accept(at);
    expect(sh("git rev-parse main")).toBe(sh("git rev-parse result"));
  });
});
