import { existsSync, lstatSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import type { z } from "zod";
import { unlessMissing, unlessUnreadable } from "../../host/files/fs.ts";
import { readUserJson, userPath } from "../../host/files/user-text.ts";
import { Refusal } from "../../protocols/errors.ts";
import { parse } from "../../protocols/parse.ts";
import {
  projectFileSchema,
  type SettingsInput,
  userFileSchema,
  withoutUndefined,
} from "../../protocols/settings/settings.ts";
import { skillFilesIn } from "../skills.ts";

export const MAX_SETTINGS_BYTES = 1_000_000;

export const projectFile = (root: string): string => join(root, "coppice.json");

function userFile(): string {
  const configured = process.env.XDG_CONFIG_HOME ?? "";
  return join(isAbsolute(configured) ? configured : join(homedir(), ".config"), "coppice", "settings.json");
}

/** A link that leads nowhere is there too, so that its caps are not lost without a word. */
export const isPresent = (path: string): boolean => unlessMissing(() => lstatSync(path)) !== undefined;

function read(schema: z.ZodType<SettingsInput>, path: string): SettingsInput {
  if (!isPresent(path)) return {};
  // A link to a device or a pipe would be read for ever.
  if (existsSync(path) && !statSync(path).isFile()) throw new Refusal(`${path} is not a plain file. Remove it.`);
  return parse(schema, readUserJson(path, MAX_SETTINGS_BYTES), path);
}

/** What a `coppice.json` says, whether or not it may be obeyed. */
export const readProjectFile = (path: string): SettingsInput => read(projectFileSchema, path);

/** With each path that starts from `folder` in full. */
export function withFullPaths(settings: SettingsInput, folder: string): SettingsInput {
  const { playbook, prompts, skills } = settings;
  const full = (path: string): string => userPath(folder, path);
  return withoutUndefined({
    ...settings,
    playbook: playbook && full(playbook),
    prompts: prompts && Object.fromEntries(Object.entries(prompts).map(([role, path]) => [role, full(path)])),
    skills: skills?.map(full),
  });
}

/** The user's settings for every project, as they apply to the one in `root`. */
export function readUserFile(root: string): SettingsInput {
  const settings = withFullPaths(read(userFileSchema, userFile()), dirname(userFile()));
  return withoutUndefined({ ...settings, copy: settings.copy?.filter((name) => existsSync(join(root, name))) });
}

/** The files and folders that settings name for Coppice itself to read. */
export function pathsIn({ playbook, prompts = {}, skills = [], copy = [] }: SettingsInput, folder: string): string[] {
  const skillFiles = skills.flatMap((path) => unlessUnreadable(() => skillFilesIn(userPath(folder, path))) ?? []);
  return [playbook ?? [], Object.values(prompts), skills, skillFiles, copy]
    .flat()
    .map((path) => userPath(folder, path));
}
