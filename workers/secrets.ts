import { parseEnv } from "node:util";
import { escapeRegExp } from "../protocols/text.ts";

export const REDACTED = "[redacted]";
const MIN_LENGTH = 8;
/** A secret of a known shape is recognised by the time that it is this long. */
const MAX_UNMATCHED = 100;
const SECRET_NAME = /((^|_)(KEY|PASS|PAT|CREDENTIALS?|AUTH)|APIKEY|TOKEN|SECRET|PASSW(OR)?D|_PWD)(_|$)/i;
/** Such as AUTH_URL and TOKEN_TTL, which are about a secret and hold none. */
const PLAIN_NAME = /_(UR[LI]|HOST|DOMAIN|ENDPOINT|ISSUER|AUDIENCE|PORT|TTL|TIMEOUT|EXPIR\w*|PROVIDER|HEADER_NAME)$/i;
/** A password, or a user name so long that it is a token. */
const IN_URL = /:\/\/(?:[^/:@\s]*:|(?=[\w-]{20,}@))([^/@\s]+)@/;

/** Only shapes that are hardly ever anything else, because a match stops a candidate. */
const SHAPES = [
  /sk-ant-[a-z]{3,5}\d\d-[\w-]{12,}/,
  /\bsk-(?:proj-|svcacct-)?(?=[\w-]{0,40}[A-Z])[\w-]{40,}/,
  /\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{36})/,
  /\b(?:AKIA|ASIA)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b/,
  /\bxox[abprs]-\d[\w-]{20,}/,
  /\b[sr]k_live_[A-Za-z0-9]{20,}/,
  /\bAIza[\w-]{35}/,
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\s+]|\\n){1,40}[A-Za-z0-9+/=]{20}(?:[\w\s+/=]|\\n){0,8000}/,
].map(({ source }) => source);

function secretValues(variables: NodeJS.Dict<string>): string[] {
  return Object.entries(variables).flatMap(([name, value = ""]) => {
    const secret = value.match(IN_URL)?.[1] ?? (SECRET_NAME.test(name) && !PLAIN_NAME.test(name) ? value : "");
    // A path or a plain word would be blanked out all over honest code.
    const isOrdinary = /^(~|\.{0,2}\/[a-z._-]|\/(Users|Library|Volumes)\/|[a-z_.]{0,15}$)/.test(secret);
    return secret.length >= MIN_LENGTH && !isOrdinary ? [secret] : [];
  });
}

/** Secrets of well-known shapes, and the values of secret variables in the environment and in copied files. */
export class Secrets {
  readonly #pattern: RegExp;
  readonly #values: string[];

  constructor(env: NodeJS.ProcessEnv, dotenvTexts: readonly string[] = []) {
    const values = [env, ...dotenvTexts.map((text) => parseEnv(text) as NodeJS.Dict<string>)].flatMap(secretValues);
    this.#values = values;
    const known = values.sort((a, b) => b.length - a.length).map(escapeRegExp);
    this.#pattern = new RegExp([...known, ...SHAPES].join("|"), "g");
  }

  redact(text: string): string {
    return text.replace(this.#pattern, REDACTED);
  }

  /** For text that is still being written. Its end is left out where that could be the start of a secret. */
  redactSoFar(text: string): string {
    const redacted = this.redact(text);
    const begun = this.#values.map((value) => {
      let length = value.length - 1;
      while (length > 0 && !redacted.endsWith(value.slice(0, length))) length--;
      return length;
    });
    const rest = redacted.slice(0, redacted.length - Math.max(0, ...begun));
    return rest.slice(0, -MAX_UNMATCHED) + rest.slice(-MAX_UNMATCHED).replace(/\w[\w-]*$/, "");
  }

  find(text: string): string[] {
    return text.match(this.#pattern) ?? [];
  }
}
