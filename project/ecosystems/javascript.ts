import type { Ecosystem } from "./ecosystem.ts";

const CODE = "{js,cjs,mjs,jsx,ts,cts,mts,tsx}";
const NPM_LOCK = {
  manifest: "package.json",
  update: "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
};
const BUN_LOCK = { manifest: "package.json", update: "bun install --lockfile-only" };

export const javascript: Ecosystem = {
  usual: [
    { markers: ["pnpm-lock.yaml"], init: "pnpm install --frozen-lockfile", run: "pnpm", test: "pnpm test" },
    { markers: ["yarn.lock"], init: "yarn install", run: "yarn", test: "yarn test" },
    { markers: ["bun.lock", "bun.lockb"], init: "bun install --frozen-lockfile", run: "bun run", test: "bun test" },
    { markers: ["package-lock.json"], init: "npm ci", run: "npm run", test: "npm test" },
    { markers: ["package.json"], init: "npm install", run: "npm run", test: "npm test" },
    { markers: ["deno.json", "deno.jsonc"], init: "deno install", test: "deno test" },
  ],
  tests: [`*.{test-d,cy,e2e}.${CODE}`, `{test,tests,__tests__}/*.${CODE}`],
  testSupport: [`{jest,vitest}[.-]{setup,global}*.${CODE}`, `setupTests.${CODE}`],
  settings: [
    "{vite,karma,cypress,babel}[.-]{config,conf,workspace}*",
    ".{nycrc,c8rc,babelrc,swcrc}*",
    "{bunfig.toml,node.config.json,turbo.json,nx.json,.npmrc}",
  ],
  lintSettings: ["{,.}eslint{rc,ignore,.config}*", "biome.json{,c}", ".oxlintrc*", "{t,j}sconfig*.json"],
  manifests: ["{package.json,pnpm-workspace.yaml,.npmrc,.yarnrc*,deno.json,deno.jsonc}", "patches/**/*.patch"],
  lockfiles: {
    "package-lock.json": NPM_LOCK,
    "npm-shrinkwrap.json": NPM_LOCK,
    "pnpm-lock.yaml": {
      manifest: "package.json",
      update: "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
    },
    "yarn.lock": { manifest: "package.json", update: "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install" },
    "bun.lock": BUN_LOCK,
    "bun.lockb": BUN_LOCK,
    "deno.lock": { manifest: "deno.json", update: "deno install" },
  },
  failingTest: { [CODE]: 'throw new Error("This test was made to fail.");' },
  flags: /^(NODE_OPTIONS|COREPACK_(ENABLE_\w+|DEFAULT_TO_LATEST))$/,
  mirrors:
    /^(npm_config_(registry|disturl|\w+_mirror)|corepack_(npm_registry|integrity_keys)|yarn_(registry|npm_registry_server)|bun_config_registry|jsr_url|playwright_download_host|\w+_mirror)$/i,
  homeFiles: [".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc"],
  systemFiles: ["/etc/npmrc", "etc/npmrc", ".npmrc"],
  hosts: [
    ...["registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com", "repo.yarnpkg.com", "npm.pkg.github.com"],
    ...["jsr.io", "npm.jsr.io", "deno.land", "dl.deno.land", "esm.sh", "nodejs.org", "unofficial-builds.nodejs.org"],
    ...["cdn.playwright.dev", "playwright.download.prss.microsoft.com", "download.cypress.io", "cdn.cypress.io"],
    ...["binaries.prisma.sh", "googlechromelabs.github.io", "www.electronjs.org", "artifacts.electronjs.org"],
  ],
  proxy: ({ origin }) => ({ YARN_HTTP_PROXY: origin, YARN_HTTPS_PROXY: origin, NODE_USE_ENV_PROXY: "1" }),
};
