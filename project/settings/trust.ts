import { dirname, resolve } from "node:path";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import { unlessUnreadable } from "../../host/files/fs.ts";
import { MAX_PLAN_BYTES, readUserText } from "../../host/files/user-text.ts";
import { Refusal } from "../../protocols/errors.ts";
import { parse } from "../../protocols/parse.ts";
import { featureSchema } from "../../protocols/plan/plan.ts";
import { readConsent, writeConsent } from "./consent.ts";
import { isPresent, projectFile, readProjectFile, readUserFile } from "./files.ts";
import { checkoutOf, originOf } from "./origin.ts";
import { evalTaskPrivileges, fingerprint, type Privilege, planPrivileges, settingsPrivileges } from "./privileges.ts";

export interface TrustOptions {
  /** Any folder in the repository. The default is the current one. */
  cwd?: string;
  /** A settings file, a plan or an eval's task. The default is the repository's `coppice.json`. */
  file?: string;
  /** Only says what needs trust, and what has it. */
  show?: boolean;
  revoke?: boolean;
}

export interface Trust {
  file: string;
  /** Git knows nothing of the file, so it is obeyed without trust. */
  isOwn: boolean;
  /** What in the file needs the user's word. It is empty after `revoke`, which does not read the file. */
  settings: (Omit<Privilege, "digest"> & { isTrusted: boolean })[];
}

const planSchema = z.object({ features: z.array(featureSchema.pick({ model: true, agent: true }).strip()) });
const optional = z.string().trim().optional();
const taskSchema = z.object({
  repository: optional,
  commit: optional,
  solution: z.object({ commit: optional }).optional(),
});

async function readPrivileges(file: string, isNamed: boolean): Promise<{ privileges: Privilege[]; seen?: string }> {
  const own = readUserFile(dirname(file));
  const text = isNamed ? readUserText(file, MAX_PLAN_BYTES) : "";
  const data = Object(unlessUnreadable(() => parseYaml(text, { merge: true, uniqueKeys: false, logLevel: "error" })));
  if ("features" in data) return { privileges: planPrivileges(file, parse(planSchema, data, file).features, own) };
  if ("goal" in data) return { privileges: evalTaskPrivileges(file, parse(taskSchema, data, file)) };
  const settings = readProjectFile(file);
  return { privileges: await settingsPrivileges(file, settings, own), seen: fingerprint(settings) };
}

/** Allows what a repository's file asks for, until that changes. Call it on a person's word only. */
export async function trust({ cwd = ".", file: named, show, revoke }: TrustOptions = {}): Promise<Trust> {
  if (show && revoke) throw new Refusal("Give only one of --show and --revoke.");
  const root = checkoutOf(resolve(cwd));
  if (named === undefined && !root)
    throw new Refusal(`${resolve(cwd)} is not in a git repository. Go to the one that you want to trust.`);
  const file = named === undefined ? projectFile(root ?? "") : resolve(cwd, named);
  const isOwn = isPresent(file) && (await originOf(file)) === "own";
  if (revoke) {
    writeConsent(file, { granted: [], revoked: true });
    return { file, isOwn, settings: [] };
  }
  const { privileges, seen } = await readPrivileges(file, named !== undefined);
  if (!show) writeConsent(file, { granted: privileges.map(({ digest }) => digest), seen });
  const { granted } = readConsent(file);
  const settings = privileges.map(({ digest, ...shown }) => ({
    ...shown,
    isTrusted: isOwn || granted.includes(digest),
  }));
  return { file, isOwn, settings };
}
