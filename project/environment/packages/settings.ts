import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { realPath, unlessUnreadable } from "../../../host/files/fs.ts";
import { ECOSYSTEMS } from "../../ecosystems/index.ts";
import { PROXIES } from "../variables.ts";

// The user's settings for package managers: what of them a sandbox may read, and where they say packages come from.

const CREDENTIAL = /_auth|authident|http-basic|token|passw|passphrase|secret|extraheader|key\s*=|:\/\/[^/\s]*@/i;
const SECRET_ELEMENT =
  /<(servers|properties|localRepository|username|[\w.-]*(?:pass|pwd|token|secret|key|auth)[\w.-]*)(?:\s[^>]*)?(?<!\/)>.*?<\/\1\s*>/gis;
/** GOPROXY is a mirror, and does not match. */
const PROXY = /^[ \t]*(?:systemProp\.)?(?:https?[-_.]?)?proxy\w*[ \t"=:]+([^\s"]*).*$|<proxies>[\s\S]*?<\/proxies>/gim;
/** Comments, and the addresses that name an XML schema. */
const IDLE_TEXT = /^[ \t]*[#;].*$|<!--[\s\S]*?-->|<settings\s[^>]*>/gm;

/** People keep keys in these files under any name, and on lines of their own. */
const ALLOWED_LINES: Record<string, RegExp> = {
  "gradle.properties":
    /^(org\.gradle\.(jvmargs|daemon|parallel|caching|java\.|workers\.)|systemProp\.https?\.(proxyHost|proxyPort|nonProxyHosts))/,
  ".yarnrc.yml": /^\s*((npmRegistryServer|https?Proxy|httpsCaFilePath|nodeLinker|enable\w+): |[\w@/.:"-]+:\s*$)/,
};

/** By path. */
type SettingsFiles = ReadonlyMap<string, string>;

const readAll = (paths: readonly string[]): SettingsFiles =>
  new Map(paths.flatMap((path) => unlessUnreadable(() => [[path, readFileSync(path, "utf8")] as const]) ?? []));

export const readHomeSettings = (): SettingsFiles =>
  readAll(ECOSYSTEMS.flatMap(({ homeFiles = [] }) => homeFiles).map((path) => join(homedir(), path)));

export function readSystemSettings(prefixes: readonly string[]): SettingsFiles {
  const names = ECOSYSTEMS.flatMap(({ systemFiles = [] }) => systemFiles);
  const files = readAll([...new Set(names.flatMap((name) => prefixes.map((prefix) => resolve(prefix, name))))]);
  return new Map([...files].map(([path, text]) => [realPath(path), text]));
}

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

/** A sandbox cannot reach the user's proxy. Coppice's own takes its place, and passes requests on to it. */
const withoutProxies = (text: string): string => text.replace(PROXY, "");

/** A settings file as a sandbox may read it. */
export const sanitized = (path: string, text: string, hasNetwork = false): string =>
  withoutCredentials(path, hasNetwork ? text : withoutProxies(text));

const activeText = (files: SettingsFiles): string => [...files.values()].join("\n").replace(IDLE_TEXT, "");

/** The first proxy that the files give as a URL. */
export const proxyIn = (files: SettingsFiles): string | undefined =>
  [...activeText(files).matchAll(PROXY)].map(([, url]) => url).find((url) => url?.startsWith("http"));

/** The hosts, with their ports, that these files and the user's variables for mirrors name. */
export function mirrorHosts(files: SettingsFiles): string[] {
  const isMirror = (name: string): boolean => ECOSYSTEMS.some(({ mirrors }) => mirrors?.test(name));
  const values = Object.entries(process.env).flatMap(([name, value]) =>
    isMirror(name) && !PROXIES.test(name) ? [value] : [],
  );
  // Of the machine's own variables and git settings, few are about packages.
  const own = new Map([...files].filter(([path]) => !/\/(environment|gitconfig)$/.test(path)));
  const urls = [withoutProxies(activeText(own)), ...values].join("\n").match(/https?:\/\/[^\s"'<>,|/]+/gi) ?? [];
  return [...new Set(urls)]
    .filter((url) => URL.canParse(url))
    .map((url) => new URL(url))
    .map(({ hostname, port, protocol }) => `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`);
}
