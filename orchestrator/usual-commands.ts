import { existsSync } from "node:fs";
import { join } from "node:path";

/** The usual set-up and suite of a project that has this file. */
const USUAL = [
  ["pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"],
  ["yarn.lock", "yarn install", "yarn test"],
  ["package-lock.json", "npm ci", "npm test"],
  ["package.json", "npm install", "npm test"],
  ["Cargo.toml", "cargo fetch", "cargo test"],
  ["go.mod", "go mod download", "go test ./..."],
  ["uv.lock", "uv sync", "uv run --offline pytest"],
] as const;

export function usualCommands(root: string): { init?: string; test?: string } {
  const [, init, test] = USUAL.find(([file]) => existsSync(join(root, file))) ?? [];
  return { init, test };
}
