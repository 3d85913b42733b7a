import { join } from "node:path";
import type { Settings } from "../../protocols/settings.ts";

const INHERITED =
  /^(LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|JAVA_HOME|GOROOT|GOTOOLCHAIN|RUSTUP_TOOLCHAIN|PYENV_VERSION|SDKROOT|DEVELOPER_DIR)$/;
const CERTIFICATES = /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|PIP_CERT|CARGO_HTTP_CAINFO)$/;
const MIRRORS =
  /^((https?|no)_proxy|npm_config_registry|pip_(extra_)?index_url|uv_(default_index|index_url)|go(proxy|sumdb|private|nosumdb))$/i;

const QUIET = {
  CI: "true",
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  npm_config_update_notifier: "false",
};

/** Caches that set-up fills and no later command needs. */
const DOWNLOADS = ["npm_config_cache", "npm_config_store_dir", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR"];
/** Caches that builds read their dependencies from. */
const SOURCES = ["CARGO_HOME", "GOMODCACHE", "COREPACK_HOME"];

export const cachePath = (caches: string, variable: string): string => join(caches, variable.toLowerCase());

export const certificatePaths = (env: Record<string, string>): string[] =>
  Object.entries(env).flatMap(([name, path]) => (CERTIFICATES.test(name) ? [path] : []));

/** An allow-list. Nothing else of the user's environment reaches a command. */
export function commandEnvironment(
  settings: Pick<Settings, "env" | "setupEnv">,
  caches: string,
  isSetUp: boolean,
): Record<string, string> {
  const named = [...(settings.env ?? []), ...(isSetUp ? (settings.setupEnv ?? []) : [])];
  const isPassed = (name: string, value: string): boolean =>
    named.includes(name) ||
    INHERITED.test(name) ||
    (isSetUp && (CERTIFICATES.test(name) || (MIRRORS.test(name) && !value.includes("@"))));
  const inherited = Object.entries(process.env).filter(([name, value = ""]) => isPassed(name, value));
  const shared = [...SOURCES, ...(isSetUp ? DOWNLOADS : [])].map((name) => [name, cachePath(caches, name)]);
  return { ...QUIET, ...Object.fromEntries(shared), ...Object.fromEntries(inherited) };
}
