import { isAbsolute } from "node:path";
import { z } from "zod";
import type { Skill } from "../../project/skills.ts";
import { list, oneLine } from "../../protocols/text.ts";
import { asData, bullets } from "../roles/prompt.ts";
import { defineTool, type Tool, ToolError } from "./tool.ts";

/** However many skills there are, their descriptions share this many characters of the prompt. */
const INDEX_CHARACTERS = 9000;
const MAX_DESCRIPTION = 1024;

const load = defineTool({
  name: "skill",
  description:
    'Shows a skill\'s instructions. Load one before work that it covers, and no others. Example: {"name":"migrations"}',
  input: z.object({ name: z.string() }),
  repeatable: true,
});

export function skillIndex(skills: readonly Skill[]): string | undefined {
  if (skills.length === 0) return undefined;
  const room = Math.min(MAX_DESCRIPTION, Math.floor(INDEX_CHARACTERS / skills.length));
  return `Skills that you can load:\n${asData("skills", bullets(skills.map(({ name, description }) => `${name}: ${oneLine(description, room)}`)))}`;
}

/** Those outside the worktree, which the sandbox must show. */
export const skillFolders = (skills: readonly Skill[]): string[] =>
  skills.map(({ folder }) => folder).filter(isAbsolute);

export const skillTool = (skills: readonly Skill[]): Tool =>
  load(async ({ name }) => {
    const skill = skills.find((each) => each.name === name);
    if (skill) return `${skill.body}\n\n[Its other files are in ${skill.folder}]`;
    const names = skills.map((each) => each.name);
    throw new ToolError("unknown_skill", `There is no skill "${name}".`, `Known: ${list(names, 50)}.`);
  });
