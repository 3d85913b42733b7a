import type { Settings } from "../../protocols/settings/settings.ts";
import { list } from "../../protocols/text.ts";
import { ECOSYSTEMS } from "../ecosystems/index.ts";

const ORDINARY = /^(LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|SHELL|CI|COLORTERM)$/;
const CERTIFICATES =
  /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|(PIP|DENO)_CERT|(CARGO_HTTP|GIT_SSL)_CAINFO)$/;
export const PROXIES = /^(https?|all|no|cargo_http)_proxy$/i;
const CREDENTIAL = /(:\/\/[^/\s]*|^[^/\s:]+:[^/\s]*)@|(passw|token|secret|_auth)\w*=/i;

const FOR_ALL = [ORDINARY, ...ECOSYSTEMS.flatMap(({ flags }) => flags ?? [])];
const FOR_SET_UP = [...FOR_ALL, CERTIFICATES, PROXIES, ...ECOSYSTEMS.flatMap(({ mirrors }) => mirrors ?? [])];

export const certificatePaths = (env: Record<string, string>): string[] =>
  Object.entries(env).flatMap(([name, path]) => (CERTIFICATES.test(name) ? [path] : []));

/** A run that is resumed from another shell often lacks a token that it began with. */
export function unsetVariables({ env = [], setupEnv = [] }: Pick<Settings, "env" | "setupEnv">): string[] {
  const unset = [...new Set([...env, ...setupEnv])].filter((name) => !process.env[name]);
  return unset.length > 0 ? [`Your settings pass these variables on, but they are not set here: ${list(unset)}.`] : [];
}

/** An allow-list. Nothing else of the user's environment reaches a command. */
export function userVariables(settings: Pick<Settings, "env" | "setupEnv">, isSetUp: boolean): Record<string, string> {
  const named = [...(settings.env ?? []), ...(isSetUp ? (settings.setupEnv ?? []) : [])];
  const isPassed = (name: string, value: string): boolean =>
    named.includes(name) ||
    ((isSetUp ? FOR_SET_UP : FOR_ALL).some((names) => names.test(name)) && !CREDENTIAL.test(value));
  const { TERM } = process.env;
  return {
    TERM: TERM && TERM !== "dumb" ? TERM : "xterm-256color",
    ...Object.fromEntries(Object.entries(process.env).filter(([name, value = ""]) => isPassed(name, value))),
  };
}
