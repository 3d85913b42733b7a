import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { digestOf } from "../host/digest.ts";
import { isFolder } from "../host/files/fs.ts";
import { VERSION } from "../host/version.ts";
import { plainName } from "../host/worktrees/registry.ts";
import { readOwnPrompts } from "../orchestrator/agents/guidance.ts";
import { untrustedRefusal } from "../project/settings/consent.ts";
import { withFullPaths } from "../project/settings/files.ts";
import { loadSettings } from "../project/settings/load.ts";
import { Refusal } from "../protocols/errors.ts";
import { resolveSettings, type Settings, type SettingsInput } from "../protocols/settings/settings.ts";
import { INITIALIZER_ROLE } from "../workers/roles/initializer.ts";
import { LEAD_ROLE } from "../workers/roles/lead.ts";
import { REVIEWER_ROLE } from "../workers/roles/reviewer.ts";
import { WORKER_ROLE } from "../workers/roles/worker.ts";

const OWN_PROMPTS = { initializer: INITIALIZER_ROLE, worker: WORKER_ROLE, reviewer: REVIEWER_ROLE, lead: LEAD_ROLE };

/** A trial is no night's work: nobody wants news of it, and it has its task's suite and time limit. */
const UNUSED = ["notifyUrl", "notifyCommand", "traceUrl", "traceContent", "until", "test"];

export const TEXTS = ["playbook", "initializer", "worker", "reviewer", "lead"] as const;
export type TextName = (typeof TEXTS)[number];

/** A value, or a digest of it, for each thing that could change a result. */
export type Versions = Record<string, string>;

export interface Configuration {
  name: string;
  /** The settings file, which need not exist if none was named. */
  path: string;
  /** The folder that its paths start from. */
  root: string;
  /** With every path in full, because a trial runs in another repository. */
  settings: Settings;
  /** The playbook and each role's prompt, as they were when it was read. */
  texts: Record<TextName, string>;
  /** Of all but the texts. */
  versions: Versions;
}

export const versionOf = (value: unknown): string => digestOf(JSON.stringify(value)).slice(0, 12);

export function versionsOf({ versions, texts: { playbook, ...prompts } }: Configuration): Versions {
  const own = Object.entries(prompts).map(([role, text]) => [`prompts.${role}`, versionOf(text)]);
  const all: Versions = { ...versions, ...Object.fromEntries(own), playbook: versionOf(playbook) };
  return Object.fromEntries(Object.entries(all).sort(([a], [b]) => (a < b ? -1 : 1)));
}

function folderContents(folder: string): string[][] {
  if (!isFolder(folder))
    throw new Refusal(`The setting "skills" names ${folder}, which is not a folder. Correct the path.`);
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => !/(^|\/)\.git\//.test(name) && statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .sort()
    .map((name) => [name, digestOf(readFileSync(join(folder, name), "latin1"))]);
}

/** Reads a settings file, on top of the user's own. With none named it is the `coppice.json` in `cwd`, if there is one. */
export async function readConfiguration(
  cwd: string,
  file: string | undefined,
  sandbox: boolean | undefined,
): Promise<Configuration> {
  const path = resolve(cwd, file ?? "coppice.json");
  if (file && !existsSync(path)) throw new Refusal(`Cannot read ${path}: there is no such file. Check the path.`);
  const { layers, untrusted } = await loadSettings(path, { sandbox }, { ignoreUntrusted: true });
  // Without some of its settings it would be another configuration than the one that is to be measured.
  const needed = untrusted.filter(({ name }) => !UNUSED.includes(name));
  if (needed.length > 0) throw untrustedRefusal(path, needed, false);
  return configurationOf(path, layers);
}

export function configurationOf(path: string, layers: readonly SettingsInput[]): Configuration {
  const root = dirname(path);
  const used = layers.map((layer) => Object.entries(layer).filter(([name]) => !UNUSED.includes(name)));
  const resolved = resolveSettings(...used.map((layer) => withFullPaths(Object.fromEntries(layer), root)));
  const guidance = readOwnPrompts(root, resolved);
  const { playbook, prompts, skills, models, ...others } = resolved;
  const missing = others.copy?.find((name) => !existsSync(join(root, name)));
  if (missing) throw new Refusal(`The setting "copy" names ${missing}, which is not in ${root}. Correct the path.`);
  // Lists and maps may hold addresses and the like, and results get passed around.
  const shown = (value: unknown): string => (typeof value === "object" ? versionOf(value) : String(value));
  return {
    name: plainName(basename(path, ".json")),
    path,
    root,
    settings: resolved,
    texts: { playbook: guidance.playbook ?? "", ...OWN_PROMPTS, ...guidance.prompts },
    versions: {
      coppice: VERSION,
      skills: skills ? versionOf(skills.map(folderContents)) : "the user's own",
      ...Object.fromEntries(Object.entries(models).map(([role, model]) => [`models.${role}`, model])),
      ...Object.fromEntries(Object.entries(others).map(([key, value]) => [key, shown(value)])),
    },
  };
}
