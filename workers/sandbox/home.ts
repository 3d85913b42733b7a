import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { ECOSYSTEMS } from "../../project/ecosystems/index.ts";
import { unlessUnreadable } from "../../state/files.ts";
import type { Repository } from "../../state/repository.ts";

// What a private home folder starts with: the user's settings, without their credentials.

const CREDENTIAL = /_auth|authident|http-basic|token|passw|passphrase|secret|key\s*=|:\/\/[^/\s]*@/i;
const SECRET_ELEMENT =
  /<(servers|properties|localRepository|username|[\w.-]*(?:pass|pwd|token|secret|key|auth)[\w.-]*)(?:\s[^>]*)?(?<!\/)>.*?<\/\1\s*>/gis;

/** People keep keys in these files under any name, and on lines of their own. */
const ALLOWED_LINES: Record<string, RegExp> = {
  "gradle.properties":
    /^(org\.gradle\.(jvmargs|daemon|parallel|caching|java\.|workers\.)|systemProp\.https?\.(proxyHost|proxyPort|nonProxyHosts))/,
  ".yarnrc.yml": /^\s*((npmRegistryServer|https?Proxy|httpsCaFilePath|nodeLinker|enable\w+): |[\w@/.:"-]+:\s*$)/,
};

/** Yarn refuses a key that has lost all that was under it. */
function withoutEmptyKeys(lines: string[]): string[] {
  const kept: string[] = [];
  for (const line of lines.toReversed()) {
    const next = kept.find((each) => /^\s*[^\s#]/.test(each)) ?? "";
    if (!/:\s*$/.test(line) || next.search(/[^\s-]/) > line.search(/\S/)) kept.unshift(line);
  }
  return kept;
}

function withoutCredentials(path: string, text: string): string {
  if (path.endsWith(".xml"))
    return text
      .replace(/<!--.*?-->/gs, "")
      .replace(SECRET_ELEMENT, "")
      .replace(/:\/\/[^/\s<]*@/g, "://");
  // A script cannot lose a line and stay whole.
  if (/\.gradle(\.kts)?$/.test(path))
    return CREDENTIAL.test(text) || /auth|bearer|credential|header|login/i.test(text) ? "" : text;
  const lines = text
    .split(/^(?=\[)/m)
    .filter((section) => !CREDENTIAL.test(section.match(/^\[.*/)?.[0] ?? ""))
    .join("")
    .split("\n")
    .filter((line) => !CREDENTIAL.test(line));
  const allowed = ALLOWED_LINES[basename(path)];
  return (allowed ? withoutEmptyKeys(lines.filter((line) => allowed.test(line))) : lines).join("\n");
}

export function copyWithoutCredentials(from: string, to: string): void {
  const text = unlessUnreadable(() => readFileSync(from, "utf8"));
  if (text === undefined) return;
  mkdirSync(dirname(to), { recursive: true });
  writeFileSync(to, withoutCredentials(from, text), { flag: "wx" });
}

/** Mirrors and certificates, so that set-up finds the user's registries. `home` must be new. */
export function copyPackageConfigs(home: string): void {
  for (const path of ECOSYSTEMS.flatMap(({ homeFiles = [] }) => homeFiles))
    copyWithoutCredentials(join(homedir(), path), join(home, path));
}

export const gitConfigText = (entries: readonly (readonly [key: string, value: string])[]): string =>
  entries.map(([key, value]) => `[${key.replace(".", "]\n\t")} = ${JSON.stringify(value)}\n`).join("");

/** Tests that commit in a scratch repository need an identity, and may count on the first branch's name. */
export function writeGitIdentity(home: string, { config }: Repository): void {
  const branch = config.get("init.defaultbranch");
  const text = gitConfigText([
    ["user.name", config.get("user.name") || "Coppice"],
    ["user.email", config.get("user.email") || "coppice@localhost"],
    ...(branch ? [["init.defaultBranch", branch] as const] : []),
  ]);
  writeFileSync(join(home, ".gitconfig"), text, { flag: "wx" });
}
