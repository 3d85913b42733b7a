import { quote } from "../../protocols/text.ts";
import type { Repository } from "./repository.ts";

/** Git LFS writes to the repository's config whenever it runs, so `command` gets a copy of the settings that it needs. */
export function lfsScript(config: Repository["config"], command: string): string {
  const text = [...config].flatMap(([key, value]) => {
    const [, section, subsection, name] = key.match(/^(lfs|core(?=\.(?:hookspath|shared)))(?:\.(.*))?\.([^.]+)$/) ?? [];
    const header = subsection ? `${section} ${JSON.stringify(subsection)}` : section;
    return section ? [`[${header}] ${name} = ${JSON.stringify(value === key ? "true" : value)}`] : [];
  });
  const copy = `GIT_CONFIG=$(mktemp) && export GIT_CONFIG && trap 'rm -f "$GIT_CONFIG"' EXIT`;
  return `${copy} && printf '%s\\n' ${text.map(quote).join(" ")} > "$GIT_CONFIG" && ${command}`;
}

/** The LFS files of `commit` that are not in the local store. */
export async function missingFromLfs({ git, root, config }: Repository, commit: string): Promise<string[]> {
  const command = `git -C ${quote(root)} lfs ls-files --debug ${commit}`;
  const { stdout } = await git.script(lfsScript(config, command), { name: "git lfs ls-files" });
  return stdout.match(/(?<=^filepath: ).*(?=\n.*\n.*\ndownload: false$)/gm) ?? [];
}
