import { parseEnv } from "node:util";
import { escapeRegExp } from "../protocols/text.ts";

export const REDACTED = "[redacted]";
const MIN_LENGTH = 8;
/** A secret of a known shape is recognised by the time that it is this long. */
const MAX_UNMATCHED = 100;
const SECRET_NAME = /((^|_)(KEY|PASS|PAT|CREDENTIALS?|AUTH)|APIKEY|TOKEN|SECRET|PASSW(OR)?D|_PWD)(_|$)/i;
/** Such as AUTH_URL and TOKEN_TTL, which are about a secret and hold none. */
const PLAIN_NAME = /_(UR[LI]|HOST|DOMAIN|ENDPOINT|ISSUER|AUDIENCE|PORT|TTL|TIMEOUT|EXPIR\w*|PROVIDER|HEADER_NAME)$/i;
/** Such a name says that its value is the secret, and that may be a passphrase. */
const HOLDER_NAME =
  /(API_?KEY|TOKEN|SECRET|(SECRET|PRIVATE|ACCESS)_KEY|PASS(W(OR)?D)?|PAT|PWD)(_(\d+|PROD\w*|DEV\w*|STAGING|TEST|BASE))?$/i;
/** What follows a word must start another, or a random string could be cut into words. */
const WORD = /(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14})\d{0,3}(?:[-_., ]+|$)|[A-Z]?[a-z]{3,14}(?=[A-Z][a-z]{2})/gy;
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
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:\n-|[\s+]|\\r|\\n){1,40}(?:[A-Za-z0-9+/=]{20,}|(?<!-----\s*)[A-Za-z0-9+/=]+(?=(?:\n-|[\s+]|\\r|\\n){0,40}-----END))){1,200}/,
].map(({ source }) => source);

/** How many words `value` is, such as 2 for `client-credentials`. 0 if it is anything but words. */
function countWords(value: string): number {
  const words = value.match(WORD) ?? [];
  return words.join("") === value && !/[^aeiouy\W\d_]{6}/i.test(value) ? words.length : 0;
}

/** A path or plain words would be blanked out all over honest code. */
function isOrdinary(name: string, value: string): boolean {
  if (/^(~|\.{0,2}\/[a-z._-]|\/(Users|Library|Volumes)\/|[a-z_.]{0,15}$)/.test(value)) return true;
  const words = HOLDER_NAME.test(name) ? 0 : countWords(value);
  return words > 0 && (words <= 2 || !/(^|_)KEY$/i.test(name));
}

function secretValues(variables: NodeJS.Dict<string>): string[] {
  return Object.entries(variables).flatMap(([name, value = ""]) => {
    const inUrl = value.match(IN_URL)?.[1];
    const secret = inUrl ?? (SECRET_NAME.test(name) && !PLAIN_NAME.test(name) ? value : "");
    return secret.length >= MIN_LENGTH && !isOrdinary(inUrl ? "PASSWORD" : name, secret) ? [secret] : [];
  });
}

const patternOf = (values: readonly string[]): RegExp =>
  new RegExp([...values.toSorted((a, b) => b.length - a.length).map(escapeRegExp), ...SHAPES].join("|"), "g");

/** Secrets of well-known shapes, and the values of secret variables in the environment and in copied files. */
export class Secrets {
  #pattern: RegExp;
  #values: string[];

  constructor(env: NodeJS.ProcessEnv, dotenvTexts: readonly string[] = []) {
    this.#values = [env, ...dotenvTexts.map((text) => parseEnv(text) as NodeJS.Dict<string>)].flatMap(secretValues);
    this.#pattern = patternOf(this.#values);
  }

  /** Forgets each value that is only words, such as `change-me`, if the project's own code has it too. */
  async forgetWords(isCommitted: (value: string) => Promise<boolean>): Promise<void> {
    for (const value of new Set(this.#values.filter(countWords)))
      if (await isCommitted(value)) this.#values = this.#values.filter((other) => other !== value);
    this.#pattern = patternOf(this.#values);
  }

  redact(text: string): string {
    return text.replace(this.#pattern, REDACTED);
  }

  /** Keeps a diff's lines and signs, and numbers what it hides wherever two different things would look alike. */
  redactDiff(diff: string): string {
    const hidden = new Map<string, number>();
    const isAlike =
      new Set(this.find(diff).flatMap((secret) => secret.split("\n"))).size > 1 || diff.includes(REDACTED);
    const hide = (secret: string): string => {
      if (!hidden.has(secret)) hidden.set(secret, hidden.size + 1);
      return isAlike ? `[redacted #${hidden.get(secret)}]` : REDACTED;
    };
    return diff.replace(this.#pattern, (secret) =>
      secret
        .split("\n")
        .map((line, i) => (i === 0 ? hide(line) : line.slice(0, 1) + hide(line.slice(1))))
        .join("\n"),
    );
  }

  /** Each placeholder in `redact(text)`, in order, with what it stands for. One that `text` has itself stands for itself. */
  behindPlaceholders(text: string): string[] {
    return text.match(new RegExp(`${this.#pattern.source}|${escapeRegExp(REDACTED)}`, "g")) ?? [];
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
