import { dirname } from "node:path";
import { unlessUnreadable } from "../../host/files/fs.ts";
import { isHarmless, type SettingName } from "../../protocols/settings/harmless.ts";
import { resolveSettings, type Settings, type SettingsInput } from "../../protocols/settings/settings.ts";
import { list } from "../../protocols/text.ts";
import { goOnWithout, notGranted, readConsent, trustCommand } from "./consent.ts";
import { isPresent, pathsIn, readProjectFile, readUserFile } from "./files.ts";
import { type Origin, originOf, refuseForeignLinks } from "./origin.ts";
import { fingerprint, type Privilege, settingsPrivileges, standardFor } from "./privileges.ts";
import type { RunSettings } from "./run-settings.ts";

export interface FileOptions {
  /** Goes on without what a repository's files ask for and the user has not trusted. The default is to refuse. */
  ignoreUntrusted?: boolean;
  /** With `false`, neither the user's settings file nor `coppice.json` is read. */
  settingsFiles?: boolean;
}

export interface LoadedSettings {
  settings: Settings;
  /** The user's file, the project's and the flags, without the defaults. */
  layers: SettingsInput[];
  /** What was left out. */
  untrusted: Privilege[];
  notices: string[];
  runSettings: RunSettings;
}

const GUIDANCE = ["playbook", "prompts", "skills"];

const namesIn = (...layers: SettingsInput[]): SettingName[] =>
  [...new Set(layers.flatMap(Object.keys))] as SettingName[];

const only = (settings: SettingsInput, isKept: (name: SettingName, value: unknown) => boolean): SettingsInput =>
  Object.fromEntries(Object.entries(settings).filter(([name, value]) => isKept(name as SettingName, value)));

const isOverridden = (name: string, flags: SettingsInput): boolean =>
  (name === "models" ? flags.model : flags[name as SettingName]) !== undefined;

const LISTS = ["hidePaths", "readPaths", "env", "setupEnv", "allowHosts", "setupHosts", "forwardPorts"] as const;

/** A project adds to the user's lists and tables. */
export function onTopOf(own: SettingsInput, project: SettingsInput): SettingsInput {
  const tables = (["providers", "mcpServers", "prices", "prompts"] as const).filter((name) => project[name]);
  return {
    ...project,
    ...Object.fromEntries(tables.map((name) => [name, { ...own[name], ...project[name] }])),
    ...Object.fromEntries(
      LISTS.flatMap((name) => (project[name] ? [[name, [...(own[name] ?? []), ...project[name]]]] : [])),
    ),
  };
}

interface Reading {
  file: string;
  origin: Origin | undefined;
  own: SettingsInput;
  flags: SettingsInput;
  granted: string[];
  seen: string | undefined;
}

/** A run takes a change that the user made or trusted. Of one that git brought, it takes only lower caps. */
async function forRun(reading: Reading, earlier: RunSettings): Promise<{ written: SettingsInput; notices: string[] }> {
  const { file, origin, own, flags, granted, seen } = reading;
  if (origin ? origin === "own" : earlier.isOwn) return { written: readProjectFile(file), notices: [] };
  const now = unlessUnreadable(() => readProjectFile(file));
  if (!now)
    return { written: earlier.settings, notices: [`${file} is not valid now. The run keeps the settings it had.`] };
  if (origin === "edited" || seen === fingerprint(now)) {
    const open = notGranted(await settingsPrivileges(file, now, own), granted);
    if (open.every(({ name }) => isOverridden(name, flags))) return { written: now, notices: [] };
  }
  const standard = await standardFor(file, {}, { ...own, ...earlier.settings });
  const caps = only(now, (name, value) => typeof value === "number" && isHarmless(name, value, standard));
  const written = { ...earlier.settings, ...caps };
  const changed = namesIn(written, now).filter(
    (name) => !isOverridden(name, flags) && fingerprint(written[name]) !== fingerprint(now[name]),
  );
  const notice = `The run keeps the settings it had, though ${file} differs in ${list(changed, 50)}. To take the file as it is: ${trustCommand(file)}`;
  return { written, notices: changed.length > 0 ? [notice] : [] };
}

/** The one way to settings: the defaults, the user's file, what may be obeyed of the project's `file`, then the flags. */
export async function loadSettings(
  file: string,
  flags: SettingsInput,
  { ignoreUntrusted, settingsFiles = true }: FileOptions = {},
  earlier?: RunSettings,
): Promise<LoadedSettings> {
  if (!settingsFiles) {
    const none = { untrusted: [], notices: [], runSettings: { settings: {}, granted: [], isOwn: true } };
    return { settings: resolveSettings(flags), layers: [flags], ...none };
  }
  const folder = dirname(file);
  const own = readUserFile(folder);
  const origin = isPresent(file) ? await originOf(file) : undefined;
  const consent = readConsent(file);
  const granted = [...consent.granted, ...(consent.revoked ? [] : (earlier?.granted ?? []))];
  const { written, notices } = earlier
    ? await forRun({ file, origin, own, flags, granted, seen: consent.seen }, earlier)
    : { written: readProjectFile(file), notices: [] };

  const privileges = await settingsPrivileges(file, written, own);
  const open = origin === "own" ? [] : notGranted(privileges, granted);
  const untrusted = open.filter(({ name }) => !isOverridden(name, flags));
  // A checkout can take away a committed playbook. That is no reason to strand a run.
  const canSpare = earlier && !consent.revoked && untrusted.every(({ name }) => GUIDANCE.includes(name));
  notices.push(...goOnWithout(file, untrusted, ignoreUntrusted || canSpare));
  const project = only(written, (name) => !open.some((each) => each.name === name));
  const named = [own, origin === "own" ? project : {}, flags];
  await refuseForeignLinks(named.flatMap((layer) => pathsIn(layer, folder)));

  const layers = [own, onTopOf(own, project), flags];
  const digests = privileges.filter((each) => !open.includes(each)).map(({ digest }) => digest);
  return {
    settings: resolveSettings(...layers),
    layers,
    untrusted,
    notices,
    runSettings: { settings: project, granted: digests, isOwn: origin === "own" },
  };
}
