import { existsSync } from "node:fs";
import { readUserText, userPath } from "../../host/files/user-text.ts";
import type { TreeEntry } from "../../host/git/commits.ts";
import type { Repository } from "../../host/git/repository.ts";
import type { Secrets } from "../../host/secrets.ts";
import { findSkills, type Skill } from "../../project/skills.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Role, Settings } from "../../protocols/settings/settings.ts";
import { clip } from "../../protocols/text.ts";
import { MAX_MEMORY, Memory } from "../../state/memory.ts";
import { listRunFolders } from "../../state/runs/folder.ts";
import { asData } from "../../workers/roles/prompt.ts";

const MAX_PROMPT_BYTES = 100_000;

/** What the user and earlier runs have left for the agents, beside the project's own instructions. Read at each start. */
export interface Guidance {
  /** Shown to every role. */
  playbook?: string;
  /** Each takes the place of a role's own prompt. */
  prompts: Partial<Record<Role, string>>;
  skills: Skill[];
  /** A layer of the prompt. */
  memory?: string;
  /** Whether a search of memory and earlier runs could find anything. */
  hasPast: boolean;
  notices: string[];
}

export function readOwnPrompts(
  root: string,
  { playbook, prompts = {} }: Settings,
  redact = (text: string): string => text,
): Pick<Guidance, "playbook" | "prompts"> {
  const read = (path: string): string => redact(readUserText(userPath(root, path), MAX_PROMPT_BYTES).trim());
  return {
    playbook: playbook && read(playbook),
    prompts: Object.fromEntries(Object.entries(prompts).map(([role, path]) => [role, read(path)])),
  };
}

export async function readGuidance(
  repository: Repository,
  tree: readonly TreeEntry[],
  settings: Settings,
  secrets: Secrets,
): Promise<Guidance> {
  const { root, commonDir } = repository;
  const folders = settings.skills?.map((path) => userPath(root, path));
  const missing = folders?.find((folder) => !existsSync(folder));
  if (missing) throw new Refusal(`The setting "skills" names ${missing}, which does not exist. Correct or remove it.`);
  const { skills, notices } = await findSkills(repository, tree, folders);
  const memory = new Memory(commonDir);
  const lessons = secrets.redact(memory.read());
  if (lessons.length > MAX_MEMORY)
    notices.push(`${memory.path} is over ${MAX_MEMORY} characters. Agents find the rest only by searching.`);
  return {
    ...readOwnPrompts(root, settings, (text) => secrets.redact(text)),
    skills: skills.map((skill) => ({
      ...skill,
      description: secrets.redact(skill.description),
      body: secrets.redact(skill.body),
    })),
    memory: lessons ? `Lessons from earlier runs:\n${asData("memory", clip(lessons, MAX_MEMORY))}` : undefined,
    hasPast: lessons !== "" || listRunFolders(commonDir).length > 1,
    notices,
  };
}
