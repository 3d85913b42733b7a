import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../support/environment.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, FILES, feature, writeFiles } from "../../support/project.ts";

test("skills are indexed in the prompt, and their bodies and files are loaded when asked for", async () => {
  const files = {
    ...FILES,
    ".claude/skills/prune/SKILL.md":
      "\ufeff---\r\nname: pruning\r\ndescription: Use when: cutting back\r\n---\r\nCut above a bud.\r\n",
  };
  const own = join(process.env.HOME, ".claude", "skills");
  writeFiles(own, {
    "water/skill.md": "---\ndescription: >\n  Waters\n  the beds\n---\nRun amount.sh.",
    "water/amount.sh": "echo two litres",
    "secretive/SKILL.md": "---\ndescription: Use when: asked by hand\ndisable-model-invocation: true\n---\n",
    "bare/SKILL.md": "# No description",
  });
  const steps = [
    call("skill", { name: "pruning" }),
    call("skill", { name: "water" }),
    `sh ${own}/water/amount.sh`,
    build("a"),
  ];
  const { model, journal } = await night({ files, workers: { a: [steps] } });
  const [first] = model.to("worker");
  expect(first.text).toContain("- pruning: Use when: cutting back\\n- water: Waters the beds\\n</skills>");
  expect(first.text).not.toContain("above a bud");
  expect(model.results("worker").slice(0, 3)).toEqual([
    "Cut above a bud.\n\n[Its other files are in .claude/skills/prune]",
    expect.stringContaining("Run amount.sh."),
    "two litres",
  ]);
  expect(JSON.stringify(journal)).toMatch(/bare.SKILL.md is left out: it must begin with a description/);

  const none = await night({ files, features: [feature("a")], options: { skills: [] } });
  expect(none.model.shown("worker")).not.toContain("skill");
  rmSync(own, { recursive: true });
});

test("a playbook reaches every role, and a prompt of the user's takes a role's place", async () => {
  const folder = scratchFolder();
  writeFiles(folder, { "playbook.md": "Mulch first.", "worker.md": "You are a gardener." });
  const options = { playbook: join(folder, "playbook.md"), prompts: { worker: join(folder, "worker.md") } };
  const { model } = await night({ features: [feature("a")], options });
  expect(model.requests.filter(({ text }) => !text.includes("Mulch first."))).toEqual([]);
  expect(model.to("worker")[0].body.system[0].text).toMatch(/^You are a gardener\./);
});
