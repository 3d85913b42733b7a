import { spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";

const KEPT = /^(PATH|TMPDIR|LANG|RUSTUP_HOME|PYENV_ROOT|CI|NODE_ENV|VITEST.*|TINYPOOL.*|COPPICE_TEST_.*)$/;

/** Clears this process's environment and gives it a scratch home. Returns the folder that holds all scratch files. */
export function isolate() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "coppice-test-")));
  // These toolchains look for themselves in the home folder.
  process.env.RUSTUP_HOME ??= join(homedir(), ".rustup");
  process.env.PYENV_ROOT ??= join(homedir(), ".pyenv");
  for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];
  process.env.HOME = mkdtempSync(join(scratch, "home-"));
  process.env.COPPICE_TEST_SCRATCH = scratch;
  // Whatever forgets to name its stand-in fails on loopback.
  process.env.ANTHROPIC_BASE_URL = "http://127.0.0.1:1";
  writeFileSync(join(process.env.HOME, ".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n");
  return scratch;
}

export const scratchFolder = (prefix = "folder-") => mkdtempSync(join(process.env.COPPICE_TEST_SCRATCH, prefix));

export const hasSandbox =
  process.platform === "darwin" ||
  spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]).status === 0;

/** A private loopback and process namespace. */
export const isolates = hasSandbox && process.platform === "linux";
