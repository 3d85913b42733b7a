import { basename } from "node:path";
import picomatch from "picomatch";

export const matcher = (globs: readonly string[]): ((path: string) => boolean) => {
  const plain = globs.map((glob) => glob.replace(/^\.\//, "").replace(/\/$/, "")).filter(Boolean);
  // A folder stands for all that is in it.
  const matches = picomatch(
    plain.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true },
  );
  return (path) => plain.includes(path) || matches(path);
};

/** A file whose name says that it holds test cases. */
export const isTestCase = (path: string): boolean =>
  /([._-](test|spec)s?\.\w+|^test[_-].+\.\w+|^tests?\.(py|[cm]?[jt]sx?|rs|sh)|Tests?\.(java|kt|cs|php|swift)|\.bats)$/.test(
    basename(path),
  ) &&
  !/\.(json|ya?ml|md|txt)$/.test(path) &&
  // Among source files, ab-test.js and api-spec.ts are most likely code.
  !(isInSource(path) && /-(test|spec)s?\.\w+$/.test(path));

export const isInSource = (path: string): boolean => /(^|\/)(src|lib|app|pkg|cmd|internal|source)\//.test(path);

/** Test cases, and the helpers, fixtures and snapshots that go with them. */
export const isConventionalTest = (path: string): boolean =>
  isTestCase(path) ||
  /(^|\/)(tests?([_-]?(data|utils?|helpers?|support|fixtures))?|e2e|__(tests|mocks|snapshots|fixtures)__)\/|\.(snap|golden)$/.test(
    path,
  ) ||
  (/(^|\/)(specs?|fixtures)\//.test(path) && !isInSource(path.replace(/(specs?|fixtures)\/.*/, "")));

/** A weaker sign than the conventions, for a file that a test command names. */
export const soundsLikeTest = (path: string): boolean =>
  /(^|[^a-z])((run|smoke|unit)?tests?|specs?|checks?|verify)([^a-z]|$)/i.test(
    path.replace(/(?<=[a-z])(?=[A-Z])/g, "-"),
  ) &&
  !isInSource(path) &&
  !path.startsWith("bin/");

/** Files that a runner picks up without being told to. */
export const isRunnerConfig = (path: string): boolean =>
  /^((jest|vitest|vite|ava|karma|playwright|cypress|babel)[.-](config|conf|setup|workspace)\b.*|setupTests\.\w+|\.(mocharc|taprc|nycrc|c8rc|babelrc|npmrc|yarnrc|rspec).*|(conftest|sitecustomize|usercustomize|noxfile|pytest|unittest)\.py|\.?pytest\.(ini|toml)|tox\.ini|.+\.pth|phpunit\.xml.*|bunfig\.toml|node\.config\.json|go\.work)$/.test(
    basename(path),
  ) || /(^|\/)(\.cargo\/config(\.toml)?|\.config\/nextest\.toml)$/.test(path);

export const isLintConfig = (path: string): boolean =>
  /^(\.?eslint(rc|ignore|\.config).*|biome\.jsonc?|\.?ruff\.toml|\.flake8|\.?pylintrc|\.golangci\..+|\.?clippy\.toml)$/.test(
    basename(path),
  );

export const isTypecheckConfig = (path: string): boolean =>
  /^([tj]sconfig.*\.json|\.?mypy\.ini|pyrightconfig\.json)$/.test(basename(path));

/** Each lockfile, and the command that brings it up to date while changing as little as it can. */
export const LOCKFILES: Readonly<Record<string, string>> = {
  "package-lock.json": "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
  "npm-shrinkwrap.json": "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
  "pnpm-lock.yaml": "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
  "yarn.lock": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
  "bun.lock": "bun install --lockfile-only",
  "Cargo.lock": "cargo update --workspace",
  "go.sum": "go mod tidy",
  "uv.lock": "uv lock",
  "poetry.lock": "poetry lock",
  "Gemfile.lock": "bundle lock",
  "composer.lock": "composer update --minimal-changes --no-install --no-scripts",
};

export const isLockfile = (path: string): boolean => Object.hasOwn(LOCKFILES, basename(path));

export const isDependencyFile = (path: string): boolean =>
  isLockfile(path) ||
  /^(package\.json|pnpm-workspace\.yaml|\.npmrc|\.yarnrc.*|Cargo\.toml|go\.(mod|work)|pyproject\.toml|setup\.(py|cfg)|(.*requirements.*|constraints)\.(txt|in)|Pipfile(\.lock)?|environment\.ya?ml|Gemfile|.+\.gemspec|composer\.json|pom\.xml|.+\.gradle(\.kts)?|.+\.csproj|mix\.(exs|lock))$/.test(
    basename(path),
  ) ||
  /(^|\/)(requirements\/.+\.txt|patches\/.+\.patch)$/.test(path);
