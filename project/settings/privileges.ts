import { readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { digestOf } from "../../host/digest.ts";
import { isWithin, targetOf, unlessUnreadable } from "../../host/files/fs.ts";
import { userPath } from "../../host/files/user-text.ts";
import type { Feature } from "../../protocols/plan/plan.ts";
import {
  effectOf,
  isHarmless,
  isHarmlessModel,
  type SettingName,
  type Standard,
} from "../../protocols/settings/harmless.ts";
import type { SettingsInput } from "../../protocols/settings/settings.ts";
import { skillFilesIn } from "../skills.ts";
import { pathsIn } from "./files.ts";
import { checkoutOf, committedIn, placeOf } from "./origin.ts";

/** Something in a file that needs the user's word, if the file is not theirs. */
export interface Privilege {
  name: string;
  value: unknown;
  /** What it does, in plain words. */
  effect: string;
  /** Trust is given to this, and so holds until it changes. */
  digest: string;
}

const sorted = (_: string, value: unknown): unknown =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** The same whatever the order of keys. */
export const fingerprint = (value: unknown): string => digestOf(JSON.stringify([value], sorted));

const wordsIn = (value: unknown): string[] =>
  typeof value === "string" ? value.split(/[\s"'=;]+/) : Object.values(Object(value)).flatMap(wordsIn);

/** The text of the repository's files that a command line names. To trust a command is not to trust their next version. */
function scriptsIn(value: unknown, folder: string): string[] {
  const root = checkoutOf(folder) ?? folder;
  return wordsIn(value)
    .map((word) => targetOf(userPath(folder, word)))
    .filter((path) => isWithin(path, root) && unlessUnreadable(() => statSync(path).isFile()))
    .map((path) => digestOf(readFileSync(path, "latin1")))
    .sort();
}

/** `paths` are those that the value names. Where links take them is shown, and is part of what is trusted. */
function privilege(name: string, value: unknown, effect: string, folder: string, paths: string[] = []): Privilege {
  const targets = paths.flatMap((path) => (targetOf(path) === path ? [] : targetOf(path))).sort();
  return {
    name,
    value,
    effect: targets.length > 0 ? `${effect}, through links to ${JSON.stringify(targets)}` : effect,
    digest: fingerprint([name, value, targets, paths.length > 0 ? [] : scriptsIn(value, folder)]),
  };
}

const folderOf = (file: string): string => dirname(placeOf(file));

export async function standardFor(file: string, settings: SettingsInput, own: SettingsInput): Promise<Standard> {
  const folder = folderOf(file);
  const root = checkoutOf(folder) ?? folder;
  const isCommitted = pathsIn(settings, folder).length > 0 ? await committedIn(folder) : () => false;
  return {
    own,
    isCommitted: (path) => isCommitted(userPath(folder, path)),
    hasOnlyCommittedSkills(path: string): boolean {
      const parent = targetOf(userPath(folder, path));
      const skills = isWithin(parent, root) && unlessUnreadable(() => skillFilesIn(parent));
      return skills ? skills.every((skill) => isCommitted(skill) && isCommitted(dirname(skill))) : false;
    },
  };
}

export async function settingsPrivileges(
  file: string,
  settings: SettingsInput,
  own: SettingsInput,
): Promise<Privilege[]> {
  const [folder, standard] = [folderOf(file), await standardFor(file, settings, own)];
  const shown = (settings.readPaths ?? [])
    .map((path) => userPath(folder, path))
    .filter((path) => isWithin(path, folder));
  const pathsOf = (name: SettingName): string[] =>
    name === "readPaths" ? shown : pathsIn({ [name]: settings[name] }, folder);
  return (Object.entries(settings) as [SettingName, unknown][])
    .filter(([name, value]) => !isHarmless(name, value, standard))
    .map(([name, value]) => privilege(name, value, effectOf(name, value), folder, pathsOf(name)));
}

/** A feature's `model` and `agent` are held to the same as the settings of those names. */
export function planPrivileges(
  file: string,
  features: readonly Pick<Feature, "model" | "agent">[],
  own: SettingsInput,
): Privilege[] {
  const used = (name: "model" | "agent"): Privilege[] =>
    [...new Set(features.flatMap((each) => each[name] ?? []))]
      .filter((value) => name === "agent" || !isHarmlessModel(value, { own }))
      .map((value) => privilege(name, value, effectOf(name, value), folderOf(file)));
  return [...used("model"), ...used("agent")];
}

interface TaskSource {
  repository?: string;
  commit?: string;
  solution?: { commit?: string };
}

/** An author knows the ids of their own commits. A name could be the user's stash, or a private branch. */
const SHARED_COMMIT = /^([0-9a-f]{7,}|HEAD([~^]\d*)*)$/;

export function evalTaskPrivileges(file: string, { repository, commit, solution }: TaskSource): Privilege[] {
  if (!repository) return [];
  const folder = folderOf(file);
  const path = resolve(folder, repository);
  const commits = [commit, solution?.commit].flatMap((name) => name ?? []);
  if (checkoutOf(path) === checkoutOf(folder) && commits.every((name) => SHARED_COMMIT.test(name))) return [];
  const effect = "gives agents the files of another repository, or of a branch of yours";
  return [privilege("repository", [repository, ...commits], effect, folder, [path])];
}
