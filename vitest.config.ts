import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/**/*.test.ts"],
    exclude: ["tests/fixtures/**"],
    globalSetup: "tests/support/vitest/announce.ts",
    setupFiles: "tests/support/vitest/setup.ts",
    testTimeout: 180_000,
    hookTimeout: 60_000,
    unstubEnvs: true,
    maxWorkers: 2,
  },
});
