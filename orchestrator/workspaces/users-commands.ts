import { originOf } from "../../project/settings/origin.ts";
import type { Plan, Project } from "../../protocols/plan/plan.ts";
import type { Settings, SettingsInput } from "../../protocols/settings/settings.ts";

export function commandsOf({ init, build, lint, typecheck, test, services = [] }: Project): string {
  return [init, build, lint, typecheck, test, ...services.flatMap(({ command, ready }) => [command, ready])].join(" ");
}

/** The commands that the user wrote, and not a model or the repository's author. `source` is the request's key. */
export async function usersCommands(
  source: string,
  plan: Plan | undefined,
  { test: given = "" }: SettingsInput,
  settings: Settings,
): Promise<string> {
  const file = source.match(/^plan:(\/.*)/s)?.[1];
  if (!plan || !source.startsWith("plan:") || (file && (await originOf(file)) !== "own")) return given;
  const test = settings.test ? given : plan.test;
  return [commandsOf({ ...plan, test }), ...plan.features.map(({ check }) => check)].join(" ");
}
