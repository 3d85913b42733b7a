import { originOf } from "../../project/settings/origin.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import type { RunState } from "../../state/run-state.ts";

/** The run's commands that the user wrote, and not a model or the repository's author. */
export async function usersCommands(
  { header, flags, project, features }: RunState,
  settings: Settings,
): Promise<string> {
  const file = header.source.match(/^plan:(\/.*)/s)?.[1];
  if (!project || /^(goal|tasks):/.test(header.source) || (file && (await originOf(file)) !== "own"))
    return flags.test ?? "";
  const { init, build, lint, typecheck, test, services = [] } = project;
  return [
    ...[init, build, lint, typecheck, settings.test ? flags.test : test],
    ...services.flatMap(({ command, ready }) => [command, ready]),
    ...features.map(({ spec }) => spec.check),
  ].join(" ");
}
