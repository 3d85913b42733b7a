import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

// `npm run test:quick` runs each test file that needs none of the slow helpers, and the few that are named here.
const SLOW_HELPERS = /\/support\/(night|held|project|sandboxes|servers|toolchains)\b|\/workshop\.ts/;
const ALSO_QUICK = [
  "tests/workers/roles/prompts.test.ts",
  "tests/state/*.test.ts",
  "tests/orchestrator/lifecycle/run.test.ts",
];

const all = readdirSync("tests", { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".test.ts") && !name.startsWith("fixtures"))
  .map((name) => `tests/${name}`);
const quick = [...all.filter((path) => !SLOW_HELPERS.test(readFileSync(path, "utf8"))), ...ALSO_QUICK];

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "quick" ? quick : all,
    globalSetup: mode === "quick" ? [] : "tests/support/vitest/announce.ts",
    setupFiles: "tests/support/vitest/setup.ts",
    testTimeout: 180_000,
    hookTimeout: 60_000,
    unstubEnvs: true,
    maxWorkers: 2,
  },
}));
