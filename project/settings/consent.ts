import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { digestOf } from "../../host/digest.ts";
import { replaceFile } from "../../host/files/fs.ts";
import { readRecord } from "../../host/files/jsonl.ts";
import { stateFolder } from "../../host/worktrees/registry.ts";
import { Refusal } from "../../protocols/errors.ts";
import { clip, list, printable, quote } from "../../protocols/text.ts";
import { projectFile } from "./files.ts";
import { checkoutOf, originOf, placeOf } from "./origin.ts";
import type { Privilege } from "./privileges.ts";

const MAX_SHOWN = 300;

const consentSchema = z.object({
  /** The digests of the privileges that are trusted. */
  granted: z.array(z.string()),
  /** Of all that the file held when it was trusted. */
  seen: z.string().optional(),
  revoked: z.boolean().optional(),
});

/** The user's word on one file. It is kept outside every repository. */
type Consent = z.output<typeof consentSchema>;

const recordOf = (file: string): string => join(stateFolder(), "trust", `${digestOf(placeOf(file))}.json`);

export const readConsent = (file: string): Consent =>
  existsSync(recordOf(file))
    ? readRecord(recordOf(file), consentSchema.parse, `Write it again with: ${trustCommand(file)}`)
    : { granted: [] };

export function writeConsent(file: string, consent: Consent): void {
  mkdirSync(dirname(recordOf(file)), { recursive: true, mode: 0o700 });
  replaceFile(recordOf(file), `${JSON.stringify({ file: placeOf(file), ...consent })}\n`);
}

export function trustCommand(file: string): string {
  const isUsual = placeOf(file) === projectFile(checkoutOf(process.cwd()) ?? process.cwd());
  return isUsual ? "coppice trust" : `coppice trust ${quote(file)}`;
}

/** One line each, whatever the file's text holds. */
export const describePrivileges = (privileges: readonly Omit<Privilege, "digest">[], limit = Infinity): string =>
  printable(
    privileges
      .map(({ name, value, effect }) => `  - ${name} ${effect}: ${clip(JSON.stringify(value), limit)}`)
      .join("\n"),
  );

export const notGranted = (privileges: readonly Privilege[], granted: readonly string[]): Privilege[] =>
  privileges.filter(({ digest }) => !granted.includes(digest));

/** The privileges of a file that lack the user's word. */
export async function untrustedIn(file: string, privileges: readonly Privilege[]): Promise<Privilege[]> {
  const open = privileges.length > 0 ? notGranted(privileges, readConsent(file).granted) : [];
  return open.length > 0 && (await originOf(file)) !== "own" ? open : [];
}

export const untrustedRefusal = (file: string, privileges: readonly Privilege[], canIgnore = true): Refusal =>
  new Refusal(
    [
      `${file} came with the repository, and these settings in it need your word:`,
      describePrivileges(privileges, MAX_SHOWN),
      `Read the file. To allow them until they change: ${trustCommand(file)}`,
      ...(canIgnore ? ["To go on without them, add --ignore-untrusted."] : []),
    ].join("\n"),
  );

/** Refuses, since nobody may be there to read a notice, unless the user has said to go on. */
export function goOnWithout(file: string, untrusted: readonly Privilege[], ignoreUntrusted = false): string[] {
  if (untrusted.length === 0) return [];
  if (!ignoreUntrusted) throw untrustedRefusal(file, untrusted);
  const names = list([...new Set(untrusted.map(({ name }) => name))], 50);
  return [`These settings in ${file} are not trusted, and are left out: ${names}. To use them: ${trustCommand(file)}`];
}
