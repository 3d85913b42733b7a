import type { Repository } from "../../../host/git/repository.ts";
import { differencesFromShell } from "../../../project/environment/differences-from-shell.ts";
import type { Failure } from "../../../protocols/journal/evidence.ts";
import type { Settings } from "../../../protocols/settings/settings.ts";
import { list, paragraphs } from "../../../protocols/text.ts";
import { bullets } from "../../../workers/roles/prompt.ts";

/** What a command that works for the user may lack in a worktree. */
async function differences(repository: Repository, settings: Settings, isSetUp: boolean): Promise<string[]> {
  const args = ["status", "--porcelain", "-z", "--no-renames", "--ignored=matching"];
  const absent = (await repository.git.records(args, { maxBytes: 1e6 }))
    .map((record) => record.slice(3))
    .filter((path) => path !== "coppice.json");
  const files = `Only what is committed is there, and not your ${list(absent)}. Set-up can make such files, and the setting "copy" brings one in.`;
  return [...(absent.length > 0 ? [files] : []), ...differencesFromShell(settings, repository.root, isSetUp)];
}

/** Says why the project does not work before any feature is built, and what the user can do about it. */
export async function explainBaseline(
  repository: Repository,
  settings: Settings,
  { kind, summary, output, tests = [] }: Failure,
): Promise<string> {
  const mayExcuse = tests.length > 0 && !settings.allowFailing;
  return paragraphs(
    summary,
    output,
    `If this works in your shell, here is what differs in Coppice's:\n${bullets(await differences(repository, settings, kind === "setup"))}`,
    "Mend the cause, or correct the command. `coppice doctor` tries it all at no cost.",
    mayExcuse && "If these tests fail for you too, excuse them with --allow-failing, or make it the goal to mend them.",
  );
}
