import { appendFileSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { heldRun, until } from "../../support/held.ts";
import { turnOf } from "../../support/model.ts";
import { readJournal } from "../../support/night.ts";
import { build, cli } from "../../support/project.ts";

const STACK_TRACE = /\n\s+at /;
const transcriptOf = ({ folder }) => join(folder.agent("a"), "transcript.jsonl");
const withLine = (number, line) => (text) =>
  text
    .split("\n")
    .toSpliced(number - 1, 1, ...line)
    .join("\n");

test("damage to a state file is reported, and nothing is built on it", async () => {
  const run = await heldRun();
  const { stop, again, folder, slot, model, subjects } = run;
  await stop();
  const record = join(slot, "record.json");
  const results = folder.file(readJournal(folder.path).find(({ baseline }) => baseline).baseline.results);
  const damages = [
    [folder.journal, withLine(4, ["{oops"]), /is damaged at line 4 .*Restore it/],
    [folder.journal, withLine(4, []), /is damaged at line 4 \(a line is missing/],
    [folder.journal, (text) => text.replace(/"worktrees":"[^"]*/, "$&/other"), /did not make the folder/],
    [record, () => "", /is damaged .*delete that folder/],
    [record, () => "{}", /is damaged .*delete that folder/],
    [transcriptOf(run), withLine(3, ['{"type":"assistant"}']), /is damaged at line 3 .*with its edits kept/],
    [results, () => "{}", /is damaged .*Restore it/],
  ];
  for (const [path, damage, message] of damages) {
    const whole = readFileSync(path, "utf8");
    writeFileSync(path, damage(whole));
    const { code, output } = await again();
    expect(output).toContain(path);
    expect(output).toMatch(message);
    expect(output).not.toMatch(STACK_TRACE);
    expect([2, 3]).toContain(code);
    expect(subjects()).toEqual(["start"]);
    writeFileSync(path, whole);
  }
  expect((await again()).code).toBe(0);
  expect(model.to("worker").map(turnOf)).toEqual([0, 1, 1]);
});

test("torn last lines are reported and cost only themselves", async () => {
  const run = await heldRun();
  await run.stop();
  for (const path of [run.folder.journal, transcriptOf(run)]) appendFileSync(path, '{"type":"assi');
  const { code, output } = await run.again();
  expect(output).toContain("The journal's last line was cut short");
  expect(output).toContain(`The last line of ${transcriptOf(run)} was cut short`);
  expect(code).toBe(0);
  expect(run.model.to("worker").map(turnOf)).toEqual([0, 1, 1]);
});

test("without its transcript a worker starts a new conversation on the edits that it had made", async () => {
  const run = await heldRun({ inCommand: true });
  await run.stop();
  rmSync(transcriptOf(run));
  run.model.requests.length = 0;
  const { child, done } = run.start();
  await until(() => run.model.to("worker").length > 0);
  child.kill("SIGINT");
  await done;
  expect(run.model.to("worker")[0].text).toContain("Add a");
  expect(run.sh(`git show coppice-work/${run.folder.id}/a:count.txt`)).toContain("once");
});

test("when worktrees are deleted after a kill, the user and the worker are told what is lost", async () => {
  const { stop, again, worktrees, model, root, sh } = await heldRun({ steps: [build("a")] });
  await stop();
  rmSync(worktrees, { recursive: true });
  const { code, output } = await again();
  expect(output).toContain("The worktree of a is gone");
  expect(model.shown("worker")).toContain("Your worktree was deleted");
  expect(code).toBe(0);
  expect(JSON.parse((await cli(root, ["status", "--json"])).stdout).features[0].failedAttempts).toBe(0);
  expect(sh("git worktree list").split("\n")).toHaveLength(1);
});

test("worktrees that are deleted after a pause are made again from the saved work", async () => {
  const { stop, again, worktrees, sh } = await heldRun();
  await stop("SIGINT");
  rmSync(worktrees, { recursive: true });
  sh("git worktree prune && git gc -q --prune=now");
  const { code, output } = await again();
  expect(output).not.toContain("is gone");
  expect(code).toBe(0);
});

test("a killed run goes on with its edits after the repository has moved, but not in a copy", async () => {
  const { stop, again, root, sh, worktrees } = await heldRun();
  await stop();
  // What a kill in the middle of `git worktree add` leaves.
  sh(`mkdir -p '${worktrees}/worker2/garden' .git/worktrees/half; cd .git/worktrees/half
    echo '${worktrees}/worker2/garden/.git' > gitdir; touch commondir locked`);
  sh(`cp -a . '${root}-copy'`);
  expect(await again(`${root}-copy`)).toEqual({ code: 2, output: expect.stringContaining("another copy") });
  renameSync(root, `${root}-moved`);
  expect((await again(`${root}-moved`)).code).toBe(0);
  expect(sh("git show result:src/a.js", `${root}-moved`)).toBe('exports.name = "a";');
});
