import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { replaceFile } from "../../host/files/fs.ts";
import { readRecord } from "../../host/files/jsonl.ts";
import { readUserJson } from "../../host/files/user-text.ts";
import { Git } from "../../host/git/git.ts";
import { isPresent, MAX_SETTINGS_BYTES, readProjectFile, readUserFile } from "../../project/settings/files.ts";
import { onTopOf } from "../../project/settings/load.ts";
import { Refusal } from "../../protocols/errors.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { type Configuration, configurationOf, TEXTS, type TextName } from "../configuration.ts";
import { EVAL_FORMAT } from "../results/records.ts";
import type { ProposedChange } from "./improver.ts";

const proposalSchema = z.object({
  format: z.literal(EVAL_FORMAT),
  config: z.string(),
  target: z.enum(TEXTS),
  before: z.string(),
  text: z.string(),
});

const proposalFile = (folder: string): string => join(folder, "proposal.json");

const pathOf = ({ playbook, prompts }: Settings, target: TextName): string | undefined =>
  target === "playbook" ? playbook : prompts?.[target];

const withPath = <T extends Pick<Settings, "playbook" | "prompts">>(settings: T, target: TextName, path: string): T =>
  target === "playbook"
    ? { ...settings, playbook: path }
    : { ...settings, prompts: { ...settings.prompts, [target]: path } };

/** The configuration with the change made, in the proposal's folder only, and the diff that a person is to read. */
export async function stageChange(
  base: Configuration,
  { target, text }: ProposedChange,
  folder: string,
): Promise<{ candidate: Configuration; diff: string }> {
  const [before, after] = [join("a", `${target}.md`), join("b", `${target}.md`)];
  for (const file of [before, after]) mkdirSync(dirname(join(folder, file)), { recursive: true });
  writeFileSync(join(folder, before), base.texts[target] && `${base.texts[target]}\n`);
  writeFileSync(join(folder, after), `${text}\n`);
  const git = new Git(folder);
  const flags = ["--no-index", "--no-prefix", "--no-color", "--no-ext-diff", "--no-textconv", "--text"];
  const diff = await git.text(["diff", ...flags, before, after], { allow: [1] }).finally(() => git.close());
  const settings = withPath(base.settings, target, join(folder, after));
  return {
    candidate: { ...base, name: `${base.name}-proposed`, settings, texts: { ...base.texts, [target]: text } },
    diff: diff.slice(diff.indexOf("--- ")),
  };
}

/** Only a change that has been measured is stored, so no other can be approved. */
export function storeProposal(folder: string, { path, texts }: Configuration, { target, text }: ProposedChange): void {
  const proposal = { format: EVAL_FORMAT, config: path, target, before: texts[target], text };
  replaceFile(proposalFile(folder), JSON.stringify(proposal));
}

/** Writes a proposal's text into the user's files, and returns their paths. Call it on a person's word only. */
export function approveProposal(folder: string, { cwd = "." }: { cwd?: string } = {}): string[] {
  const file = proposalFile(resolve(cwd, folder));
  if (!existsSync(file))
    throw new Refusal(`${folder} holds no measured proposal. Name the folder that \`coppice eval improve\` printed.`);
  const { config, target, before, text } = readRecord(file, proposalSchema.parse, "Run `coppice eval improve` again.");
  // Nothing is obeyed here but the path of one text, and that only if it still holds what was measured.
  const own = readUserFile(dirname(config));
  const { settings, texts, root, name } = configurationOf(config, [own, onTopOf(own, readProjectFile(config))]);
  if (texts[target] === text) return [];
  if (texts[target] !== before)
    throw new Refusal(`The ${target} text has changed since this was proposed. Run \`coppice eval improve\` again.`);
  const named = pathOf(settings, target);
  const path = named ?? join(root, `${name}.${target}.md`);
  if (!named && isPresent(path)) throw new Refusal(`${path} is in the way. Move it, and approve again.`);
  writeFileSync(path, `${text}\n`);
  if (named) return [path];
  const written = existsSync(config) ? Object(readUserJson(config, MAX_SETTINGS_BYTES)) : {};
  writeFileSync(config, `${JSON.stringify(withPath(written, target, basename(path)), null, 2)}\n`);
  return [path, config];
}
