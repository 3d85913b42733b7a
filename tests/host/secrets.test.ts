import { expect, test } from "vitest";
import { OutputCapture } from "../../host/sandbox/output.ts";
import { Secrets } from "../../host/secrets.ts";

const VALUE = "Zq7+x(1)/Lm9.T4";
const filler = (length) => "A1b2".repeat(length).slice(0, length);

test.each(["ANTHROPIC_API_KEY", "GITHUB_TOKEN", "PGPASSWORD", "MYSQL_PWD", "npm_config__authToken", "AZURE_PAT"])(
  "the value of %s is redacted",
  (name) => expect(new Secrets({ [name]: VALUE }).redact(`a${VALUE} ${VALUE}`)).toBe("a[redacted] [redacted]"),
);

test.each([
  ["KEYBOARD", "Dvorak-2000"],
  ["MAX_TOKENS", "10000000"],
  ["AUTH_URL", "http://localhost:3000"],
  ["TOKEN_TTL", "86400000"],
  ["PWD", "/Work/Garden"],
  ["SSH_AUTH_SOCK", "/tmp/agent.1234"],
  ["GOOGLE_APPLICATION_CREDENTIALS", "./keys/dev.json"],
  ["DB_PASSWORD", "postgres"],
  ["API_KEY", "Ab1"],
  ["AUTH_MODE", "client-credentials"],
  ["AUTH_FLOW", "authorization_code_with_pkce"],
  ["TOKEN_STORAGE", "sessionStorage"],
  ["SECRET_BACKEND", "AWS_SECRETS_MANAGER"],
  ["PASSWORD_HASHER", "pbkdf2-sha256"],
  ["CACHE_KEY", "user-profile"],
  ["REMOTE", "ssh://git@git.test/garden"],
])("%s=%s is left alone", (name, value) => expect(new Secrets({ [name]: value }).redact(value)).toBe(value));

test.each([
  ["DB_PASSWORD", "purple-monkey"],
  ["DB_PASSWORD_PROD", "correct-horse-battery-staple"],
  ["SIGNING_KEY", "correct-horse-battery"],
  ["AUTH_HEADER", "Bearer aB3dE9xQ7mK2"],
  ["TOKEN_FOR_CI", "qwhdkzlpxmvnrtybaeio"],
  ["SECRET_SEED", "aBcDeFgHiJkLmNoP"],
  ["BASIC_AUTH", "admin:Hunter2222"],
])("%s=%s is a secret", (name, value) => expect(new Secrets({ [name]: value }).redact(value)).toBe("[redacted]"));

test("a diff shows that one secret took another's place, and no line hides inside a private key", () => {
  const secrets = new Secrets({});
  const [one, two] = ["1", "2"].map((end) => `ghp_${filler(36)}${end}`);
  expect(secrets.redactDiff(` ${one}\n-a\n+b`)).toBe(" [redacted]\n-a\n+b");
  expect(secrets.redactDiff(`-${one}\n+${two}`)).toBe("-[redacted #1]\n+[redacted #2]");
  expect(secrets.redactDiff(`-${one}\n+[redacted]`)).toBe("-[redacted #1]\n+[redacted]");
  const key = ` -----BEGIN ${"PRIVATE"} KEY-----\n ${filler(64)}\n-${filler(60)}\n+${filler(56)}\n+exit 0`;
  expect(new Secrets({}).redactDiff(`${key}\n ${one}`)).toBe(
    " [redacted #1]\n [redacted #2]\n-[redacted #3]\n+[redacted #4]\n+exit 0\n [redacted #5]",
  );
});

test("a key that happens to start with a slash is no path", () => {
  expect(new Secrets({ AWS_SECRET_ACCESS_KEY: `/${filler(39)}` }).redact(`/${filler(39)}`)).toBe("[redacted]");
});

test("of a URL only the password or token goes", () => {
  const env = { DATABASE_URL: "postgres://app:Hunter2222@db/app", REMOTE: `https://${filler(30)}@git.test/garden` };
  expect(new Secrets(env).redact(Object.values(env).join(" "))).toBe(
    "postgres://app:[redacted]@db/app https://[redacted]@git.test/garden",
  );
});

test("copied files are read as dotenv, and the longest value wins", () => {
  const secrets = new Secrets({}, [
    `# keys\r\nexport A_TOKEN="${VALUE}"\r\nB_TOKEN=${VALUE}-more\r\nPORT=30000000\r\n`,
  ]);
  expect(secrets.redact(`${VALUE}-more ${VALUE} 30000000`)).toBe("[redacted] [redacted] 30000000");
});

test.each([
  ["an Anthropic key", `sk-ant-api03-${filler(40)}`],
  ["an OpenAI key", `sk-proj-${filler(48)}`],
  ["a GitHub token", `ghp_${filler(36)}`],
  ["an AWS key id", `AKIA${filler(16).toUpperCase()}`],
  ["a private key", `-----BEGIN RSA ${"PRIVATE"} KEY-----\n${filler(64)}\n${filler(64)}`],
])("%s is known by its shape", (_, secret) => {
  expect(new Secrets({}).find(`key = "${secret}";`)).toEqual([secret]);
});

test("what only looks like a secret is not one", () => {
  const text = `AKIAIOSFODNN7EXAMPLE sk-ant-your-key .sk-${"fading-circle-".repeat(4)} "-----BEGIN PRIVATE KEY-----"`;
  expect(new Secrets({}).find(text)).toEqual([]);
});

test("neither colours nor the cut in a long output hide a secret from redaction", () => {
  const secret = `ghp_${filler(36)}`;
  const capture = new OutputCapture();
  const lines = (bytes) => "y\n".repeat(bytes / 2);
  const [start, end] = [secret.slice(0, 20), secret.slice(20)];
  const chunks = [`${start}\x1b[1m${end}\n`, lines(1e6) + start, `${end}\n${start}`, `${end}\n${lines(999_970)}`];
  for (const chunk of chunks) capture.push(Buffer.from(chunk));
  const shown = new Secrets({}).redact(capture.end());
  expect(shown.replaceAll("y\n", "").trim()).toMatch(/^\[redacted\]\s+\[\d+ bytes were not kept\]$/);
});
