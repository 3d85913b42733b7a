import { existsSync } from "node:fs";
import { z } from "zod";
import { readIfPresent, replaceFile } from "../../host/files.ts";
import { readRecord } from "../../host/jsonl.ts";
import { settingsInputSchema } from "../../protocols/settings/settings.ts";
import type { RunFolder } from "../../state/runs/folder.ts";

const keptSchema = z.object({ settings: settingsInputSchema, granted: z.array(z.string()), isOwn: z.boolean() });

/** What a run took from `coppice.json` at its last start, so that a pull or a checkout neither widens nor strands it. */
export type Kept = z.output<typeof keptSchema>;

// Not in the journal, which is printed and sent to other machines: an address or a header may hold a secret.
const fileOf = (folder: RunFolder): string => folder.file("settings.json");

export const readKept = (folder: RunFolder): Kept | undefined =>
  existsSync(fileOf(folder))
    ? readRecord(fileOf(folder), keptSchema.parse, "Delete it, and the run reads coppice.json afresh.")
    : undefined;

export function writeKept(folder: RunFolder, kept: Kept): void {
  const text = `${JSON.stringify(kept)}\n`;
  if (text !== readIfPresent(fileOf(folder))) replaceFile(fileOf(folder), text, 0o600);
}
