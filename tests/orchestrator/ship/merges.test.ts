import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { accept, drop, requestChanges, status } from "../../../index.ts";
import { night } from "../../support/night.ts";
import { build, cli, feature, makeRepository, put } from "../../support/project.ts";

const MOVE_ON = "echo y > y.txt; git add y.txt; git commit -qm later";
const OOPS = "echo oops > oops.txt; git add -A; git commit -qm oops";
const LOOK =
  "git for-each-ref --format='%(objectname)' refs/heads/main; git status --porcelain --ignored; git diff; git diff --cached; ls .git | grep MERGE || true";
const hook = (name, body) => `${put(`.git/hooks/${name}`, `#!/bin/sh\n${body}`)}; chmod +x .git/hooks/${name}`;

function built(prepare = "true", script = {}) {
  const repository = makeRepository();
  repository.sh(prepare);
  return night({ repository, features: [feature("a")], ...script });
}

test("a revised feature that was squashed in can be dropped once that is reverted", async () => {
  const workers = { a: [[`${build("a")}; echo tulips >> src/beds.txt`], ["sed -i s/tulips/asters/ src/beds.txt"]] };
  const { at, sh, again } = await built("true", { workers });
  await requestChanges("a", "Plant asters.", at);
  await again();
  sh("git merge -q --squash result; git commit -qm squashed");
  await expect(drop("a", at)).rejects.toThrow("Revert it there first");
  sh("git revert --no-edit HEAD");
  await drop("a", at);
  expect((await status(at)).features[0].state).toBe("dropped");
});

describe("only the run's own commits come", () => {
  test.each([
    ["a reset", "git reset -q --hard HEAD~1", "main", ["start"]],
    ["an amend", "git rm -q oops.txt; git commit -q --amend --allow-empty -m mended", "main", ["start", "mended"]],
    ["a switch to another branch", `git switch -qc other HEAD~1; ${MOVE_ON}`, "other", ["start", "later"]],
  ])("after %s", async (_, line, branch, before) => {
    const { root, at, sh, subjects } = await built(OOPS);
    sh(line);
    expect((await cli(root, ["accept"])).stdout).toMatch(new RegExp(`^Merging 1 commit of result into ${branch}\\.`));
    await accept(at);
    expect(subjects(branch)).toEqual([...before, "Add a"]);
    expect(sh("git status --porcelain; ls")).not.toContain("oops");
  });

  test("a revision that only takes a file away comes too", async () => {
    const workers = { a: [[build("a"), "echo x > src/extra.txt"], ["rm src/extra.txt"]] };
    const { at, sh, again } = await built(OOPS, { workers });
    await requestChanges("a", "No extras.", at);
    await again();
    sh(`git reset -q --hard HEAD~1; ${MOVE_ON}`);
    await accept(at);
    expect(sh("ls src")).toBe("a.js\narea.js\nbeds.txt");
  });
});

test("whatever stops it, nothing changes and the next step is given", async () => {
  const { at, sh } = await built();
  sh(MOVE_ON);
  const refusing = (name, body = "echo Not today >&2; exit 1") => [hook(name, body), `rm .git/hooks/${name}`];
  for (const [prepare, undo, cause] of [
    ["git switch -q --detach", "git switch -q main", "git switch main"],
    ["git switch -q --orphan empty", "git switch -q main", "empty has no commit"],
    ["git merge -q --no-commit result", "git merge --abort", "git merge --abort"],
    ["git rebase -q --exec false HEAD~1 || true", "git rebase --abort", "git rebase --abort"],
    ["mkdir src/a.js; echo mine > src/a.js/x.local", "rm -r src/a.js", "uncommitted work in src/a.js/x.local"],
    [...refusing("pre-merge-commit"), /pre-merge-commit hook refused.*Not today.*accept again/s],
    [...refusing("commit-msg"), /commit-msg hook refused.*Not today.*accept again/s],
    [
      "git config commit.gpgSign true; git config gpg.program false",
      "git config commit.gpgSign false",
      /sign.*accept again/s,
    ],
    ["touch .git/refs/heads/main.lock", "rm .git/refs/heads/main.lock", /main\.lock.*accept again/s],
  ]) {
    sh(`${prepare}; echo mine > mine.txt; git add mine.txt; echo more >> mine.txt`);
    const look = () => sh(LOOK);
    const before = look();
    await expect(accept(at), prepare).rejects.toThrow(cause);
    expect(look(), prepare).toBe(before);
    sh(`git rm -qf mine.txt; ${undo}`);
  }
  expect((await status(at)).acceptedInto).toBeUndefined();
});

test("a merge has the user's hooks and signature, and leaves staged and unstaged edits as they are", async () => {
  const { at, sh } = await built();
  const signer =
    'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; printf -- "-----BEGIN PGP SIGNATURE-----\\nmine\\n-----END PGP SIGNATURE-----\\n"';
  sh(`${MOVE_ON}; echo staged >> y.txt; git add y.txt; echo unstaged >> y.txt
    ${hook("pre-merge-commit", "git diff --cached --name-only | xargs ls > .git/seen")}
    ${hook("commit-msg", 'printf "\\nChecked: yes\\n" >> "$1"')}
    ${hook("signer", signer)}; git config commit.gpgSign true; git config gpg.program "$PWD/.git/hooks/signer"`);
  const edits = sh("git diff; git diff --cached");
  await accept(at);
  expect(sh("git cat-file commit HEAD")).toMatch(
    /parent .*parent .*gpgsig .*Merge branch 'result' into main\n\nChecked: yes/s,
  );
  expect(sh("cat .git/seen")).toBe("src/a.js\ntest/a.test.js");
  expect([sh("git status --porcelain"), sh("git diff; git diff --cached")]).toEqual(["MM y.txt", edits]);
});

test("with merge.ff=only, history stays a line", async () => {
  const { at, sh, subjects } = await built();
  sh(`${MOVE_ON}; git config merge.ff only`);
  expect(await accept(at)).toMatchObject({ wasRetested: true });
  expect(subjects("main")).toEqual(["start", "later", "Add a"]);
});

test("a branch that is reset while the merge is tested gets nothing", async () => {
  const { at, sh, subjects } = await built(OOPS);
  sh(MOVE_ON);
  const onEvent = ({ type }) => type === "ran" && sh("git reset -q --hard result~2");
  await expect(accept({ ...at, onEvent })).rejects.toThrow("main moved while");
  expect(subjects("main")).toEqual(["start"]);
});

describe("a merge by hand", () => {
  const workers = { a: [[build("a"), "echo lilies >> src/beds.txt"], ["echo '// kinder' >> src/a.js"]] };
  const two = () => built("true", { features: [feature("a"), feature("b", { dependsOn: ["a"] })], workers });

  test.each([
    ["a fast-forward", "git merge -q result"],
    ["a true merge", `${MOVE_ON}; git merge -q --no-edit result`],
    [
      "a squash that is edited since",
      "git merge -q --squash result; git commit -qm all; echo 'exports.name = `b`;' > src/b.js; git commit -qam edit",
    ],
    [
      "a cherry-pick with a conflict",
      "echo tulips >> src/beds.txt; git commit -qam tulips; git cherry-pick HEAD..result || { echo both > src/beds.txt; git add -A; GIT_EDITOR=true git cherry-pick --continue; }",
    ],
  ])("is seen after %s, and only later work is brought", async (_, line) => {
    const { root, at, sh, again } = await two();
    sh(line);
    const before = sh(LOOK);
    expect((await cli(root, ["status"])).stdout).toContain("has been merged into main");
    await expect(drop("b", at)).rejects.toThrow("b has been merged into main");
    await accept(at);
    expect(sh(LOOK)).toBe(before);

    await requestChanges("a", "Be kinder.", at);
    await again();
    expect((await status(at)).acceptedInto).toBeUndefined();
    await accept(at);
    expect(sh(`git diff --name-only ${before.split("\n")[0]} main`)).toBe("src/a.js");
  });

  test("of one feature stops only that one's drop", async () => {
    const { at, sh, subjects } = await two();
    sh(`${MOVE_ON}; git cherry-pick result~1; git switch -qc elsewhere HEAD~2`);
    await expect(drop("a", at)).rejects.toThrow("a has been merged into main");
    await drop("b", at);
    expect(subjects()).toEqual(["start", "Add a"]);
  });

  test("into a third branch counts, and a backup of the result does not", async () => {
    const { at, sh } = await two();
    sh("git branch backup result; git switch -qc release; git merge -q result; git switch -q main");
    await expect(drop("b", at)).rejects.toThrow("b has been merged into release");
    sh("git branch -qD release");
    expect(await drop("b", at)).toEqual({ state: "done" });
  });

  test("of a feature and its revision lets it be dropped once both are reverted", async () => {
    const { at, sh, again } = await built("true", { workers });
    await requestChanges("a", "Be kinder.", at);
    await again();
    sh("git merge -q result; git revert --no-edit HEAD");
    await expect(drop("a", at)).rejects.toThrow("Revert it there first");
    sh("git revert --no-edit result~1");
    expect(await drop("a", at)).toEqual({ state: "done" });
  });

  test("that is taken back no longer counts", async () => {
    const { at, sh, subjects } = await two();
    await accept(at);
    sh("git revert --no-edit result result~1");
    await expect(accept(at)).rejects.toThrow("taken back there");
    sh("git reset -q --hard result~2");
    expect((await status(at)).acceptedInto).toBeUndefined();
    await drop("b", at);
    await accept(at);
    expect(subjects("main")).toEqual(["start", "Add a"]);
  });
});

test("a revision that only takes something back reaches a branch that has copies of the rest", async () => {
  const { at, sh, again } = await night({
    workers: { a: [[build("a"), "echo junk > junk.txt"], ["rm junk.txt"], ["echo junk > junk.txt"]] },
  });
  sh("git merge -q --squash result; git commit -qm squashed --date=2020-01-01T00:00:00");
  for (const comment of ["No junk.", "Put it back."]) {
    // A copy is known by its subject and its time, which git keeps in seconds. Only a scripted model is that fast.
    await sleep(1000);
    await requestChanges("a", comment, at);
    await again();
    await accept(at);
    expect(sh("git diff main result")).toBe("");
  }
});
