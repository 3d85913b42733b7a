import { DEFAULTS, type SettingsInput } from "./settings.ts";

export type SettingName = keyof SettingsInput;

/** What a repository's value is held against. */
export interface Standard {
  /** The user's own settings. */
  own: SettingsInput;
  isCommitted(file: string): boolean;
  hasOnlyCommittedSkills(folder: string): boolean;
}

type Rule<Value> = (value: Value, standard: Standard) => boolean;
type Cap = { [Name in SettingName]-?: SettingsInput[Name] extends number | undefined ? Name : never }[SettingName];

const always = (): boolean => true;

const atMost =
  (name: Cap, usual: number): Rule<number> =>
  (value, { own }) =>
    value <= (own[name] ?? usual);

/** A colon picks a provider or an agent's command. And whoever has chosen models has chosen where their code goes. */
export const isHarmlessModel = (id: string, { own }: Pick<Standard, "own">): boolean =>
  !id.includes(":") && !(own.model || own.models || own.agent);

/** When a repository may choose a setting with nobody asked. One that is not here always needs the user's word. */
const HARMLESS: { [Name in SettingName]?: Rule<NonNullable<SettingsInput[Name]>> } = {
  test: always,
  leaseSeconds: always,
  // It is added to the user's own.
  hidePaths: always,
  allowFailing: (isAllowed) => !isAllowed,
  model: isHarmlessModel,
  fallbackModel: isHarmlessModel,
  models: (ids, standard) => Object.values(ids).every((id) => isHarmlessModel(id, standard)),
  playbook: (file, { isCommitted }) => isCommitted(file),
  prompts: (files, { isCommitted }) => Object.values(files).every(isCommitted),
  skills: (folders, { hasOnlyCommittedSkills }) => folders.every(hasOnlyCommittedSkills),
  budget: atMost("budget", DEFAULTS.budget),
  hours: atMost("hours", DEFAULTS.hours),
  featureBudget: atMost("featureBudget", DEFAULTS.featureBudget),
  featureTurns: atMost("featureTurns", DEFAULTS.featureTurns),
  attempts: atMost("attempts", DEFAULTS.attempts),
  conflicts: atMost("conflicts", DEFAULTS.conflicts),
  contextTokens: atMost("contextTokens", DEFAULTS.contextTokens),
  bestOf: atMost("bestOf", 1),
  // These spend no more, only sooner. Very many would overshoot the budget and swamp the machine.
  workers: atMost("workers", 2 * DEFAULTS.workers),
  suites: atMost("suites", 2 * DEFAULTS.suites),
  gateSeconds: atMost("gateSeconds", Infinity),
  until: (time, { own }) => time === (own.until ?? time),
};

export function isHarmless(name: SettingName, value: unknown, standard: Standard): boolean {
  const isEmpty = typeof value === "object" && Object.keys(Object(value)).length === 0;
  return isEmpty || ((HARMLESS[name] as Rule<unknown> | undefined)?.(value, standard) ?? false);
}

const CHOOSES_MODEL = "chooses who is sent your code, and bills you";
const SHOWS_FILES = "shows agents files that are not committed here";

const EFFECTS: Partial<Record<SettingName, string>> = {
  model: CHOOSES_MODEL,
  models: CHOOSES_MODEL,
  fallbackModel: CHOOSES_MODEL,
  agent: "runs this program with the network, and sends it your code",
  agentEnv: "passes these variables of yours to outside agents",
  providers: "sends your code to these servers, with the variables named",
  mcpServers: "runs or calls these servers, with any variables that they name",
  remote: "pushes your commits there, and sends work to other machines",
  prices: "decides what counts against your budget",
  until: "moves your deadline",
  allowFailing: "lets a run start with failing tests",
  playbook: SHOWS_FILES,
  prompts: SHOWS_FILES,
  skills: SHOWS_FILES,
  traceUrl: "sends traces of the run there",
  notifyUrl: "sends news of the run there",
  copy: "gives agents these files from your checkout",
  env: "passes these variables of yours to agents' commands",
  setupEnv: "passes these variables of yours to set-up",
  readPaths: "lets agents read these paths",
  allowHosts: "lets agents' commands reach these hosts",
  setupHosts: "lets set-up reach these hosts",
  forwardPorts: "lets agents' commands reach these ports of yours",
};

/** What a setting that is not harmless does, in plain words. */
export const effectOf = (name: SettingName, value: unknown): string =>
  EFFECTS[name] ?? (typeof value === "number" ? "may raise a cap" : "may reach outside the repository");
