import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { delimiter, join } from "node:path";

const PROGRAMS =
  "jest mocha ava tap tape playwright turbo pnpm bun deno python3 pytest go cargo cargo-nextest mvn ctest prove";
// Tests have no network, so `.ci/run` has Maven fetch what tests/fixtures/maven needs.
const SUREFIRE = join(userInfo().homedir, ".m2/repository/org/apache/maven/surefire/surefire-junit4/3.2.5");
// These are imported as well as run. Programs of the same names from elsewhere will not do.
const PACKAGES = {
  jest: "jest",
  mocha: "mocha",
  ava: "ava",
  tap: "tap",
  tape: "tape",
  playwright: "@playwright/test",
  turbo: "turbo",
  pnpm: "pnpm",
};

export const findProgram = (name) =>
  process.env.PATH.split(delimiter)
    .filter((folder) => !PACKAGES[name] || existsSync(join(folder, "..", PACKAGES[name])))
    .map((folder) => join(folder, name))
    .find(existsSync);

export const has = (name) => findProgram(name) !== undefined && (name !== "mvn" || existsSync(SUREFIRE));

export const missingToolchains = () => PROGRAMS.split(" ").filter((name) => !has(name));
