import { existsSync } from "node:fs";
import { z } from "zod";
import { readIfPresent, replaceFile } from "../../host/files/fs.ts";
import { readRecord } from "../../host/files/jsonl.ts";
import { settingsInputSchema } from "../../protocols/settings/settings.ts";
import type { RunFolder } from "../../state/runs/folder.ts";

const schema = z.object({ settings: settingsInputSchema, granted: z.array(z.string()), isOwn: z.boolean() });

/** What a run took from `coppice.json` at its last start, so that a pull or a checkout neither widens nor strands it. */
export type RunSettings = z.output<typeof schema>;

// Not in the journal, which is printed and sent to other machines: an address or a header may hold a secret.
const fileOf = (folder: RunFolder): string => folder.file("settings.json");

export const readRunSettings = (folder: RunFolder): RunSettings | undefined =>
  existsSync(fileOf(folder))
    ? readRecord(fileOf(folder), schema.parse, "Delete it, and the run reads coppice.json afresh.")
    : undefined;

export function writeRunSettings(folder: RunFolder, settings: RunSettings): void {
  const text = `${JSON.stringify(settings)}\n`;
  if (text !== readIfPresent(fileOf(folder))) replaceFile(fileOf(folder), text, 0o600);
}
