import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { namesIn, realPath } from "../host/files/fs.ts";
import { readUserText } from "../host/files/user-text.ts";
import { readBlob, type TreeEntry } from "../host/git/commits.ts";
import type { Repository } from "../host/git/repository.ts";
import { messageOf, Refusal } from "../protocols/errors.ts";
import { oneLine } from "../protocols/text.ts";

const MAX_SKILLS = 200;
const MAX_SKILL_BYTES = 200_000;
const IN_PROJECT = /^\.(agents|claude|codex|gemini|github)\/skills\/[^/]+\/skill\.md$/i;
const IN_HOME = [".agents/skills", ".claude/skills", ".codex/skills", ".gemini/skills"];

export interface Skill {
  name: string;
  description: string;
  body: string;
  /** Relative to the worktree for the project's skills, and absolute for the user's. */
  folder: string;
}

async function parseSkill(path: string, text: string): Promise<Skill | undefined> {
  const [, front = "", body = ""] = text.match(/^\s*---[ \t]*\n([\s\S]*?)\n---[ \t]*(?:\n|$)([\s\S]*)/) ?? [];
  const parsed = (await import("yaml")).parseDocument(front);
  // "description: Use when: …" is not YAML, but it is common and other agents take it.
  const field = (key: string): string | undefined => {
    const value = parsed.errors.length === 0 && parsed.get(key);
    return value && typeof value !== "object"
      ? String(value)
      : front.match(new RegExp(`^${key}:(.+)`, "im"))?.[1]?.trim();
  };
  const description = field("description");
  if (!description?.trim()) throw new Refusal("it must begin with a description between two lines of ---");
  if (field("disable-model-invocation") === "true") return undefined;
  const folder = dirname(path);
  return { name: oneLine(field("name") ?? basename(folder), 64), description, body: body.trim(), folder };
}

export const skillFilesIn = (parent: string): string[] =>
  namesIn(parent)
    .sort()
    .flatMap((name) =>
      namesIn(join(parent, name))
        .filter((file) => /^skill\.md$/i.test(file))
        .map((file) => join(parent, name, file)),
    );

/** The project's skills as committed, then the user's. `folders` takes the place of both. Of two with one name, the first holds. */
export async function findSkills(
  repository: Repository,
  tree: readonly TreeEntry[],
  folders: readonly string[] | undefined,
): Promise<{ skills: Skill[]; notices: string[] }> {
  const committed = folders ? [] : tree.filter(({ path, mode }) => IN_PROJECT.test(path) && mode.startsWith("100"));
  const files = (folders ?? IN_HOME.map((folder) => join(homedir(), folder))).flatMap(skillFilesIn);
  const all: { path: string; blob?: string }[] = [
    ...committed,
    ...files.map((path) => ({ path: join(realPath(dirname(path)), basename(path)) })),
  ];
  const skills = new Map<string, Skill>();
  const notices =
    all.length > MAX_SKILLS
      ? [`Only the first ${MAX_SKILLS} of ${all.length} skills are used. Choose with the setting "skills".`]
      : [];
  for (const { path, blob } of all.slice(0, MAX_SKILLS)) {
    try {
      const text = blob
        ? ((await readBlob(repository, blob, MAX_SKILL_BYTES)) ?? "").replaceAll("\r\n", "\n")
        : readUserText(path, MAX_SKILL_BYTES);
      // A committed skill's other files are in each worktree. The checkout's could be changed by a pull in the night.
      const inner = relative(repository.root, path);
      const skill = await parseSkill(!blob && tree.some((entry) => entry.path === inner) ? inner : path, text);
      if (skill && !skills.has(skill.name)) skills.set(skill.name, skill);
    } catch (error) {
      notices.push(`The skill ${path} is left out: ${oneLine(messageOf(error))}`);
    }
  }
  return { skills: [...skills.values()], notices };
}
