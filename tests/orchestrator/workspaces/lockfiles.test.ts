import { expect, test } from "vitest";
import { lockfilesOf } from "../../../orchestrator/workspaces/lockfiles.ts";

test("only the nearest lockfile of an edited manifest is made again", () => {
  const lockfiles = ["docs/Gemfile.lock", "pnpm-lock.yaml", "site/package-lock.json", "Cargo.lock"];
  expect(lockfilesOf(["packages/a/package.json", "src/a.js"], lockfiles)).toEqual(["pnpm-lock.yaml"]);
  expect(lockfilesOf(["site/package.json"], lockfiles)).toEqual(["site/package-lock.json"]);
});
