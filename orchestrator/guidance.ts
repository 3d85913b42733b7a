import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Role, Settings } from "../protocols/settings.ts";
import { readUserText } from "../state/user-files.ts";

const MAX_PROMPT_BYTES = 100_000;

/** What the user has written for the agents, beside the project's own instructions. */
export interface Guidance {
  /** Shown to every role. */
  playbook?: string;
  /** Each takes the place of a role's own prompt. */
  prompts: Partial<Record<Role, string>>;
}

export const userPath = (root: string, path: string): string => resolve(root, path.replace(/^~(?=\/)/, homedir()));

export function readGuidance(root: string, { playbook, prompts = {} }: Settings): Guidance {
  const read = (path: string): string => readUserText(userPath(root, path), MAX_PROMPT_BYTES).trim();
  return {
    playbook: playbook && read(playbook),
    prompts: Object.fromEntries(Object.entries(prompts).map(([role, path]) => [role, read(path)])),
  };
}
